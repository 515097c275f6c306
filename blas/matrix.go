package blas

import (
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Matrix is a view of one matrix, or of a batch of matrices of one shape, in
// a Go slice or in a device's memory. Making a view copies and allocates nothing.
// A view that is unsound is reported by the routine that it is passed to.
type Matrix[T tensor.Element] struct{ view }

// RowMajor views data as a matrix whose rows start ld elements apart.
func RowMajor[T tensor.Element](data []T, rows, cols, ld int) (m Matrix[T]) {
	m.set(hipgo.SpanOf(data), rows, cols, ld, 0)
	return m
}

// ColMajor views data as a matrix whose columns start ld elements apart.
func ColMajor[T tensor.Element](data []T, rows, cols, ld int) (m Matrix[T]) {
	m.set(hipgo.SpanOf(data), cols, rows, ld, byColumns)
	return m
}

// RowMajorSpan is [RowMajor] for the memory of any device.
func RowMajorSpan[T tensor.Element](span hipgo.Span, rows, cols, ld int) (m Matrix[T]) {
	m.set(span, rows, cols, ld, 0)
	return m
}

// ColMajorSpan is [ColMajor] for the memory of any device.
func ColMajorSpan[T tensor.Element](span hipgo.Span, rows, cols, ld int) (m Matrix[T]) {
	m.set(span, cols, rows, ld, byColumns)
	return m
}

// Dims returns the number of rows and of columns.
func (m Matrix[T]) Dims() (rows, cols int) { return m.dims() }

// T returns the transpose of m. That of a lower triangle is an upper one.
func (m Matrix[T]) T() Matrix[T] {
	m.flags ^= byColumns
	return m
}

// Conj returns m with each element conjugated. For a real type that is m.
func (m Matrix[T]) Conj() Matrix[T] {
	m.flags ^= conjugated
	return m
}

// H returns the conjugate transpose of m.
func (m Matrix[T]) H() Matrix[T] {
	m.flags ^= byColumns | conjugated
	return m
}

// Lower returns the diagonal of m and what is below it, for a routine that takes a
// triangular, symmetric or Hermitian matrix. The rest has no effect, and is not written.
func (m Matrix[T]) Lower() Matrix[T] {
	m.keepTriangle(false)
	return m
}

// Upper is like [Matrix.Lower], for the diagonal and what is above it.
func (m Matrix[T]) Upper() Matrix[T] {
	m.keepTriangle(true)
	return m
}

// Unit returns the triangle m with ones in place of its diagonal.
func (m Matrix[T]) Unit() Matrix[T] {
	m.flags |= unitDiagonal
	return m
}

// Batch returns count matrices like m, of which m is the first, that start
// stride elements apart. An input may have stride 0, to repeat one matrix.
func (m Matrix[T]) Batch(count, stride int) Matrix[T] {
	m.batch(count, stride)
	return m
}

// Block returns the rows×cols part of m, or of each matrix of a batch, whose
// first element is at row i and column j. A block is whole, even if m is a triangle.
func (m Matrix[T]) Block(i, j, rows, cols int) Matrix[T] {
	m.narrow(tensor.DTypeOf[T](), i, j, rows, cols)
	return m
}

// Col returns column j of m, or of each matrix of a batch.
func (m Matrix[T]) Col(j int) Vector[T] {
	rows, _ := m.dims()
	v := Vector[T](m.Block(0, j, rows, 1))
	if v.flags&byColumns != 0 {
		v.lines, v.length, v.ld = rows, 1, 1
	}
	v.flags = v.flags&^byColumns | isVector
	return v
}

// Row returns row i of m, or of each matrix of a batch.
func (m Matrix[T]) Row(i int) Vector[T] {
	_, cols := m.dims()
	return m.Block(i, 0, 1, cols).T().Col(0)
}
