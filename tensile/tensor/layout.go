package tensor

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
)

// MaxRank is the most axes that a tensor can have.
const MaxRank = 8

// maxBytes bounds a layout, so that no sum of offsets can overflow an int.
const maxBytes = math.MaxInt >> 4

// Errors that tell apart what was wrong with a tensor, in every layer.
var (
	// ErrShape says that shapes do not fit together, or do not fit their memory.
	ErrShape = errors.New("wrong shape")
	// ErrDType says that an element type is not the one that is needed.
	ErrDType = errors.New("wrong element type")
	// ErrOverlap says that an output shares memory with an input, or with itself.
	ErrOverlap = errors.New("overlapping memory")
)

// A Layout says how a tensor lies in memory: its element type, shape and
// strides. Strides count elements, and may be zero or negative. The memory
// always starts at the element with the lowest address, so a negative stride
// walks from the far end, as in BLAS.
//
// Layouts are comparable values. An operation that fails returns a Layout
// whose Err says why, and whatever is given that Layout reports the error.
type Layout struct {
	shape, strides [MaxRank]int
	err            error
	dtype          DType
	rank           uint8
}

// Dense returns the row-major layout of the given shape.
func Dense(t DType, shape ...int) Layout {
	var strides [MaxRank]int
	stride := 1
	for axis := min(len(shape), MaxRank) - 1; axis >= 0; axis-- {
		strides[axis] = stride
		stride *= max(shape[axis], 1)
	}
	return Strided(t, shape, strides[:min(len(shape), MaxRank)])
}

// Strided returns the layout with the given shape and strides.
func Strided(t DType, shape, strides []int) Layout {
	switch {
	case !t.valid():
		return Layout{err: fmt.Errorf("%w: %v", ErrDType, t)}
	case len(shape) > MaxRank:
		return badShape("%d axes, and the limit is %d", len(shape), MaxRank)
	case len(strides) != len(shape):
		return badShape("%d strides for %d axes", len(strides), len(shape))
	}
	l := Layout{dtype: t, rank: uint8(len(shape))}
	elements, extent := uint(1), uint(1)
	for axis, size := range shape {
		if size < 0 {
			return badShape("%v has a negative size", slices.Clone(shape))
		}
		l.shape[axis], l.strides[axis] = size, strides[axis]
		elements = boundedProduct(elements, uint(max(size, 1)))
		extent += boundedProduct(uint(max(size-1, 0)), uint(abs(strides[axis])))
	}
	if boundedProduct(max(elements, extent), uint(t.Size())) > maxBytes {
		return badShape("%v is too large to address", slices.Clone(shape))
	}
	return l
}

// boundedProduct returns a·b, or maxBytes+1 if that is less.
func boundedProduct(a, b uint) uint {
	if high, low := bits.Mul(a, b); high == 0 && low <= maxBytes {
		return low
	}
	return maxBytes + 1
}

func abs(x int) int { return max(x, -x) }

func badShape(format string, args ...any) Layout {
	return Layout{err: fmt.Errorf("%w: %s", ErrShape, fmt.Sprintf(format, args...))}
}

var errUnset = fmt.Errorf("%w: the tensor is not set", ErrDType)

// Err returns why the layout is unusable, or nil. The zero Layout is unusable.
func (l Layout) Err() error {
	if l.err == nil && l.dtype == 0 {
		return errUnset
	}
	return l.err
}

// DType returns the element type.
func (l Layout) DType() DType { return l.dtype }

// Rank returns the number of axes.
func (l Layout) Rank() int { return int(l.rank) }

// Shape returns the size of each axis.
func (l Layout) Shape() []int { return slices.Clone(l.shape[:l.rank]) }

// Strides returns the stride of each axis.
func (l Layout) Strides() []int { return slices.Clone(l.strides[:l.rank]) }

// Dim returns the size of an axis. Negative axes count from the last, and an
// axis that the layout lacks has size 1, as in broadcasting.
func (l Layout) Dim(axis int) int {
	if axis < 0 {
		axis += int(l.rank)
	}
	if axis < 0 || axis >= int(l.rank) {
		return 1
	}
	return l.shape[axis]
}

// Stride returns the stride of an axis. Negative axes count from the last, and
// an axis that the layout lacks has stride 0.
func (l Layout) Stride(axis int) int {
	if axis < 0 {
		axis += int(l.rank)
	}
	if axis < 0 || axis >= int(l.rank) {
		return 0
	}
	return l.strides[axis]
}

// Len returns the number of elements.
func (l Layout) Len() int {
	if l.dtype == 0 {
		return 0
	}
	n := 1
	for _, size := range l.shape[:l.rank] {
		n *= size
	}
	return n
}

// Extent returns the bytes of memory that the layout reaches over.
func (l Layout) Extent() int {
	last := 0
	for axis, size := range l.shape[:l.rank] {
		if size == 0 {
			return 0
		}
		last += (size - 1) * abs(l.strides[axis])
	}
	return (last + 1) * l.dtype.Size()
}

// Origin returns how many elements into the memory the element at index 0 of
// every axis lies. It is 0 unless a stride is negative.
func (l Layout) Origin() int {
	origin := 0
	for axis, size := range l.shape[:l.rank] {
		if size == 0 {
			return 0
		}
		origin -= (size - 1) * min(l.strides[axis], 0)
	}
	return origin
}

// IsDense reports whether the elements lie in row-major order without gaps.
func (l Layout) IsDense() bool {
	return l.Matches(Dense(l.dtype, l.shape[:l.rank]...))
}

// Matches reports whether l and m have one type and shape, and put every
// element in the same place. Unlike ==, it ignores strides that are never used.
func (l Layout) Matches(m Layout) bool {
	if l.dtype == 0 || l.dtype != m.dtype || l.rank != m.rank || l.shape != m.shape {
		return false
	}
	for axis, size := range l.shape[:l.rank] {
		if size > 1 && l.strides[axis] != m.strides[axis] {
			return l.Len() == 0
		}
	}
	return true
}

// String returns text such as "float32[2 3]", with the strides unless dense.
func (l Layout) String() string {
	if err := l.Err(); err != nil {
		return "<" + err.Error() + ">"
	}
	if l.IsDense() {
		return fmt.Sprintf("%v%v", l.dtype, l.Shape())
	}
	return fmt.Sprintf("%v%v strides %v", l.dtype, l.Shape(), l.Strides())
}
