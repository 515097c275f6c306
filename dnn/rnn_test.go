package dnn

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// An rnnCase is a network, less its tensors.
type rnnCase struct {
	RNNDesc
	steps, batch, inputs, hidden, layers int
	bare                                 bool // it has none of the optional inputs
	ragged, peepholes, scattered         bool
	functions                            []func(float64) float64
}

// An rnnTrial is a case's tensors, on a device and in the oracle.
type rnnTrial struct {
	bench
	plainRNN
	args      RNNArgs
	y, hn, cn array
	scattered bool
}

// deal returns random numbers up to reach, in both forms.
func (r *rnnTrial) deal(reach float64, shape ...int) (array, *grid) {
	l, g := tensor.Dense(f32, shape...), newGrid(shape...)
	if r.scattered && l.Len() > 0 {
		l = r.bench.scattered(shape...)
	}
	a := array{tensor.Tensor{Layout: l}, make([]float32, l.Extent()/f32.Size())}
	for index := range indices(shape) {
		x := float32(reach * (2*r.Float64() - 1))
		a.memory[a.offset(index)], g.data[g.place(index)] = x, float64(x)
	}
	return r.upload(l, a.memory), g
}

func (r *rnnTrial) fill(t *tensor.Tensor, g **grid, reach float64, shape ...int) {
	a, numbers := r.deal(reach, shape...)
	*t, *g = a.Tensor, numbers
}

func newRNNTrial(b bench, c rnnCase) *rnnTrial {
	r := &rnnTrial{bench: b, plainRNN: plainRNN{RNNDesc: c.RNNDesc, functions: c.functions}, scattered: c.scattered}
	a, directions, inputs := &r.args, c.directions(), c.inputs
	rows, reach := c.hidden*map[RNNCell]int{RNNTanh: 1, RNNReLU: 1, LSTM: 4, GRU: 3}[c.Cell], 1/math.Sqrt(float64(c.hidden))
	if r.functions == nil {
		standard := map[RNNCell][]func(float64) float64{
			RNNTanh: {math.Tanh}, RNNReLU: {func(x float64) float64 { return max(x, 0) }},
			LSTM: {logistic64, math.Tanh, math.Tanh}, GRU: {logistic64, math.Tanh},
		}
		r.functions = slices.Repeat(standard[c.Cell], directions)
	}
	a.Weights, r.weights = make([]RNNWeights, c.layers), make([]plainLayer, c.layers)
	for i := range c.layers {
		w, plain := &a.Weights[i], &r.weights[i]
		r.fill(&w.W, &plain.w, reach, directions, rows, inputs)
		r.fill(&w.R, &plain.r, reach, directions, rows, c.hidden)
		if !c.bare {
			r.fill(&w.BiasW, &plain.biasW, 1, directions, rows)
			r.fill(&w.BiasR, &plain.biasR, 1, directions, rows)
		}
		if c.peepholes {
			r.fill(&w.Peepholes, &plain.peepholes, 1, directions, 3*c.hidden)
		}
		r.Layers, inputs = append(r.Layers, w.Layer()), directions*c.hidden
	}
	state := []int{c.layers * directions, c.batch, c.hidden}
	r.y, _ = r.deal(1, c.steps, c.batch, directions, c.hidden)
	r.hn, _ = r.deal(1, state...)
	if !c.bare {
		r.fill(&a.H0, &r.h0, 1, state...)
	}
	if !c.bare && c.Cell == LSTM {
		r.fill(&a.C0, &r.c0, 1, state...)
		r.cn, _ = r.deal(1, state...)
	}
	r.dealInput(c)
	a.Y, a.HN, a.CN = r.y.Tensor, r.hn.Tensor, r.cn.Tensor
	r.X, r.Y, r.Lengths, r.H0, r.C0, r.HN, r.CN = a.X.Layout, a.Y.Layout, a.Lengths.Layout, a.H0.Layout, a.C0.Layout, a.HN.Layout, a.CN.Layout
	return r
}

// dealInput pads X with NaN, which must reach nothing.
func (r *rnnTrial) dealInput(c rnnCase) {
	if r.lengths = slices.Repeat([]int{c.steps}, c.batch); c.ragged {
		lengths := make([]int32, c.batch)
		for i := range lengths {
			r.lengths[i] = (c.steps + i*(c.steps-1)) % (c.steps + 1)
			lengths[i] = int32(r.lengths[i])
		}
		r.args.Lengths = tensor.View(hiptest.Upload(r, r.dev, lengths), tensor.Dense(tensor.Int32, c.batch))
	}
	var x array
	x, r.x = r.deal(1, c.steps, c.batch, c.inputs)
	for index := range indices(x.Shape()) {
		if index[0] >= r.lengths[index[1]] {
			x.memory[x.offset(index)] = float32(math.NaN())
		}
	}
	r.args.X = r.upload(x.Layout, x.memory).Tensor
}

