package dnn

import (
	"math"
	"slices"
	"testing"

	"github.com/shale-go/shale/tensile/tensor"
)

// statistics returns the mean and the inverse deviation of the row that holds index.
func statistics(d *LayerNormDesc, x func([]int) float64, index []int) (mean, invStdDev float64) {
	var row []float64
	for inner := range indices(d.X.Shape()[d.Axis:]) {
		row = append(row, x(slices.Concat(index[:d.Axis], inner)))
	}
	n, variance := float64(len(row)), 0.0
	for _, v := range row {
		mean += v / n
	}
	for _, v := range row {
		variance += (v - mean) * (v - mean) / n
	}
	return mean, 1 / math.Sqrt(variance+d.Epsilon)
}

func TestLayerNormFused(t *testing.T) {
	eachDevice(t, func(b bench) {
		for range b.trials(8, 1) {
			shape := append(b.list(b.IntN(3), 1, 2, 3), pick(b, 1, 7, 33, 70))
			axis := b.IntN(len(shape))
			x, y := b.random(b.layout(shape...)), b.random(b.layout(shape...))
			residual, scale := b.random(x.Layout), b.random(tensor.Dense(f32, shape[axis:]...))
			shift := b.random(tensor.Dense(f32, slices.Concat(shape[:axis], ones(len(shape)-axis))...))

			d := LayerNormDesc{X: x.Layout, Y: y.Layout, Axis: axis, Epsilon: pick(b, 1e-5, 0.5), Scale: scale.Layout}
			args := LayerNormArgs{X: x.Tensor, Y: y.Tensor, Scale: scale.Tensor}
			d.Prologue, args.Prologue = addInputs(residual)
			d.Epilogue, args.Epilogue = addInputs(shift)
			plan, err := NewLayerNorm(b.dev, d)
			check(b, err)
			b.run(func() error { return plan.Forward(b.h, args) })

			source := func(index []int) float64 { return x.at(index) + residual.at(index) }
			b.expect(d, y, 1e-5, func(index []int) float64 {
				mean, invStdDev := statistics(&d, source, index)
				return (source(index)-mean)*invStdDev*scale.at(index) + shift.at(index)
			})
		}
	})
}

func TestLayerNormVarianceDoesNotCancel(t *testing.T) {
	eachDevice(t, func(b bench) {
		normalise := func(row []float32) array {
			x := b.upload(tensor.Dense(f32, len(row)), row)
			plan, err := NewLayerNorm(b.dev, LayerNormDesc{X: x.Layout, Y: x.Layout, Epsilon: 1e-5})
			check(b, err)
			check(b, plan.Forward(b.h, LayerNormArgs{X: x.Tensor, Y: x.Tensor}))
			return x
		}
		want := []float64{-1.34164, -0.44721, 0.44721, 1.34164}
		b.expect("a large mean", normalise([]float32{9999, 10000, 10001, 10002}), 1e-5, func(i []int) float64 { return want[i[0]] })
		// However the mean of equal values is rounded, the result lies within one deviation.
		b.expect("equal values", normalise(slices.Repeat([]float32{777.7}, 64)), 1, func([]int) float64 { return 0 })
	})
}

func TestLayerNormRefuses(t *testing.T) {
	x, scale := tensor.New(f32, 2, 3), tensor.New(f32, 3)
	plan := func(d LayerNormDesc) error {
		d.X, d.Y, d.Axis = x.Layout, x.Layout, -1
		n, err := NewLayerNorm(nil, d)
		if err != nil {
			return err
		}
		return n.Forward(nil, LayerNormArgs{X: x, Y: x, Scale: scale})
	}
	wantError(t, plan(LayerNormDesc{Epsilon: math.NaN()}), ErrInvalid, "Epsilon")
	wantError(t, plan(LayerNormDesc{Scale: tensor.Dense(f32, 2)}), tensor.ErrShape, "Scale: ")
	wantError(t, plan(LayerNormDesc{Mean: x.Layout}), tensor.ErrShape, "Mean: wrong shape: it is float32[2 3], and must have shape [2 1]")
	wantError(t, plan(LayerNormDesc{}), ErrInvalid, "Scale: ")
	wantError(t, plan(LayerNormDesc{Scale: scale.Layout, Bias: scale.Layout}), tensor.ErrDType, "Bias: ")
}
