package blas

import (
	"fmt"
	"math"
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

// A view is a Matrix or a Vector without its type, so that routines need little generic code.
type view struct {
	span hipgo.Span
	storage
	rare *rare
}

// rare is what few views have. It is apart so that the rest are cheap to pass, and never changes.
type rare struct {
	err  error
	list []hipgo.Span // with the flag listed, the memory of each matrix
}

// set fills v in place: copying a struct that was just written stalls the processor.
func (v *view) set(span hipgo.Span, lines, length, ld int, flags uint32) {
	v.span, v.lines, v.length, v.ld, v.count, v.flags = span, lines, length, ld, 1, flags
}

func (v *view) err() error {
	if v.rare == nil {
		return nil
	}
	return v.rare.err
}

// fail makes v unsound, unless it already is.
func (v *view) fail(err error) {
	if v.err() == nil {
		v.rare, v.flags = &rare{err: err}, v.flags|unsound
	}
}

var (
	errBatchOfList = fmt.Errorf("%w: a list cannot be made a strided batch", tensor.ErrShape)
	errBatchSize   = fmt.Errorf("%w: a batch has from 0 to %d entries", tensor.ErrShape, math.MaxInt32)
)

func (v *view) batch(count, stride int) {
	if v.count, v.stride = int32(count), stride; v.flags&listed != 0 {
		v.fail(errBatchOfList)
	} else if int(v.count) != count {
		v.fail(errBatchSize)
	}
}

// storage is how a batch of matrices lies in memory. A line is a run of adjacent
// elements: a row or, with byColumns, a column. A vector is a matrix of one column.
type storage struct {
	lines, length, ld int
	stride            int
	// With these two in one word, a view is copied in five moves.
	count int32
	flags uint32
}

const (
	byColumns = 1 << iota
	conjugated
	// A triangle keeps each line up to the diagonal, or from it on.
	lineHeads
	lineTails
	unitDiagonal
	isVector
	listed
	unsound // its view has an error, so no prepared call matches it

	anyTriangle = lineHeads | lineTails
)

func (s *storage) has(flag uint32) bool { return s.flags&flag != 0 }

func (s *storage) dims() (rows, cols int) {
	if s.has(byColumns) {
		return s.length, s.lines
	}
	return s.lines, s.length
}

func (s *storage) keepTriangle(upper bool) {
	if s.flags &^= anyTriangle; upper == s.has(byColumns) {
		s.flags |= lineHeads
	} else {
		s.flags |= lineTails
	}
}

// isLike is == for what is not a batch, without the call that the compiler would make.
func (s *storage) isLike(t *storage) bool {
	return s.lines == t.lines && s.length == t.length && s.ld == t.ld && s.flags == t.flags && s.count == 1
}

// part checks s, and returns the whole of it.
func (s *storage) part(t tensor.DType) (part, error) {
	p := part{
		dtype: t, count: int(s.count), stride: s.stride, rows: s.lines, rowStride: s.ld, cols: s.length, colStride: 1,
		conj: s.has(conjugated) && t.IsComplex(), lower: s.has(lineHeads), upper: s.has(lineTails), unit: s.has(unitDiagonal),
	}
	if s.has(byColumns) {
		p = p.t()
	}
	l := p.layout()
	switch {
	case l.Err() != nil:
		return p, l.Err()
	case s.ld < s.length && !s.has(isVector):
		return p, fmt.Errorf("%w: the leading dimension is %d, and must be at least %d", ErrStride, s.ld, s.length)
	case s.stride < 0:
		return p, fmt.Errorf("%w: the batch's stride is %d, and must not be negative", ErrStride, s.stride)
	}
	p.offset = l.Origin() * t.Size()
	return p, nil
}

// narrow makes v one of its blocks.
func (v *view) narrow(t tensor.DType, i, j, rows, cols int) {
	whole, err := v.part(t)
	if err == nil && (min(i, j, rows, cols) < 0 || rows > whole.rows-i || cols > whole.cols-j) {
		err = fmt.Errorf("%w: a %d×%d block at (%d, %d) leaves a %d×%d matrix", tensor.ErrShape, rows, cols, i, j, whole.rows, whole.cols)
	}
	if err == nil && v.err() == nil {
		err = v.checkLength(t, whole.layout().Extent())
	}
	if err != nil || v.err() != nil {
		v.fail(err)
		return
	}
	if v.lines, v.length = rows, cols; v.has(byColumns) {
		v.lines, v.length = cols, rows
	}
	if v.flags &^= anyTriangle | unitDiagonal; rows == 0 || cols == 0 || v.count == 0 {
		return // it may start past the end
	}
	offset := whole.block(i, j, rows, cols).offset
	if !v.has(listed) {
		v.span = from(v.span, offset)
		return
	}
	v.rare = &rare{list: slices.Clone(v.rare.list)}
	for i, span := range v.rare.list {
		v.rare.list[i] = from(span, offset)
	}
}

// from returns span less its first bytes, which it is known to have.
func from(span hipgo.Span, bytes int) hipgo.Span {
	span, _ = span.Slice(bytes, span.Len()-bytes)
	return span
}

// checkLength checks that v's memory, or each of a list's, has extent bytes.
func (v *view) checkLength(t tensor.DType, extent int) error {
	short := func(span hipgo.Span) error {
		return fmt.Errorf("%w: it needs %d elements, and has %d", ErrShort, extent/t.Size(), span.Len()/t.Size())
	}
	if !v.has(listed) {
		if v.span.Len() < extent {
			return short(v.span)
		}
		return nil
	}
	for i, span := range v.rare.list {
		if span.Len() < extent {
			return fmt.Errorf("entry %d: %w", i, short(span))
		}
	}
	return nil
}

// checkDevice checks that a device can use all of v's memory, so that no routine fails half way.
func (v *view) checkDevice(dev *hipgo.Device) error {
	if !v.has(listed) {
		return dev.Check(v.span)
	}
	for i, span := range v.rare.list {
		if err := dev.Check(span); err != nil {
			return fmt.Errorf("entry %d: %w", i, err)
		}
	}
	return nil
}