func (r *rnnTrial) checkForward(plan *RNN) {
	r.run(func() error { return plan.Forward(r.h, r.args) })
	y, hn, cn := r.forward()
	r.expect("Y", r.y, 1e-5, func(at []int) float64 { return y.at(at) })
	r.expect("HN", r.hn, 1e-5, func(at []int) float64 { return hn.at(at) })
	if isSet(&r.CN) {
		r.expect("CN", r.cn, 1e-5, func(at []int) float64 { return cn.at(at) })
	}
}

func smallRNN(cell RNNCell, direction RNNDirection, change func(*rnnCase)) rnnCase {
	c := rnnCase{RNNDesc: RNNDesc{Cell: cell, Direction: direction}, steps: 4, batch: 3, inputs: 5, hidden: 7, layers: 1}
	change(&c)
	return c
}

// eachRNN runs the cases on each device. Under -short a GPU, for which each compiles many kernels, takes one.
func eachRNN(t *testing.T, cases map[string]rnnCase, onGPU map[int]string, test func(*rnnTrial)) {
	eachDevice(t, func(b bench) {
		for name, c := range cases {
			if target := b.dev.Target(); target.IsGPU() && testing.Short() && onGPU[target.WarpSize] != name {
				continue
			}
			b.Run(name, func(t *testing.T) { test(newRNNTrial(bench{t, rand.New(rand.NewPCG(1, 2)), b.dev, b.h}, c)) })
		}
	})
}

func TestRNN(t *testing.T) {
	x, sin := expr.Result(0, f32), math.Sin
	cases := map[string]rnnCase{
		"tanh":      smallRNN(RNNTanh, FirstToLast, func(c *rnnCase) { c.layers, c.bare = 3, true }),
		"relu":      smallRNN(RNNReLU, LastToFirst, func(c *rnnCase) { c.ragged, c.scattered = true, true }),
		"lstm":      smallRNN(LSTM, Bidirectional, func(c *rnnCase) { c.layers, c.ragged, c.scattered = 2, true, true }),
		"gru":       smallRNN(GRU, Bidirectional, func(c *rnnCase) { c.layers, c.ragged, c.hidden = 2, true, 19 }),
		"one step":  smallRNN(GRU, Bidirectional, func(c *rnnCase) { c.steps, c.batch, c.inputs, c.hidden = 1, 1, 1, 1 }),
		"no steps":  smallRNN(LSTM, Bidirectional, func(c *rnnCase) { c.steps, c.layers, c.ragged = 0, 2, true }),
		"no batch":  smallRNN(LSTM, Bidirectional, func(c *rnnCase) { c.batch, c.ragged = 0, true }),
		"peepholes": smallRNN(LSTM, Bidirectional, func(c *rnnCase) { c.peepholes, c.Clip, c.Packed = true, 0.75, true }),
		"coupled":   smallRNN(LSTM, LastToFirst, func(c *rnnCase) { c.CoupleGates, c.bare = true, true }),
		"reset first": smallRNN(GRU, Bidirectional, func(c *rnnCase) {
			c.ResetFirst, c.Packed, c.ragged = true, true, true
		}),
		"own activations": smallRNN(GRU, Bidirectional, func(c *rnnCase) {
			c.ResetFirst, c.Activations = true, []expr.Expr{expr.Sin(x), expr.Tanh(x), expr.Sigmoid(x), expr.Sin(x)}
			c.functions = []func(float64) float64{sin, math.Tanh, logistic64, sin}
		}),
		"beyond the cache": smallRNN(LSTM, Bidirectional, func(c *rnnCase) { c.hidden, c.steps, c.Packed, c.ragged = 260, 3, true, true }),
	}
	eachRNN(t, cases, map[int]string{32: "reset first"}, func(r *rnnTrial) {
		if r.Packed {
			packed, err := PackRNN(r.h, RNNDesc{Cell: r.Cell, Direction: r.Direction, ResetFirst: r.ResetFirst}, r.args.Weights)
			check(r, err)
			defer packed.Close()
			r.args.Packed, r.args.Weights[0].W, r.args.Weights[0].R = packed, tensor.Tensor{}, tensor.Tensor{}
		}
		plan, err := NewRNN(r.dev, r.RNNDesc)
		check(r, err)
		r.checkForward(plan)
	})
}

