package dnn

import (
	"github.com/shale-go/shale/dnn/internal/rnn"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// run takes a pass through the layers. A layer has read all its input before it
// writes any output, so one buffer serves between them all.
func (r *RNN) run(h *tensile.Handle, pass rnnPass, args *RNNArgs) error {
	scope := h.Enter()
	defer scope.Exit()
	span, err := scope.Workspace(min(len(r.layers)-1, 1) * r.between.Extent())
	for n := 0; n < len(r.layers) && err == nil; n++ {
		i := n
		if pass == rnnBackwardData {
			i = len(r.layers) - 1 - n
		}
		var m rnn.Memory
		if err = r.bind(&m, i, args, span); err == nil {
			err = r.layers[i].programs[pass].Run(scope.Handle(), &m)
		}
		if err != nil || r.dropout == nil || n == len(r.layers)-1 {
			continue
		}
		x := tensor.View(span, r.between)
		drop := DropoutArgs{X: x, Y: x, DX: x, DY: x, Seed: args.Seed, Offset: args.Offset + uint64(i*x.Len())}
		switch pass {
		case rnnForward:
			err = r.dropout.Forward(scope.Handle(), drop)
		case rnnBackwardData:
			drop.Offset -= uint64(x.Len()) // it follows the layer below
			err = r.dropout.Backward(scope.Handle(), drop)
		}
	}
	return err
}

// bind gives layer i its memory.
func (r *RNN) bind(m *rnn.Memory, i int, a *RNNArgs, between hipgo.Span) (err error) {
	set := func(slot rnn.Slot, value, gradient *tensor.Tensor) {
		m.Spans[slot], m.Spans[slot.Gradient()] = value.Span(), gradient.Span()
	}
	set(rnn.X, &a.X, &a.DX)
	set(rnn.Y, &a.Y, &a.DY)
	set(rnn.H0, &a.H0, &a.DH0)
	set(rnn.C0, &a.C0, &a.DC0)
	set(rnn.HN, &a.HN, &a.DHN)
	set(rnn.CN, &a.CN, &a.DCN)
	if i > 0 {
		m.Spans[rnn.X], m.Spans[rnn.X.Gradient()] = between, between
	}
	if i < len(r.layers)-1 {
		m.Spans[rnn.Y], m.Spans[rnn.Y.Gradient()] = between, between
	}
	w, dw := layerOf(a.Weights, i), layerOf(a.DWeights, i)
	set(rnn.W, &w.W, &dw.W)
	set(rnn.R, &w.R, &dw.R)
	set(rnn.BiasW, &w.BiasW, &dw.BiasW)
	set(rnn.BiasR, &w.BiasR, &dw.BiasR)
	m.Spans[rnn.Peepholes], m.Spans[rnn.Lengths] = w.Peepholes.Span(), a.Lengths.Span()
	if r.desc.Packed {
		m.Panels = a.Packed.layers[i]
	}
	m.Spans[rnn.Reserve], err = a.Reserve.Slice(r.layers[i].start, r.layers[i].length)
	return err
}

var noWeights RNNWeights

// layerOf allows for a list that the pass does not need.
func layerOf(weights []RNNWeights, i int) *RNNWeights {
	if i < len(weights) {
		return &weights[i]
	}
	return &noWeights
}
