package blas

import (
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Vector is a view of one vector or of a batch of them, as a [Matrix] is of matrices.
type Vector[T tensor.Element] struct{ view }

// Vec views n elements of data that lie inc apart. With a negative inc the vector
// starts at the far end, and ends at data[0]. An input may have inc 0, to repeat one element.
func Vec[T tensor.Element](data []T, n, inc int) (v Vector[T]) {
	v.set(hipgo.SpanOf(data), n, 1, inc, isVector)
	return v
}

// VecSpan is [Vec] for the memory of any device.
func VecSpan[T tensor.Element](span hipgo.Span, n, inc int) (v Vector[T]) {
	v.set(span, n, 1, inc, isVector)
	return v
}

// Len returns the number of elements.
func (v Vector[T]) Len() int { return v.lines }

// Conj returns v with each element conjugated. For a real type that is v.
func (v Vector[T]) Conj() Vector[T] {
	v.flags ^= conjugated
	return v
}

// Batch returns count vectors like v, of which v is the first, that start stride
// elements apart. An input may have stride 0, to repeat one vector.
func (v Vector[T]) Batch(count, stride int) Vector[T] {
	v.batch(count, stride)
	return v
}
