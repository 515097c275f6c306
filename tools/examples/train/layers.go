package main

import (
	"cmp"
	"math"

	"github.com/shale-go/shale/blas"
	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// Each function here adds a layer that reads x, and returns what it writes.

// bind returns the call of a plan's method on some arguments.
func bind[Args any](n *network, method func(*tensile.Handle, Args) error, args Args) func() error {
	return func() error { return method(n.h, args) }
}

func both(first, second func() error) func() error {
	return func() error { return cmp.Or(first(), second()) }
}

func (n *network) convolve(x variable, channels int) variable {
	in := x.value.Layout
	w := n.weight(dnn.ChannelsLast(f32, channels, in.Dim(1), 3, 3), 0, math.Sqrt(2/float64(9*in.Dim(1))))
	y := n.variable(dnn.ChannelsLast(f32, batchSize, channels, in.Dim(2), in.Dim(3)))
	plan := func(direction dnn.ConvDirection) *dnn.Conv {
		return must(n, dnn.NewConv, dnn.ConvDesc{X: in, W: w.value.Layout, Y: y.value.Layout, Pad: []int{1, 1}, Direction: direction})
	}
	args := dnn.ConvArgs{X: x.value, W: w.value, Y: y.value, DX: x.gradient, DW: w.gradient, DY: y.gradient}
	forward, backward := bind(n, plan(dnn.ConvForward).Forward, args), bind(n, plan(dnn.ConvBackwardWeights).Backward, args)
	if len(n.layers) > 0 { // nothing needs the gradient of the images
		backward = both(backward, bind(n, plan(dnn.ConvBackwardData).Backward, args))
	}
	n.layers = append(n.layers, layer{forward, forward, backward})
	return y
}

// normalise is a batchnorm and a ReLU, fused.
func (n *network) normalise(x variable) variable {
	l, each := x.value.Layout, tensor.Dense(f32, x.value.Dim(1))
	y, scale, bias := n.variable(l), n.weight(each, 1, 0), n.weight(each, 0, 0)
	norm := dnn.BatchNormDesc{Epsilon: 1e-5, Momentum: 0.1, Scale: each, Bias: each, RunningMean: each, RunningVariance: each}
	chain := dnn.FusionDesc{X: l, Y: l, BatchNorm: &norm, Activation: dnn.Nonlinearity{Op: dnn.ReLU}}
	args := dnn.FusionArgs{X: x.value, Y: y.value, DX: x.gradient, DY: y.gradient, BatchNorm: dnn.BatchNormArgs{
		Scale: scale.value, Bias: bias.value, DScale: scale.gradient, DBias: bias.gradient,
		RunningMean: n.zeros(each), RunningVariance: n.zeros(each),
	}}
	infer := bind(n, must(n, dnn.NewFusion, chain).Forward, args)

	norm.Training, norm.Mean, norm.InvStdDev = true, each, each
	args.BatchNorm.Mean, args.BatchNorm.InvStdDev = n.zeros(each), n.zeros(each)
	plan := must(n, dnn.NewFusion, chain)
	n.layers = append(n.layers, layer{bind(n, plan.Forward, args), infer, bind(n, plan.Backward, args)})
	return y
}

func (n *network) pool(x variable) variable {
	shape := []int{batchSize, x.value.Dim(1), x.value.Dim(2) / 2, x.value.Dim(3) / 2}
	y, indices := n.variable(dnn.ChannelsLast(f32, shape...)), n.zeros(dnn.ChannelsLast(tensor.Int32, shape...))
	plan := must(n, dnn.NewPool, dnn.PoolDesc{X: x.value.Layout, Y: y.value.Layout, Indices: indices.Layout, Size: []int{2, 2}, Stride: []int{2, 2}})
	args := dnn.PoolArgs{X: x.value, Y: y.value, Indices: indices, DX: x.gradient, DY: y.gradient}
	forward := bind(n, plan.Forward, args)
	n.layers = append(n.layers, layer{forward, forward, bind(n, plan.Backward, args)})
	return y
}

// dropout works in place, so inference has nothing to do.
func (n *network) dropout(x variable, rate float64) variable {
	plan := must(n, dnn.NewDropout, dnn.DropoutDesc{X: x.value.Layout, Y: x.value.Layout, Rate: rate})
	args := dnn.DropoutArgs{X: x.value, Y: x.value, DX: x.gradient, DY: x.gradient}
	n.layers = append(n.layers, layer{
		train: func() error {
			args.Seed = n.random.Uint64()
			return plan.Forward(n.h, args)
		},
		infer:    func() error { return nil },
		backward: func() error { return plan.Backward(n.h, args) },
	})
	return x
}

// matrices views a variable as rows.
func matrices(v variable) (value, gradient blas.Matrix[float32]) {
	rows := v.value.Dim(0)
	columns := v.value.Len() / rows
	return blas.RowMajorSpan[float32](v.value.Span(), rows, columns, columns), blas.RowMajorSpan[float32](v.gradient.Span(), rows, columns, columns)
}

func (n *network) dense(in variable, outputs int) variable {
	inputs := in.value.Len() / batchSize
	out, bias := n.variable(tensor.Dense(f32, batchSize, outputs)), n.weight(tensor.Dense(f32, 1, outputs), 0, 0)
	w, dw := matrices(n.weight(tensor.Dense(f32, inputs, outputs), 0, 1/float64(inputs)))
	x, dx := matrices(in)
	y, dy := matrices(out)

	// Y starts as the bias, repeated; so the bias's gradient is the sum of DY's rows.
	repeat := must(n, dnn.NewElementwise, dnn.ElementwiseDesc{Op: dnn.CopyTensor, A: bias.value.Layout, C: out.value.Layout})
	args := dnn.ElementwiseArgs{A: bias.value, C: out.value, DA: bias.gradient, DC: out.gradient}
	forward := func() error { return cmp.Or(repeat.Forward(n.h, args), blas.Gemm(n.h, 1, x, w, 1, y)) }
	backward := func() error {
		return cmp.Or(repeat.Backward(n.h, args), blas.Gemm(n.h, 1, x.T(), dy, 0, dw), blas.Gemm(n.h, 1, dy, w.T(), 0, dx))
	}
	n.layers = append(n.layers, layer{forward, forward, backward})
	return out
}

func (n *network) logSoftmax(x variable) variable {
	y := n.variable(x.value.Layout)
	plan := must(n, dnn.NewSoftmax, dnn.SoftmaxDesc{X: x.value.Layout, Y: y.value.Layout, Axis: 1, Log: true})
	args := dnn.SoftmaxArgs{X: x.value, Y: y.value, DX: x.gradient, DY: y.gradient}
	forward := bind(n, plan.Forward, args)
	n.layers = append(n.layers, layer{forward, forward, bind(n, plan.Backward, args)})
	return y
}
