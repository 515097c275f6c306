package dnn

import (
	"math"
	"slices"
	"testing"

	"github.com/shale-go/shale/tensile"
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

func TestLayerNormMatchesTheDefinition(t *testing.T) {
	eachDevice(t, func(b bench) {
		for trial := range b.trials(32, 2) {
			shape := append(b.list(b.IntN(3), 1, 2, 3), pick(b, 1, 7, 33, 70))
			axis := b.IntN(len(shape))
			perRow := tensor.Dense(f32, slices.Concat(shape[:axis], b.list(len(shape)-axis, 1))...)
			x, y := b.random(b.layout(shape...)), b.random(b.layout(shape...))
			residual, shift := b.random(x.Layout), b.random(perRow)
			scale, bias := b.random(tensor.Dense(f32, shape[axis:]...)), b.random(tensor.Dense(f32, shape[axis:]...))
			mean, invStdDev := b.random(perRow), b.random(perRow)

			// The trials count down through the subsets of the optional parts.
			has := func(part int) bool { return trial>>part&1 == 0 }
			d := LayerNormDesc{X: x.Layout, Y: y.Layout, Axis: axis, Epsilon: pick(b, 1e-5, 0.5)}
			args := LayerNormArgs{X: x.Tensor, Y: y.Tensor}
			source := x.at
			if has(0) {
				d.Prologue, args.Prologue = addInputs(residual)
				d.Epilogue, args.Epilogue = addInputs(shift)
				source = func(index []int) float64 { return x.at(index) + residual.at(index) }
			}
			if has(1) {
				d.Scale, args.Scale = scale.Layout, scale.Tensor
			}
			if has(2) {
				d.Bias, args.Bias = bias.Layout, bias.Tensor
			}
			if has(3) {
				d.Mean, args.Mean = perRow, mean.Tensor
			}
			if has(4) {
				d.InvStdDev, args.InvStdDev = perRow, invStdDev.Tensor
			}
			plan, err := NewLayerNorm(b.dev, d)
			check(b, err)
			b.run(func() error { return plan.Forward(b.h, args) })

			b.expect(d, y, 1e-5, func(index []int) float64 {
				m, s := statistics(&d, source, index)
				v := (source(index) - m) * s
				if has(1) {
					v *= scale.at(index)
				}
				if has(2) {
					v += bias.at(index)
				}
				if has(0) {
					v += shift.at(index)
				}
				return v
			})
			if has(3) {
				b.expect(d, mean, 1e-6, func(index []int) float64 { m, _ := statistics(&d, source, index); return m })
			}
			if has(4) {
				b.expect(d, invStdDev, 1e-5, func(index []int) float64 { _, s := statistics(&d, source, index); return s })
			}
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
	wantError(t, plan(LayerNormDesc{Epsilon: math.NaN()}), ErrParameter, "Epsilon")
	wantError(t, plan(LayerNormDesc{Scale: tensor.Dense(f32, 2)}), tensor.ErrShape, "Scale: ")
	wantError(t, plan(LayerNormDesc{Mean: x.Layout}), tensor.ErrShape, "Mean: wrong shape: it is float32[2 3], and must have shape [2 1]")
	wantError(t, plan(LayerNormDesc{}), tensile.ErrArgument, "Scale: ")
	wantError(t, plan(LayerNormDesc{Scale: scale.Layout, Bias: scale.Layout}), tensor.ErrDType, "Bias: ")
}
