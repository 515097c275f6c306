package main

import (
	"slices"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/tensile/tensor"
)

// A workload is one call, with the bytes of its large tensors, each counted once.
type workload struct {
	name  string
	run   func() error
	bytes int
	// reread is what must be read twice, since a first pass over all of it comes before any result.
	reread int
}

// A suite collects workloads over tensors of one layout.
type suite struct {
	*rig
	suffix       string
	l            tensor.Layout
	x, y, dy, dx tensor.Tensor
	list         []workload
}

func (r *rig) suite(suffix string, l tensor.Layout) *suite {
	return &suite{rig: r, suffix: suffix, l: l, x: r.view(firstInput, l), dy: r.view(secondInput, l), y: r.view(firstOutput, l), dx: r.view(secondOutput, l)}
}

// add takes sizes in units of the suite's tensors.
func (s *suite) add(name string, run func() error, tensors, reread float64) {
	size := float64(s.l.Extent())
	s.list = append(s.list, workload{name + s.suffix, run, int(tensors * size), int(reread * size)})
}

type layoutFunc = func(tensor.DType, ...int) tensor.Layout

// images returns a layout of ResNet-50's first stage, with as many images as fit.
func (r *rig) images(lay layoutFunc, channels int) tensor.Layout {
	return lay(r.dtype, max(r.bytes/(channels*56*56*r.dtype.Size()), 1), channels, 56, 56)
}

func (r *rig) workloads() []workload {
	rows := r.suite("", tensor.Dense(r.dtype, r.bytes/r.dtype.Size()/1024, 1024))
	rows.pointwise()
	rows.alongRows()
	last, first := r.suite(", NHWC", r.images(dnn.ChannelsLast, 64)), r.suite(", NCHW", r.images(tensor.Dense, 64))
	last.onImages(dnn.ChannelsLast)
	first.onImages(tensor.Dense)
	toLast, _ := calls(r, dnn.NewElementwise, dnn.ElementwiseDesc{A: first.l, C: last.l}, dnn.ElementwiseArgs{A: first.x, C: last.y})
	first.add("transform to NHWC", toLast, 2, 0)
	return slices.Concat(rows.list, last.list, first.list)
}

func (s *suite) pointwise() {
	for _, op := range []dnn.ActivationOp{dnn.ReLU, dnn.Tanh, dnn.SiLU, dnn.GELU} {
		forward, backward := calls(s.rig, dnn.NewActivation,
			dnn.ActivationDesc{X: s.l, Y: s.l, Function: dnn.Nonlinearity{Op: op}}, dnn.ActivationArgs{X: s.x, Y: s.y, DY: s.dy, DX: s.dx})
		s.add(op.String(), forward, 2, 0)
		s.add(op.String()+" backward", backward, 3, 0)
	}
	dropout, _ := calls(s.rig, dnn.NewDropout, dnn.DropoutDesc{X: s.l, Y: s.l, Rate: 0.1}, dnn.DropoutArgs{X: s.x, Y: s.y})
	s.add("dropout", dropout, 2, 0)
	add, _ := calls(s.rig, dnn.NewElementwise, dnn.ElementwiseDesc{Op: dnn.AddTensors, A: s.l, B: s.l, C: s.l}, dnn.ElementwiseArgs{A: s.x, B: s.dy, C: s.y})
	s.add("add", add, 3, 0)
	half := s.view(firstOutput, tensor.Dense(tensor.BFloat16, s.l.Shape()...))
	cast, _ := calls(s.rig, dnn.NewElementwise, dnn.ElementwiseDesc{A: s.l, C: half.Layout}, dnn.ElementwiseArgs{A: s.x, C: half})
	s.add("cast to bfloat16", cast, 1+2/float64(s.dtype.Size()), 0)
}

// parameter returns a small tensor of positive float32 values.
func (r *rig) parameter(shape ...int) tensor.Tensor {
	return r.noise(tensor.Dense(tensor.Float32, shape...), 0.5, 1.5)
}

func (s *suite) alongRows() {
	forward, backward := calls(s.rig, dnn.NewSoftmax, dnn.SoftmaxDesc{X: s.l, Y: s.l, Axis: 1}, dnn.SoftmaxArgs{X: s.x, Y: s.y, DY: s.dy, DX: s.dx})
	s.add("softmax", forward, 2, 0)
	s.add("softmax backward", backward, 3, 0)

	rows, length := s.l.Dim(0), s.l.Dim(1)
	a := dnn.LayerNormArgs{
		X: s.x, Y: s.y, DY: s.dy, DX: s.dx, Mean: s.parameter(rows, 1), InvStdDev: s.parameter(rows, 1),
		Scale: s.parameter(length), Bias: s.parameter(length), DScale: s.parameter(length), DBias: s.parameter(length),
	}
	d := dnn.LayerNormDesc{X: s.l, Y: s.l, Axis: 1, Epsilon: 1e-5, Scale: a.Scale.Layout, Bias: a.Bias.Layout, Mean: a.Mean.Layout, InvStdDev: a.Mean.Layout}
	forward, backward = calls(s.rig, dnn.NewLayerNorm, d, a)
	s.add("layernorm", forward, 2, 0)
	s.add("layernorm backward", backward, 3, 0)
	d.RMS = true
	forward, _ = calls(s.rig, dnn.NewLayerNorm, d, a)
	s.add("RMS norm", forward, 2, 0)

	s.reduce("sum of rows", dnn.ReduceSum, rows, 1)
	s.reduce("sum of columns", dnn.ReduceSum, 1, length)
	s.reduce("2-norm of all", dnn.ReduceNorm2, 1, 1)
	s.reduce("max of rows, with indices", dnn.ReduceMax, rows, 1)
}