func TestRNNGradients(t *testing.T) {
	cases := map[string]rnnCase{
		"tanh":              smallRNN(RNNTanh, LastToFirst, func(c *rnnCase) { c.bare = true }),
		"relu":              smallRNN(RNNReLU, Bidirectional, func(c *rnnCase) { c.layers, c.ragged = 2, true }),
		"lstm":              smallRNN(LSTM, Bidirectional, func(c *rnnCase) { c.ragged = true }),
		"lstm with dropout": smallRNN(LSTM, Bidirectional, func(c *rnnCase) { c.layers, c.Dropout, c.scattered = 3, 0.25, true }),
		"gru":               smallRNN(GRU, Bidirectional, func(c *rnnCase) { c.layers, c.ragged, c.scattered = 2, true, true }),
		"one step":          smallRNN(GRU, FirstToLast, func(c *rnnCase) { c.steps, c.batch, c.hidden = 1, 1, 1 }),
		"no steps":          smallRNN(LSTM, Bidirectional, func(c *rnnCase) { c.steps = 0 }),
		"beyond the cache":  smallRNN(RNNTanh, Bidirectional, func(c *rnnCase) { c.hidden, c.steps, c.batch = 520, 2, 1 }),
	}
	eachRNN(t, cases, map[int]string{64: "lstm"}, func(r *rnnTrial) {
		r.Training, r.args.Seed, r.args.Offset = true, 7, 100
		plan, err := NewRNN(r.dev, r.RNNDesc)
		check(r, err)
		r.args.Reserve = hiptest.Guarded(r, r.dev, plan.Reserve())
		r.findMasks()
		r.checkForward(plan)
		r.checkGradients(plan)
	})
}

// findMasks asks a Dropout for the masks that the network should use.
func (r *rnnTrial) findMasks() {
	l := r.between()
	for i := 0; i < len(r.Layers)-1 && r.Dropout > 0; i++ {
		kept := &grid{l.Shape(), slices.Repeat([]float64{1}, l.Len())}
		x := tensor.From(kept.data, l.Shape()...)
		plan, err := NewDropout(nil, DropoutDesc{X: x.Layout, Y: x.Layout, Rate: r.Dropout})
		check(r, err)
		check(r, plan.Forward(nil, DropoutArgs{X: x, Y: x, Seed: r.args.Seed, Offset: r.args.Offset + uint64(i*l.Len())}))
		r.kept = append(r.kept, kept)
	}
}

// checkGradients compares some elements of each gradient with the oracle's finite differences.
func (r *rnnTrial) checkGradients(plan *RNN) {
	a := &r.args
	like := func(t tensor.Tensor) (gradient array) {
		if isSet(&t.Layout) {
			gradient = r.random(t.Layout)
		}
		return gradient
	}
	given := []array{like(a.Y), like(a.HN), like(a.CN)}
	a.DY, a.DHN, a.DCN, a.DWeights = given[0].Tensor, given[1].Tensor, given[2].Tensor, make([]RNNWeights, len(a.Weights))
	type pair struct {
		gradient *tensor.Tensor
		of       tensor.Tensor
		numbers  *grid
	}
	pairs := []pair{{&a.DX, a.X, r.x}, {&a.DH0, a.H0, r.h0}, {&a.DC0, a.C0, r.c0}}
	for i, w := range a.Weights {
		dw, plain := &a.DWeights[i], r.weights[i]
		pairs = append(pairs, pair{&dw.W, w.W, plain.w}, pair{&dw.R, w.R, plain.r}, pair{&dw.BiasW, w.BiasW, plain.biasW}, pair{&dw.BiasR, w.BiasR, plain.biasR})
	}
	for _, p := range pairs {
		*p.gradient = like(p.of).Tensor
	}
	r.run(func() error { return plan.BackwardData(r.h, *a) })
	r.run(func() error { return plan.BackwardWeights(r.h, *a) })

	loss := func() (sum float64) {
		y, hn, cn := r.forward()
		for i, out := range []*grid{y, hn, cn} {
			for index := range indices(out.shape) {
				if given[i].memory != nil {
					sum += given[i].at(index) * out.at(index)
				}
			}
		}
		return sum
	}
	for i, p := range pairs {
		if p.numbers == nil {
			continue
		}
		got := array{*p.gradient, hiptest.Download[float32](r, r.h.Stream(), p.gradient.Span())}
		for range min(len(p.numbers.data), 10) {
			index := make([]int, len(p.numbers.shape))
			for axis := range index {
				index[axis] = r.IntN(p.numbers.shape[axis])
			}
			want := centralDifference(loss, &p.numbers.data[p.numbers.place(index)])
			if !(math.Abs(got.at(index)-want) <= 2e-5*max(math.Abs(want), 1)) {
				r.Fatalf("gradient %d is %v at %v, want %v", i, got.at(index), index, want)
			}
		}
	}
}

func centralDifference(f func() float64, x *float64) float64 {
	const step = 1e-6
	defer func(old float64) { *x = old }(*x)
	*x += step
	above := f()
	*x -= 2 * step
	return (above - f()) / (2 * step)
}
