package dnn

import (
	"cmp"
	"math"
	"testing"

	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// tinyGRU returns a network with 2 steps, 1 sequence, 4 inputs and 2 hidden values.
func tinyGRU(t tensor.DType) (RNNDesc, RNNArgs) {
	w := RNNWeights{W: tensor.New(t, 1, 6, 4), R: tensor.New(t, 1, 6, 2)}
	a := RNNArgs{X: tensor.New(t, 2, 1, 4), Y: tensor.New(t, 2, 1, 1, 2), Weights: []RNNWeights{w}}
	return RNNDesc{Cell: GRU, X: a.X.Layout, Y: a.Y.Layout, Layers: []RNNLayer{w.Layer()}}, a
}

func TestRNNRefusesDescriptions(t *testing.T) {
	for _, c := range []struct {
		change func(*RNNDesc)
		kind   error
		text   string
	}{
		{func(d *RNNDesc) { d.X = tensor.Dense(f32, 2, 4) }, tensor.ErrShape, "X"},
		{func(d *RNNDesc) { d.Y = tensor.Dense(f32, 2, 1, 2) }, tensor.ErrShape, "Y"},
		{func(d *RNNDesc) { d.Cell = LSTM }, tensor.ErrShape, "layer 0: R"},
		{func(d *RNNDesc) { d.Cell = 9 }, ErrInvalid, "Cell"},
		{func(d *RNNDesc) { d.Layers = nil }, ErrInvalid, "Layers"},
		{func(d *RNNDesc) { d.Layers = append(d.Layers, d.Layers[0]) }, tensor.ErrShape, "layer 1: W"},
		{func(d *RNNDesc) { d.Layers[0].W = tensor.Dense(tensor.Float64, 1, 6, 4) }, tensor.ErrDType, "W and R"},
		{func(d *RNNDesc) { d.Lengths = tensor.Dense(f32, 1) }, tensor.ErrDType, "Lengths"},
		{func(d *RNNDesc) { d.C0 = tensor.Dense(f32, 1, 1, 2) }, ErrInvalid, "only an LSTM"},
		{func(d *RNNDesc) { d.Clip = math.NaN() }, ErrInvalid, "Clip"},
		{func(d *RNNDesc) { d.Training, d.ResetFirst = true, true }, ErrInvalid, "for inference"},
		{func(d *RNNDesc) { d.Activations = []expr.Expr{expr.Result(0, f32)} }, ErrInvalid, "needs 2"},
		{func(d *RNNDesc) { d.Activations = []expr.Expr{expr.Result(0, f32), expr.Arg(0, f32)} }, tensor.ErrDType, "Activations"},
	} {
		d, _ := tinyGRU(f32)
		c.change(&d)
		_, err := NewRNN(nil, d)
		wantError(t, err, c.kind, c.text)
	}
	_, err := PackRNN(nil, RNNDesc{}, nil)
	wantError(t, err, ErrInvalid, "Layers")
}

func TestRNNRefusesArguments(t *testing.T) {
	d, args := tinyGRU(f32)
	packed, err := PackRNN(nil, d, args.Weights)
	check(t, err)
	defer packed.Close()
	for _, c := range []struct {
		change func(*RNNDesc, *RNNArgs)
		kind   error
		text   string
	}{
		{func(_ *RNNDesc, a *RNNArgs) { a.Weights = nil }, ErrInvalid, "1 layers, and got 0"},
		{func(_ *RNNDesc, a *RNNArgs) { a.Weights[0].R = a.Weights[0].W }, tensor.ErrShape, "Weights[0]: R"},
		{func(_ *RNNDesc, a *RNNArgs) { a.Y = tensor.View(a.X.Span(), a.Y.Layout) }, ErrOverlap, "X"},
		{func(d *RNNDesc, _ *RNNArgs) { d.Training = true }, ErrInvalid, "Reserve"},
		{func(d *RNNDesc, _ *RNNArgs) { d.Packed = true }, ErrInvalid, "Packed"},
		{func(d *RNNDesc, a *RNNArgs) { d.Packed, d.ResetFirst, a.Packed = true, true, packed }, ErrInvalid, "packed for another"},
	} {
		d, args := tinyGRU(f32)
		c.change(&d, &args)
		plan, err := NewRNN(nil, d)
		check(t, err)
		wantError(t, plan.Forward(nil, args), c.kind, c.text)
	}
	plan, err := NewRNN(nil, d)
	check(t, err)
	wantError(t, plan.BackwardData(nil, args), ErrInvalid, "for inference")
}

func TestRNNChecksLengths(t *testing.T) {
	eachDevice(t, func(b bench) {
		if b.dev.Target().IsGPU() && testing.Short() {
			b.Skip("it compiles a whole network")
		}
		d, _ := tinyGRU(f32)
		d.Lengths = tensor.Dense(tensor.Int64, 1)
		plan, err := NewRNN(b.dev, d)
		check(b, err)
		for _, length := range []int64{-1, 3, 1 << 32} {
			args := RNNArgs{
				X: b.random(d.X).Tensor, Y: b.random(d.Y).Tensor, Lengths: tensor.View(hiptest.Upload(b, b.dev, []int64{length}), d.Lengths),
				Weights: []RNNWeights{{W: b.random(d.Layers[0].W).Tensor, R: b.random(d.Layers[0].R).Tensor}},
			}
			wantError(b.T, cmp.Or(plan.Forward(b.h, args), b.h.Sync()), tensile.ErrIndex, "Lengths")
		}
	})
}
