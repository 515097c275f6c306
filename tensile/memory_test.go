package tensile_test

import (
	"bytes"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/tensor"
)

const (
	boolean           = tensor.Bool
	i8, i16, i32, i64 = tensor.Int8, tensor.Int16, tensor.Int32, tensor.Int64
	u8, u16, u32, u64 = tensor.Uint8, tensor.Uint16, tensor.Uint32, tensor.Uint64
	f16, bf16         = tensor.Float16, tensor.BFloat16
	f32, f64          = tensor.Float32, tensor.Float64
	c64, c128         = tensor.Complex64, tensor.Complex128
)

var allTypes = []tensor.DType{boolean, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, c64, c128}

func isUnsigned(t tensor.DType) bool { return t == u8 || t == u16 || t == u32 || t == u64 }

// limits returns the far ends of a real type.
func limits(t tensor.DType) (low, high float64) {
	switch count := math.Ldexp(1, 8*t.Size()); {
	case t == boolean:
		return 0, 1
	case isUnsigned(t):
		return 0, count - 1
	case t.IsInteger():
		return -count / 2, count/2 - 1
	}
	return math.Inf(-1), math.Inf(1)
}

func cell[T any](memory []byte, i int) *T {
	size := int(unsafe.Sizeof(*new(T)))
	return (*T)(unsafe.Pointer(&memory[i*size : (i+1)*size][0]))
}

// bitsAt returns element i of an integer type, extended as its sign says.
func bitsAt(t tensor.DType, memory []byte, i int) uint64 {
	var bits uint64
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&bits)), 8), memory[i*t.Size():(i+1)*t.Size()])
	if spare := 64 - 8*t.Size(); t.IsInteger() && !isUnsigned(t) {
		return uint64(int64(bits) << spare >> spare)
	}
	return bits
}

// putBits sets element i to as many of the low bits as it holds.
func putBits(t tensor.DType, memory []byte, i int, bits uint64) {
	copy(memory[i*t.Size():(i+1)*t.Size()], unsafe.Slice((*byte)(unsafe.Pointer(&bits)), 8))
}

func get(t tensor.DType, memory []byte, i int) complex128 {
	switch t {
	case f16:
		return complex(float64(cell[tensor.F16](memory, i).Float32()), 0)
	case bf16:
		return complex(float64(cell[tensor.BF16](memory, i).Float32()), 0)
	case f32:
		return complex(float64(*cell[float32](memory, i)), 0)
	case f64:
		return complex(*cell[float64](memory, i), 0)
	case c64:
		return complex128(*cell[complex64](memory, i))
	case c128:
		return *cell[complex128](memory, i)
	case u64:
		return complex(float64(bitsAt(t, memory, i)), 0)
	}
	return complex(float64(int64(bitsAt(t, memory, i))), 0)
}

// put stores x by the rules of expr.Cast for a float.
func put(t tensor.DType, memory []byte, i int, x complex128) {
	switch r := real(x); t {
	case boolean:
		*cell[bool](memory, i) = r != 0
	case f16:
		*cell[tensor.F16](memory, i) = tensor.NewF16(float32(r))
	case bf16:
		*cell[tensor.BF16](memory, i) = tensor.NewBF16(float32(r))
	case f32:
		*cell[float32](memory, i) = float32(r)
	case f64:
		*cell[float64](memory, i) = r
	case c64:
		*cell[complex64](memory, i) = complex64(x)
	case c128:
		*cell[complex128](memory, i) = x
	default:
		putBits(t, memory, i, truncated(t.Compute(), r))
	}
}

func truncated(t tensor.DType, x float64) uint64 {
	switch low, high := limits(t); {
	case math.IsNaN(x):
		return 0
	case x >= high && t == u64:
		return math.MaxUint64
	case x >= high && t == i64:
		return math.MaxInt64
	case x >= 0:
		return uint64(min(x, high))
	default:
		return uint64(int64(max(x, low)))
	}
}

// nearest returns x as a t holds it.
func nearest(t tensor.DType, x complex128) complex128 {
	var room [2]uint64
	memory := unsafe.Slice((*byte)(unsafe.Pointer(&room)), 16)
	put(t, memory, 0, x)
	return get(t, memory, 0)
}

// poison returns memory that no kernel should read or leave: NaN, or an unlikely integer.
func poison(t tensor.DType, size int) []byte {
	if epsilon(t) > 0 {
		return bytes.Repeat([]byte{0xff}, size)
	}
	return bytes.Repeat([]byte{0xa5}, size)
}

