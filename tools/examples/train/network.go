package main

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

const (
	f32         = tensor.Float32
	mostWeights = 1 << 15

	momentum, weightDecay = 0.9, 5e-4
	// A target gives this much to all the labels, so that the network never grows too sure.
	smoothing = 0.1
)

// A variable is a tensor, and the gradient of the loss by it.
type variable struct{ value, gradient tensor.Tensor }

// A layer is the calls that it makes in training, in inference, and backward.
type layer struct{ train, infer, backward func() error }

// A network is a chain of layers. It keeps its first error.
type network struct {
	dev    *hipgo.Device
	h      *tensile.Handle
	random *rand.Rand

	layers            []layer
	images, logChance variable
	// All weights lie in one vector, so that two calls update them.
	weights         variable
	velocity        tensor.Tensor
	used            int
	gather, descend *dnn.Elementwise

	buffers []*hipgo.Buffer
	err     error
}

func newNetwork(dev *hipgo.Device, random *rand.Rand) *network {
	n := &network{dev: dev, random: random}
	if n.h, n.err = tensile.NewHandle(dev); n.err != nil {
		return n
	}
	all := tensor.Dense(f32, mostWeights)
	n.weights, n.velocity = n.variable(all), n.zeros(all)
	n.gather = must(n, dnn.NewElementwise, dnn.ElementwiseDesc{Op: dnn.AddTensors, A: all, B: all, C: all})
	n.descend = must(n, dnn.NewElementwise, dnn.ElementwiseDesc{Op: dnn.CopyTensor, A: all, C: all})

	n.images = n.variable(dnn.ChannelsLast(f32, batchSize, 1, side, side))
	x := n.normalise(n.convolve(n.images, 16))
	x = n.pool(n.normalise(n.convolve(x, 32)))
	x = n.pool(n.normalise(n.convolve(x, 64)))
	n.logChance = n.logSoftmax(n.dense(n.dropout(x, 0.2), classes))
	return n
}

func (n *network) close() {
	n.h.Close()
	for _, buffer := range n.buffers {
		buffer.Close()
	}
}

// do makes calls until one fails.
func (n *network) do(calls ...func() error) {
	for _, call := range calls {
		if n.err == nil {
			n.err = call()
		}
	}
}

// must plans a primitive. If that fails the network is never run, so the plan may be nil.
func must[Desc, Plan any](n *network, newPlan func(*hipgo.Device, Desc, ...tensile.Option) (*Plan, error), d Desc) *Plan {
	plan, err := newPlan(n.dev, d)
	n.err = cmp.Or(n.err, err)
	return plan
}

func (n *network) zeros(l tensor.Layout) tensor.Tensor {
	buffer, err := n.dev.Alloc(l.Extent())
	if n.err = cmp.Or(n.err, err); n.err != nil {
		return tensor.Tensor{Layout: l}
	}
	n.buffers, n.err = append(n.buffers, buffer), n.h.Stream().Fill(buffer.Span(), 0)
	return tensor.View(buffer.Span(), l)
}

func (n *network) variable(l tensor.Layout) variable { return variable{n.zeros(l), n.zeros(l)} }

func (n *network) copy(to, from hipgo.Span) {
	n.do(func() error { return n.h.Stream().Copy(to, from) })
}

// weight takes the next part of the weights, and fills it with normal values.
func (n *network) weight(l tensor.Layout, mean, deviation float64) variable {
	part := func(all tensor.Tensor) tensor.Tensor { return tensor.View(all.Slice(0, n.used, l.Len(), 1).Span(), l) }
	w, values := variable{part(n.weights.value), part(n.weights.gradient)}, make([]float32, l.Len())
	for i := range values {
		values[i] = float32(mean + deviation*n.random.NormFloat64())
	}
	n.used += l.Len()
	n.copy(w.value.Span(), hipgo.SpanOf(values))
	return w
}

// forward returns the logarithm of each label's chance, for each digit of a batch.
func (n *network) forward(batch []digit, training bool) [][classes]float32 {
	images, logChances := make([][side * side]float32, batchSize), make([][classes]float32, batchSize)
	for i := range batch {
		images[i] = batch[i].ink
	}
	n.copy(n.images.value.Span(), hipgo.SpanOf(images))
	for _, l := range n.layers {
		if training {
			n.do(l.train)
		} else {
			n.do(l.infer)
		}
	}
	n.copy(hipgo.SpanOf(logChances), n.logChance.value.Span())
	return logChances[:len(batch)]
}

// read returns the likeliest label of each digit.
func (n *network) read(batch []digit) (labels []int) {
	for _, row := range n.forward(batch, false) {
		labels = append(labels, slices.Index(row[:], slices.Max(row[:])))
	}
	return labels
}

// learn takes one step of gradient descent with momentum, and returns the batch's cross-entropy.
func (n *network) learn(batch []digit, rate float64) (loss float64) {
	gradient := make([][classes]float32, batchSize)
	for i, row := range n.forward(batch, true) {
		for label := range row {
			gradient[i][label] = -smoothing / classes / batchSize
		}
		gradient[i][batch[i].label] -= (1 - smoothing) / batchSize
		loss -= float64(row[batch[i].label]) / batchSize
	}
	n.copy(n.logChance.gradient.Span(), hipgo.SpanOf(gradient))
	for _, l := range slices.Backward(n.layers) {
		n.do(l.backward)
	}
	w, v := n.weights, n.velocity
	n.do(
		bind(n, n.gather.Forward, dnn.ElementwiseArgs{A: w.gradient, B: w.value, C: v, Factors: &dnn.ElementwiseFactors{A: 1, B: weightDecay, C: momentum}}),
		bind(n, n.descend.Forward, dnn.ElementwiseArgs{A: v, C: w.value, Factors: &dnn.ElementwiseFactors{A: -rate, C: 1}}))
	return loss
}
