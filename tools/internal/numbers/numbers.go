// Package numbers reads, makes and compares the elements of host tensors of any real type.
package numbers

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// A List is a tensor's elements in row-major order.
type List struct {
	// Values are exact, except for integers beyond 2^53.
	Values []float64
	// Text returns element i exactly, as its own type prints it.
	Text func(i int) string
}

// Of lists the elements of a dense tensor in host memory.
func Of(t tensor.Tensor) (List, error) {
	if t.DType().IsNarrow() {
		wide := tensor.New(t.DType().Compute(), t.Shape()...)
		if err := tensile.Copy(nil, wide, t); err != nil {
			return List{}, err
		}
		t = wide
	}
	k, err := kindOf(t.DType())
	if err != nil {
		return List{}, err
	}
	return k.list(t)
}

// Seeded returns a tensor to time a model with. Floats are uniform between 0
// and 1. Integers are 1 and booleans true, which suit indices and masks alike.
func Seeded(random *rand.Rand, dtype tensor.DType, shape []int) (tensor.Tensor, error) {
	if dtype.IsNarrow() {
		wide, err := Seeded(random, dtype.Compute(), shape)
		t := tensor.New(dtype, shape...)
		return t, cmp.Or(err, tensile.Copy(nil, t, wide))
	}
	k, err := kindOf(dtype)
	if err != nil {
		return tensor.Tensor{}, err
	}
	next := func() float64 { return 1 }
	if dtype.IsFloat() {
		next = random.Float64
	}
	t := tensor.New(dtype, shape...)
	return t, k.fill(t, next)
}

// A kind converts between one element type and float64.
type kind interface {
	list(tensor.Tensor) (List, error)
	fill(t tensor.Tensor, next func() float64) error
}

var kinds = map[tensor.DType]kind{
	tensor.Int8: native[int8](), tensor.Int16: native[int16](),
	tensor.Int32: native[int32](), tensor.Int64: native[int64](),
	tensor.Uint8: native[uint8](), tensor.Uint16: native[uint16](),
	tensor.Uint32: native[uint32](), tensor.Uint64: native[uint64](),
	tensor.Float32: native[float32](), tensor.Float64: native[float64](),
	tensor.Float16:  half(tensor.F16.Float32, tensor.NewF16),
	tensor.BFloat16: half(tensor.BF16.Float32, tensor.NewBF16),
	tensor.Bool:     converter[bool]{oneIfTrue, func(x float64) bool { return x != 0 }},
}

func kindOf(dtype tensor.DType) (kind, error) {
	if k, ok := kinds[dtype]; ok {
		return k, nil
	}
	return nil, fmt.Errorf("%w: %v is not a real type", tensor.ErrDType, dtype)
}

type converter[T tensor.Element] struct {
	widen  func(T) float64
	narrow func(float64) T
}

func native[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64]() kind {
	return converter[T]{
		func(x T) float64 { return float64(x) },
		func(x float64) T { return T(x) },
	}
}

func half[T tensor.F16 | tensor.BF16](widen func(T) float32, narrow func(float32) T) kind {
	return converter[T]{
		func(x T) float64 { return float64(widen(x)) },
		func(x float64) T { return narrow(float32(x)) },
	}
}

func oneIfTrue(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func (c converter[T]) list(t tensor.Tensor) (List, error) {
	data, err := tensor.Data[T](t)
	values := make([]float64, len(data))
	for i, x := range data {
		values[i] = c.widen(x)
	}
	return List{values, func(i int) string { return fmt.Sprint(data[i]) }}, err
}

func (c converter[T]) fill(t tensor.Tensor, next func() float64) error {
	data, err := tensor.Data[T](t)
	for i := range data {
		data[i] = c.narrow(next())
	}
	return err
}
