package dnn

import (
	"math"
	"testing"

	"github.com/shale-go/shale/tensile/tensor"
)

var nan, inf = float32(math.NaN()), float32(math.Inf(1))

func TestCheckNumerics(t *testing.T) {
	eachDevice(t, func(b bench) {
		// The 99s lie in the gaps.
		x := b.upload(tensor.Strided(f32, []int{2, 4}, []int{5, 1}), []float32{1, nan, -inf, -2.5, 99, inf, nan, nan, 7})
		got, err := CheckNumerics(b.h, x.Tensor)
		if want := (Numerics{NaNs: 3, Infs: 2, Min: -2.5, Max: 7}); err != nil || got != want {
			b.Errorf("got %v, %v; want %v", got, err, want)
		}
	})
	_, err := CheckNumerics(nil, tensor.New(tensor.Int8, 2))
	wantError(t, err, tensor.ErrDType, "holds no floats")
}

func TestSwitchNamesThePrimitive(t *testing.T) {
	defer SetCheckNumerics(SetCheckNumerics(true))
	softmax := func(values ...float32) error {
		x := tensor.From(values)
		plan, err := NewSoftmax(nil, SoftmaxDesc{X: x.Layout, Y: x.Layout, Log: values[0] > 0})
		check(t, err)
		return plan.Forward(nil, SoftmaxArgs{X: x, Y: x})
	}
	check(t, softmax(-inf, 1)) // a mask is no fault
	wantError(t, softmax(3e38, -3e38), ErrNotFinite, "softmax: not finite: Y has 0 NaN, 1 Inf, the rest from 0 to 0; found finite: X")
	wantError(t, softmax(nan, 1), ErrNotFinite, "Y has 2 NaN, 0 Inf; its input X has 1 NaN")
}

// The first layer passes on 1e30 and the second scales it back, so only the second's gradient overflows.
func TestSwitchChecksEveryLayersGradient(t *testing.T) {
	defer SetCheckNumerics(SetCheckNumerics(true))
	layer := func(w float32) RNNWeights {
		return RNNWeights{W: tensor.From([]float32{w}, 1, 1, 1), R: tensor.New(f32, 1, 1, 1)}
	}
	args := RNNArgs{
		X: tensor.From([]float32{1}, 1, 1, 1), DX: tensor.New(f32, 1, 1, 1),
		Y: tensor.New(f32, 1, 1, 1, 1), DY: tensor.From([]float32{1e20}, 1, 1, 1, 1),
		Weights: []RNNWeights{layer(1e30), layer(1e-30)}, DWeights: []RNNWeights{layer(0), layer(0)},
	}
	layers := []RNNLayer{args.Weights[0].Layer(), args.Weights[1].Layer()}
	plan, err := NewRNN(nil, RNNDesc{Cell: RNNReLU, Training: true, X: args.X.Layout, Y: args.Y.Layout, Layers: layers})
	check(t, err)
	args.Reserve = tensor.New(tensor.Uint8, plan.Reserve()).Span()
	check(t, plan.Forward(nil, args))
	check(t, plan.BackwardData(nil, args))
	wantError(t, plan.BackwardWeights(nil, args), ErrNotFinite, "DWeights[1]: not finite: W has 0 NaN, 1 Inf")
}
