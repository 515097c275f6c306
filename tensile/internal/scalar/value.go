package scalar

import (
	"sync"
	"unsafe"

	"github.com/shale-go/shale/tensile/tensor"
)

// A Value is the bytes of one element, of a type that is known from elsewhere.
type Value [2]uint64

// ValueOf returns the bytes of x.
func ValueOf[T tensor.Element](x T) Value {
	var v Value
	*(*T)(unsafe.Pointer(&v)) = x
	return v
}

// WordsOf is ValueOf in registers. Copying a Value of which part was just written stalls the processor.
func WordsOf[T tensor.Element](x T) (low, high uint64) {
	if unsafe.Sizeof(x) == 4 {
		return uint64(*(*uint32)(unsafe.Pointer(&x))), 0
	}
	var v Value
	*(*T)(unsafe.Pointer(&v)) = x
	return v[0], v[1]
}

// As returns v, whose type must be T.
func As[T tensor.Element](v Value) T { return *(*T)(unsafe.Pointer(&v)) }

// Convert returns v, of type from, as a cast to type to gives it.
func (v Value) Convert(from, to tensor.DType) Value { return new(Converter).Convert(v, from, to) }

// A Converter is room to convert values in, without allocating.
type Converter struct{ in, wide, cast, out Value }

// Convert returns v, of type from, as a cast to type to gives it.
func (c *Converter) Convert(v Value, from, to tensor.DType) Value {
	*c = Converter{in: v}
	Loader(from)(unsafe.Pointer(&c.wide), unsafe.Pointer(&c.in), 1, 1)
	casters()[from.Compute()][to](unsafe.Pointer(&c.cast), Columns{unsafe.Pointer(&c.wide)}, 1)
	Storer(to)(unsafe.Pointer(&c.out), unsafe.Pointer(&c.cast), 1, 1)
	return c.out
}

var casters = sync.OnceValue(func() *[len(movers)][len(movers)]Loop {
	var table [len(movers)][len(movers)]Loop
	for from := tensor.Bool; int(from) < len(movers); from++ {
		for to := tensor.Bool; int(to) < len(movers); to++ {
			table[from.Compute()][to] = Caster(from.Compute(), to)
		}
	}
	return &table
})

// Any returns v, of compute type t, as the Go value of that type.
func (v Value) Any(t tensor.DType) any {
	switch t {
	case tensor.Bool:
		return As[bool](v)
	case tensor.Int32:
		return As[int32](v)
	case tensor.Int64:
		return As[int64](v)
	case tensor.Uint64:
		return As[uint64](v)
	case tensor.Float32:
		return As[float32](v)
	case tensor.Float64:
		return As[float64](v)
	case tensor.Complex64:
		return As[complex64](v)
	}
	return As[complex128](v)
}
