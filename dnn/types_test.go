package dnn

import (
	"math"
	"testing"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// convert returns a dense copy of x, of another type.
func convert(t *testing.T, x tensor.Tensor, to tensor.DType) tensor.Tensor {
	y := tensor.New(to, x.Shape()...)
	check(t, tensile.Copy(nil, y, x))
	return y
}

// Each primitive reads X of any float type, and here writes float64.
func TestOtherTypes(t *testing.T) {
	for _, dtype := range []tensor.DType{tensor.Float16, tensor.BFloat16, tensor.Float64} {
		x := convert(t, tensor.From([]float32{256, 1, 1, 2}, 1, 1, 4), dtype)
		expect := func(name string, want []float64, forward func(y tensor.Tensor) error) {
			got := make([]float64, len(want))
			check(t, forward(tensor.From(got, 1, 1, len(got))))
			for i := range got {
				if !(math.Abs(got[i]-want[i]) < 1e-5) {
					t.Fatalf("%s of %v: got %v, want %v", name, dtype, got, want)
				}
			}
		}
		expect("conv", []float64{65542}, func(y tensor.Tensor) error { // more than a float16 holds
			plan, err := NewConv(nil, ConvDesc{X: x.Layout, W: x.Layout, Y: y.Layout})
			check(t, err)
			return plan.Forward(nil, ConvArgs{X: x, W: x, Y: y})
		})
		expect("pool", []float64{65}, func(y tensor.Tensor) error {
			plan, err := NewPool(nil, PoolDesc{X: x.Layout, Y: y.Layout, Op: AveragePool, Global: true})
			check(t, err)
			return plan.Forward(nil, PoolArgs{X: x, Y: y})
		})
		expect("softmax", []float64{0, -255, -255, -254}, func(y tensor.Tensor) error {
			plan, err := NewSoftmax(nil, SoftmaxDesc{X: x.Layout, Y: y.Layout, Axis: -1, Log: true})
			check(t, err)
			return plan.Forward(nil, SoftmaxArgs{X: x, Y: y})
		})
		deviation := math.Sqrt((191*191 + 2*64*64 + 63*63) / 4.0)
		expect("layernorm", []float64{191 / deviation, -64 / deviation, -64 / deviation, -63 / deviation}, func(y tensor.Tensor) error {
			plan, err := NewLayerNorm(nil, LayerNormDesc{X: x.Layout, Y: y.Layout, Axis: -1})
			check(t, err)
			return plan.Forward(nil, LayerNormArgs{X: x, Y: y})
		})
	}
}