func (s *suite) reduce(name string, op dnn.ReductionOp, shape ...int) {
	a := dnn.ReductionArgs{X: s.x, Y: s.parameter(shape...)}
	if op == dnn.ReduceMax {
		a.Indices = s.view(spare, tensor.Dense(tensor.Int32, shape...))
	}
	forward, _ := calls(s.rig, dnn.NewReduction, dnn.ReductionDesc{X: s.l, Y: a.Y.Layout, Op: op, Indices: a.Indices.Layout}, a)
	s.add(name, forward, 1, 0)
}

// batchNorm returns a batchnorm of the suite's images.
func (s *suite) batchNorm(training bool) (dnn.BatchNormDesc, dnn.BatchNormArgs) {
	each := func() tensor.Tensor { return s.parameter(s.l.Dim(1)) }
	a := dnn.BatchNormArgs{X: s.x, Y: s.y, DY: s.dy, DX: s.dx, Scale: each(), Bias: each(), DScale: each(), DBias: each(), RunningMean: each(), RunningVariance: each()}
	l := a.Scale.Layout
	d := dnn.BatchNormDesc{X: s.l, Y: s.l, Training: training, Epsilon: 1e-5, Momentum: 0.1, Scale: l, Bias: l, RunningMean: l, RunningVariance: l}
	if training {
		d.Mean, d.InvStdDev, a.Mean, a.InvStdDev = l, l, each(), each()
	}
	return d, a
}

func (s *suite) onImages(lay layoutFunc) {
	d, a := s.batchNorm(false)
	forward, _ := calls(s.rig, dnn.NewBatchNorm, d, a)
	s.add("batchnorm inference", forward, 2, 0)
	d, a = s.batchNorm(true)
	forward, backward := calls(s.rig, dnn.NewBatchNorm, d, a)
	s.add("batchnorm training", forward, 2, 1)
	s.add("batchnorm backward", backward, 3, 2)

	const groups = 32
	g := dnn.GroupNormArgs{X: s.x, Y: s.y, DY: s.dy, DX: s.dx, Scale: a.Scale, Bias: a.Bias, DScale: a.DScale, DBias: a.DBias}
	g.Mean, g.InvStdDev = s.parameter(s.l.Dim(0), groups), s.parameter(s.l.Dim(0), groups)
	forward, backward = calls(s.rig, dnn.NewGroupNorm, dnn.GroupNormDesc{
		X: s.l, Y: s.l, Groups: groups, Epsilon: 1e-5, Scale: d.Scale, Bias: d.Bias, Mean: g.Mean.Layout, InvStdDev: g.Mean.Layout,
	}, g)
	s.add("groupnorm", forward, 2, 0)
	s.add("groupnorm backward", backward, 3, 0)

	s.localResponse(lay)
	s.pooling(lay)
}

func (s *suite) localResponse(lay layoutFunc) {
	d, a := dnn.LRNDesc{X: s.l, Y: s.l, Size: 5, Alpha: 1e-4, Beta: 0.75, K: 2}, dnn.LRNArgs{X: s.x, Y: s.y, DY: s.dy, DX: s.dx}
	forward, backward := calls(s.rig, dnn.NewLRN, d, a)
	s.add("LRN", forward, 2, 0)
	s.add("LRN backward", backward, 3, 0)
	d.Saved = lay(tensor.Float32, s.l.Shape()...)
	a.Saved = s.view(spare, d.Saved)
	forward, backward = calls(s.rig, dnn.NewLRN, d, a)
	saved := 4 / float64(s.dtype.Size())
	s.add("LRN, saving", forward, 2+saved, 0)
	s.add("LRN backward, from what was saved", backward, 3+saved, 0)
}

func (s *suite) pooling(lay layoutFunc) {
	pool := func(d dnn.PoolDesc, side int) (forward, backward func() error) {
		d.X, d.Y = s.l, lay(s.dtype, s.l.Dim(0), s.l.Dim(1), side, side)
		a := dnn.PoolArgs{X: s.x, Y: s.view(firstOutput, d.Y), DY: s.view(secondInput, d.Y), DX: s.dx, Indices: s.view(spare, d.Indices)}
		return calls(s.rig, dnn.NewPool, d, a)
	}
	d := dnn.PoolDesc{Size: []int{3, 3}, Stride: []int{2, 2}, Pad: []int{1, 1}}
	forward, _ := pool(d, 28)
	s.add("max pool 3×3/2", forward, 1.25, 0)
	d.Indices = lay(tensor.Int32, s.l.Dim(0), s.l.Dim(1), 28, 28)
	forward, indexed := pool(d, 28)
	withIndices := 1.25 + 1/float64(s.dtype.Size())
	s.add("max pool 3×3/2, with indices", forward, withIndices, 0)
	s.add("max pool 3×3/2 backward", indexed, withIndices, 0)
	forward, backward := pool(dnn.PoolDesc{Op: dnn.AveragePool, Size: []int{2, 2}, Stride: []int{2, 2}}, 28)
	s.add("average pool 2×2/2", forward, 1.25, 0)
	s.add("average pool 2×2/2 backward", backward, 1.25, 0)
	forward, _ = pool(dnn.PoolDesc{Op: dnn.AveragePool, Global: true}, 1)
	s.add("global average pool", forward, 1, 0)
}