// indices yields each index of shape in row-major order, in one reused slice.
func indices(shape []int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		if slices.Contains(shape, 0) {
			return
		}
		index := make([]int, len(shape))
		for yield(index) {
			axis := len(shape) - 1
			for ; axis >= 0 && index[axis] == shape[axis]-1; axis-- {
				index[axis] = 0
			}
			if axis < 0 {
				return
			}
			index[axis]++
		}
	}
}

// A fill draws the elements of an input. whole asks for small whole numbers.
type fill func(r *rand.Rand, t tensor.DType, whole bool) complex128

func anything(r *rand.Rand, t tensor.DType, whole bool) complex128 {
	reach := 3
	switch {
	case t == boolean:
		return complex(float64(r.IntN(2)), 0)
	case whole:
	case !t.IsInteger():
		return complex(2*r.Float64()-1, 2*r.Float64()-1)
	case t.Size() == 1:
		return complex(float64(r.IntN(256)), 0)
	case t.Size() == 8:
		reach = 1 << 18
	default:
		reach = 500
	}
	if isUnsigned(t) {
		return complex(float64(r.IntN(2*reach+1)), 0)
	}
	return complex(float64(r.IntN(2*reach+1)-reach), float64(r.IntN(2*reach+1)-reach))
}

func oneOf(values ...float64) fill {
	return func(r *rand.Rand, _ tensor.DType, _ bool) complex128 { return complex(values[r.IntN(len(values))], 0) }
}

// between draws whole numbers from [low, high).
func between(low, high int) fill {
	return func(r *rand.Rand, _ tensor.DType, _ bool) complex128 {
		return complex(float64(low+r.IntN(high-low)), 0)
	}
}

func shifted(by float64) fill {
	return func(r *rand.Rand, t tensor.DType, whole bool) complex128 {
		return anything(r, t, whole) + complex(by, 0)
	}
}

// rarely draws x one time in n.
func rarely(x float64, n int) fill {
	return func(r *rand.Rand, t tensor.DType, whole bool) complex128 {
		if r.IntN(n) == 0 {
			return complex(x, 0)
		}
		return anything(r, t, whole)
	}
}

var dense = tensor.Dense

// A style gives a dense layout other strides.
type style func(tensor.Layout) tensor.Layout

func plain(l tensor.Layout) tensor.Layout { return l }

// ordered lays the axes out in the given order, the outermost first, with gap
// elements after each run along the innermost.
func ordered(l tensor.Layout, gap int, axes ...int) tensor.Layout {
	strides, stride := make([]int, l.Rank()), 1
	for _, axis := range slices.Backward(axes) {
		strides[axis] = stride
		stride, gap = stride*max(l.Dim(axis), 1)+gap, 0
	}
	return tensor.Strided(l.DType(), l.Shape(), strides)
}

func axesOf(l tensor.Layout) []int { return []int{0, 1, 2, 3, 4, 5, 6, 7}[:l.Rank()] }

func padded(l tensor.Layout) tensor.Layout { return ordered(l, 3, axesOf(l)...) }

// transposed exchanges the last two axes in memory.
func transposed(l tensor.Layout) tensor.Layout { return exchanged(l, 0) }

func transposedPadded(l tensor.Layout) tensor.Layout { return exchanged(l, 5) }

func exchanged(l tensor.Layout, gap int) tensor.Layout {
	axes := axesOf(l)
	slices.Reverse(axes[max(len(axes)-2, 0):])
	return ordered(l, gap, axes...)
}

// channelsFirst moves the last axis to just after the first in memory.
func channelsFirst(l tensor.Layout) tensor.Layout {
	return ordered(l, 0, slices.Insert(axesOf(l)[:l.Rank()-1], 1, l.Rank()-1)...)
}

func scaled(l tensor.Layout, by int, axes ...int) tensor.Layout {
	strides := l.Strides()
	for _, axis := range axes {
		strides[axis] *= by
	}
	return tensor.Strided(l.DType(), l.Shape(), strides)
}

func spread(l tensor.Layout) tensor.Layout    { return scaled(l, 2, axesOf(l)...) }
func backwards(l tensor.Layout) tensor.Layout { return scaled(l, -1, axesOf(l)...) }
func flipped(l tensor.Layout) tensor.Layout   { return scaled(l, -1, max(l.Rank()-2, 0)) }
func mirrored(l tensor.Layout) tensor.Layout  { return scaled(l, -1, l.Rank()-1) }

// repeated gives every row the same memory, which suits only inputs.
func repeated(l tensor.Layout) tensor.Layout { return scaled(l, 0, max(l.Rank()-2, 0)) }

// styles are the ways in which any operand can lie.
var styles = []struct {
	name  string
	apply style
}{
	{"padded", padded}, {"transposed", transposed}, {"transposed-padded", transposedPadded},
	{"spread", spread}, {"backwards", backwards}, {"flipped", flipped}, {"mirrored", mirrored},
}
