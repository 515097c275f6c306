package blas

import (
	"fmt"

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

// T returns the transpose of m.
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

// Batch returns count matrices like m, of which m is the first, that start
// stride elements apart. An input may have stride 0, to repeat one matrix.
func (m Matrix[T]) Batch(count, stride int) Matrix[T] {
	m.count, m.stride = count, stride
	return m
}

// Block returns the rows×cols part of m, or of each matrix of a batch, whose
// first element is at row i and column j.
func (m Matrix[T]) Block(i, j, rows, cols int) Matrix[T] {
	if m.err == nil {
		m.err = m.narrow(tensor.DTypeOf[T](), i, j, rows, cols)
	}
	return m
}

// A view is a Matrix without its type, so that routines need little generic code.
type view struct {
	span hipgo.Span
	storage
	err error // from Block
}

// set fills v in place: copying a struct that was just written stalls the processor.
func (v *view) set(span hipgo.Span, lines, length, ld int, flags uint) {
	v.span, v.lines, v.length, v.ld, v.count, v.flags = span, lines, length, ld, 1, flags
}

// storage is how a batch of matrices lies in memory. A line is a run of adjacent
// elements: a row or, with byColumns, a column.
type storage struct {
	lines, length, ld int
	count, stride     int
	flags             uint
}

const (
	byColumns = 1 << iota
	conjugated
)

func (s *storage) dims() (rows, cols int) {
	if s.flags&byColumns != 0 {
		return s.length, s.lines
	}
	return s.lines, s.length
}

// equal is ==, without the call that the compiler would make for it.
func (s *storage) equal(t *storage) bool {
	return s.lines == t.lines && s.length == t.length && s.ld == t.ld &&
		s.count == t.count && s.stride == t.stride && s.flags == t.flags
}

func (s *storage) isConjugated() bool { return s.flags&conjugated != 0 }

// layout checks s, and returns it as [batch, rows, columns].
func (s *storage) layout(t tensor.DType) (tensor.Layout, error) {
	rows, cols := s.dims()
	rowStride, colStride := s.ld, 1
	if s.flags&byColumns != 0 {
		rowStride, colStride = 1, s.ld
	}
	l := tensor.Strided(t, []int{s.count, rows, cols}, []int{s.stride, rowStride, colStride})
	switch {
	case l.Err() != nil:
		return l, l.Err()
	case s.ld < s.length:
		return l, fmt.Errorf("%w: the leading dimension is %d, and must be at least %d", ErrStride, s.ld, s.length)
	case s.stride < 0:
		return l, fmt.Errorf("%w: the batch's stride is %d, and must not be negative", ErrStride, s.stride)
	}
	return l, nil
}

// narrow makes v one of its blocks.
func (v *view) narrow(t tensor.DType, i, j, rows, cols int) error {
	l, err := v.layout(t)
	switch {
	case err != nil:
		return err
	case min(i, j, rows, cols) < 0 || rows > l.Dim(1)-i || cols > l.Dim(2)-j:
		return fmt.Errorf("%w: a %d×%d block at (%d, %d) leaves a %d×%d matrix", tensor.ErrShape, rows, cols, i, j, l.Dim(1), l.Dim(2))
	case v.span.Len() < l.Extent():
		return v.short(t, l.Extent())
	}
	if v.lines, v.length = rows, cols; v.flags&byColumns != 0 {
		v.lines, v.length = cols, rows
	}
	if rows == 0 || cols == 0 || v.count == 0 {
		return nil // it may start past the end
	}
	offset := (i*l.Stride(1) + j*l.Stride(2)) * t.Size()
	v.span, err = v.span.Slice(offset, v.span.Len()-offset)
	return err
}

// short reports that v's memory is less than extent bytes.
func (v *view) short(t tensor.DType, extent int) error {
	return fmt.Errorf("%w: it needs %d elements, and has %d", ErrShort, extent/t.Size(), v.span.Len()/t.Size())
}
