package dnn

import (
	"testing"

	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func benchmarkPlan[P any](b *testing.B, name string, plan func() (P, error)) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if _, err := plan(); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// BenchmarkPlan times planning alone, once the kernels' code exists.
func BenchmarkPlan(b *testing.B) {
	add := func(l tensor.Layout) problem.Epilogue {
		return problem.Epilogue{Value: expr.Add(expr.Result(0, f32), expr.Arg(0, f32)), Inputs: []problem.Input{{Layout: l}}}
	}
	image, tokens, row := ChannelsLast(f32, 1, 64, 56, 56), tensor.Dense(f32, 1, 128, 384), tensor.Dense(f32, 384)
	conv := ConvDesc{X: image, W: tensor.Dense(f32, 64, 64, 3, 3), Y: image, Pad: []int{1, 1}, PackedW: true, Epilogue: add(image)}
	pool := PoolDesc{X: image, Y: image, Size: []int{3, 3}, Pad: []int{1, 1}}
	softmax := SoftmaxDesc{X: tokens, Y: tokens, Axis: -1, Prologue: add(row)}
	norm := LayerNormDesc{X: tokens, Y: tokens, Axis: -1, Scale: row, Bias: row, Prologue: add(tokens)}
	benchmarkPlan(b, "conv", func() (*Conv, error) { return NewConv(nil, conv) })
	benchmarkPlan(b, "pool", func() (*Pool, error) { return NewPool(nil, pool) })
	benchmarkPlan(b, "softmax", func() (*Softmax, error) { return NewSoftmax(nil, softmax) })
	benchmarkPlan(b, "layernorm", func() (*LayerNorm, error) { return NewLayerNorm(nil, norm) })
}
