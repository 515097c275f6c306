// Package tensor defines the one tensor type that all of shale shares.
//
// A [Tensor] is a view: a [Layout] over memory that something else owns, a Go
// slice or a device buffer. Making and reshaping views copies nothing. A view
// that cannot be made carries an error, which the first call that uses it returns.
package tensor

import (
	"fmt"
	"unsafe"

	"github.com/shale-go/shale/hipgo"
)

// A Value is what a model takes or gives: a [Tensor] or a [Sequence]. A nil
// Value is an optional that is absent.
type Value interface{ isValue() }

// A Sequence is a list of tensors, whose shapes may differ.
type Sequence []Tensor

// A Tensor is a Layout over a span of memory.
type Tensor struct {
	Layout
	span hipgo.Span
}

func (Tensor) isValue()   {}
func (Sequence) isValue() {}

// From views data as a dense tensor, without a copy. With no shape it is a vector.
func From[T Element](data []T, shape ...int) Tensor {
	l := Dense(DTypeOf[T](), shape...)
	if len(shape) == 0 {
		l = Dense(DTypeOf[T](), len(data))
	}
	if l.err == nil && l.Len() != len(data) {
		l = badShape("%v has %d elements, and the slice has %d", l, l.Len(), len(data))
	}
	return View(hipgo.SpanOf(data), l)
}

// Scalar returns a tensor of rank 0 that holds x.
func Scalar[T Element](x T) Tensor { return From([]T{x}).Reshape() }

// New returns a dense tensor of zeros in Go memory.
func New(t DType, shape ...int) Tensor {
	l := Dense(t, shape...)
	// Words, not bytes, so that every element type is aligned.
	return View(hipgo.SpanOf(make([]uint64, (l.Extent()+7)/8)), l)
}

// View lays l over the start of span.
func View(span hipgo.Span, l Layout) Tensor {
	if l.Err() != nil {
		return Tensor{Layout: l}
	}
	used, err := span.Slice(0, l.Extent())
	if err != nil {
		return Tensor{Layout: badShape("%v needs %d bytes, and the memory has %d", l, l.Extent(), span.Len())}
	}
	return Tensor{l, used}
}

// Span returns the memory that t reaches over.
func (t Tensor) Span() hipgo.Span { return t.span }

// Data returns the elements of a dense tensor in host memory, without a copy.
// If that is a Buffer's, keep it open and reachable, as [hipgo.Span.Bytes] says.
func Data[T Element](v Value) ([]T, error) {
	t, ok := v.(Tensor)
	switch {
	case v == nil:
		return nil, fmt.Errorf("%w: there is no value", ErrDType)
	case !ok:
		return nil, fmt.Errorf("%w: the value is not a tensor", ErrDType)
	case t.Err() != nil:
		return nil, t.Err()
	case t.dtype != DTypeOf[T]():
		return nil, fmt.Errorf("%w: the tensor holds %v, not %v", ErrDType, t.dtype, DTypeOf[T]())
	case !t.IsDense() || t.Extent() > t.span.Len():
		return nil, fmt.Errorf("%w: %v is not dense; copy it to a dense tensor first", ErrShape, t.Layout)
	}
	bytes, err := t.span.Bytes()
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(bytes))), t.Len()), nil
}
