package scalar

import (
	"math"
	"unsafe"

	"github.com/shale-go/shale/tensile/tensor"
)

// A Mover copies n elements between a dense column of a compute type and
// memory, where they lie stride elements apart.
type Mover func(dst, src unsafe.Pointer, stride, n int)

// Loader returns the Mover from memory of type t to a column.
func Loader(t tensor.DType) Mover { return movers[t].load }

// Storer returns the Mover from a column to memory of type t.
func Storer(t tensor.DType) Mover { return movers[t].store }

type moverPair struct{ load, store Mover }

var movers = [...]moverPair{
	tensor.Bool:       converting(func(x uint8) bool { return x != 0 }, fromBool[uint8]),
	tensor.Int8:       widening[int8, int32](),
	tensor.Int16:      widening[int16, int32](),
	tensor.Int32:      copying[int32](),
	tensor.Int64:      copying[int64](),
	tensor.Uint8:      widening[uint8, int32](),
	tensor.Uint16:     widening[uint16, int32](),
	tensor.Uint32:     widening[uint32, int64](),
	tensor.Uint64:     copying[uint64](),
	tensor.Float16:    converting(tensor.F16.Float32, tensor.NewF16),
	tensor.BFloat16:   converting(tensor.BF16.Float32, tensor.NewBF16),
	tensor.Float32:    copying[float32](),
	tensor.Float64:    copying[float64](),
	tensor.Complex64:  copying[complex64](),
	tensor.Complex128: copying[complex128](),
}

func element[T any](p unsafe.Pointer, i int) *T {
	var x T
	return (*T)(unsafe.Add(p, i*int(unsafe.Sizeof(x))))
}

func copying[T any]() moverPair {
	return moverPair{
		load: func(dst, src unsafe.Pointer, stride, n int) {
			for i := range n {
				*element[T](dst, i) = *element[T](src, i*stride)
			}
		},
		store: func(dst, src unsafe.Pointer, stride, n int) {
			for i := range n {
				*element[T](dst, i*stride) = *element[T](src, i)
			}
		},
	}
}

func widening[Stored, Computed integer]() moverPair {
	return converting(func(x Stored) Computed { return Computed(x) }, func(x Computed) Stored { return Stored(x) })
}

func converting[Stored, Computed any](widen func(Stored) Computed, narrow func(Computed) Stored) moverPair {
	return moverPair{
		load: func(dst, src unsafe.Pointer, stride, n int) {
			for i := range n {
				*element[Computed](dst, i) = widen(*element[Stored](src, i*stride))
			}
		},
		store: func(dst, src unsafe.Pointer, stride, n int) {
			for i := range n {
				*element[Stored](dst, i*stride) = narrow(*element[Computed](src, i))
			}
		},
	}
}

// Caster returns the Loop that casts compute type from to any type to, and
// leaves the result in to's compute type.
func Caster(from, to tensor.DType) Loop {
	switch from {
	case tensor.Bool:
		return integerCaster[uint8](to) // a bool in a column is 0 or 1
	case tensor.Int32:
		return integerCaster[int32](to)
	case tensor.Int64:
		return integerCaster[int64](to)
	case tensor.Uint64:
		return integerCaster[uint64](to)
	case tensor.Float32:
		return floatCaster[float32](to)
	case tensor.Float64:
		return floatCaster[float64](to)
	case tensor.Complex64:
		return complexCaster[complex64](to)
	}
	return complexCaster[complex128](to)
}

func fromBool[T integer](x bool) T {
	if x {
		return 1
	}
	return 0
}

func complexCaster[T complexT](to tensor.DType) Loop {
	if to == tensor.Complex64 {
		return unary(func(x T) complex64 { return complex64(x) })
	}
	return unary(func(x T) complex128 { return complex128(x) })
}

func integerCaster[T integer](to tensor.DType) Loop {
	if to.IsInteger() {
		return wrapper(to, func(x T) int64 { return int64(x) })
	}
	return realCaster[T](to)
}

func floatCaster[T float](to tensor.DType) Loop {
	switch {
	case to == tensor.Uint64:
		return unary(func(x T) uint64 { return saturate[uint64](float64(x), 0, math.MaxUint64) })
	case to.Compute() == tensor.Int64:
		return wrapper(to, func(x T) int64 { return saturate[int64](float64(x), math.MinInt64, math.MaxInt64) })
	case to.Compute() == tensor.Int32:
		return wrapper(to, func(x T) int64 { return saturate[int64](float64(x), math.MinInt32, math.MaxInt32) })
	}
	return realCaster[T](to)
}

// saturate truncates x to [low, high], as GPUs do; Go leaves that to the processor.
func saturate[T int64 | uint64](x float64, low, high T) T {
	switch {
	case math.IsNaN(x):
		return 0
	case x <= float64(low):
		return low
	case x >= float64(high):
		return high
	}
	return T(x)
}

// wrapper keeps as many low bits of each whole number as the integer type to has.
func wrapper[T any](to tensor.DType, whole func(T) int64) Loop {
	drop := 64 - 8*to.Size()
	wrap := func(x T) int64 { return whole(x) << drop >> drop }
	if to >= tensor.Uint8 {
		wrap = func(x T) int64 { return int64(uint64(whole(x)) << drop >> drop) }
	}
	if to.Compute() == tensor.Int32 {
		return unary(func(x T) int32 { return int32(wrap(x)) })
	}
	return unary(wrap)
}

func realCaster[T ordered](to tensor.DType) Loop {
	switch to {
	case tensor.Bool:
		return unary(func(x T) bool { return x != 0 })
	case tensor.Float16:
		return unary(func(x T) float32 { return tensor.NewF16(float32(x)).Float32() })
	case tensor.BFloat16:
		return unary(func(x T) float32 { return tensor.NewBF16(float32(x)).Float32() })
	case tensor.Float32:
		return unary(func(x T) float32 { return float32(x) })
	case tensor.Float64:
		return unary(func(x T) float64 { return float64(x) })
	case tensor.Complex64:
		return unary(func(x T) complex64 { return complex(float32(x), 0) })
	}
	return unary(func(x T) complex128 { return complex(float64(x), 0) })
}
