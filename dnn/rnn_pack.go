package dnn

import (
	"errors"

	"github.com/shale-go/shale/dnn/internal/rnn"
	"github.com/shale-go/shale/tensile"
)

// A PackedRNN is each layer's W and R, on a device, in the form that its kernels read best.
type PackedRNN struct{ layers []rnn.Panels }

// PackRNN copies the W and R of each layer to h's device. They may lie there or in
// host memory, and are not needed afterwards. Of d it reads only Cell, Direction
// and ResetFirst, so the result serves every batch and number of steps.
func PackRNN(h *tensile.Handle, d RNNDesc, weights []RNNWeights) (*PackedRNN, error) {
	d.Layers = nil
	for _, w := range weights {
		d.Layers = append(d.Layers, RNNLayer{W: w.W.Layout, R: w.R.Layout})
	}
	first := layerOf(weights, 0).W
	if err := d.checkWeights(first.DType().Compute(), first.Dim(-1)); err != nil {
		return nil, named("packing an rnn", err)
	}
	p := &PackedRNN{}
	for i, w := range weights {
		panels, err := d.layer(h.Device(), i, nil).Pack(h, w.W, w.R)
		if err != nil {
			return nil, named("packing an rnn", errors.Join(err, p.Close()))
		}
		p.layers = append(p.layers, panels)
	}
	return p, nil
}

// Close frees the memory, after the work in flight. Closing it again, or closing nil, does nothing.
func (p *PackedRNN) Close() (err error) {
	if p == nil {
		return nil
	}
	for _, panels := range p.layers {
		err = errors.Join(err, panels.Close())
	}
	return err
}
