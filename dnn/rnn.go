package dnn

import (
	"fmt"
	"slices"

	"github.com/shale-go/shale/dnn/internal/rnn"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// RNNArgs is the memory for one run of an [RNN]. An optional tensor is set where
// the description sets it. HN and CN may be H0 and C0 themselves, and likewise their gradients.
type RNNArgs struct {
	X, Y, H0, C0, HN, CN, Lengths tensor.Tensor
	// Weights has one element for each layer. With Packed, their W and R are not used.
	Weights []RNNWeights
	Packed  *PackedRNN

	// Reserve is [RNN.Reserve] bytes on the device. When training, it carries data from
	// Forward to BackwardData, and from that to BackwardWeights.
	Reserve hipgo.Span
	// Seed and Offset choose the masks of Dropout, as in [DropoutArgs].
	Seed, Offset uint64
	// A gradient has the layout of its tensor.
	DX, DY, DH0, DC0, DHN, DCN tensor.Tensor
	DWeights                   []RNNWeights
}

// An RNN is a planned recurrent network.
type RNN struct {
	desc    RNNDesc
	layers  []rnnLayer
	reserve int
	between tensor.Layout
	dropout *Dropout // nil if there is none
}

type rnnLayer struct {
	programs [len(rnnPasses)]rnn.Program
	// Where its part of the reserve is.
	start, length int
}

type rnnPass uint8

const (
	rnnForward rnnPass = iota
	rnnBackwardData
	rnnBackwardWeights
)

var rnnPasses = [...]string{"rnn", "rnn backward data", "rnn backward weights"}

// NewRNN plans a recurrent network.
func NewRNN(dev *hipgo.Device, d RNNDesc, opts ...tensile.Option) (*RNN, error) {
	if err := d.check(); err != nil {
		return nil, named("rnn", err)
	}
	d.Layers = slices.Clone(d.Layers)
	r := &RNN{desc: d, layers: make([]rnnLayer, len(d.Layers)), between: d.between()}
	for i := range r.layers {
		if err := r.layers[i].plan(d.layer(dev, i, opts)); err != nil {
			return nil, fmt.Errorf("rnn: layer %d: %w", i, err)
		}
		r.layers[i].start = r.reserve
		r.reserve += r.layers[i].length
	}
	if d.Training && d.Dropout > 0 && len(d.Layers) > 1 {
		var err error
		if r.dropout, err = NewDropout(dev, DropoutDesc{X: r.between, Y: r.between, Rate: d.Dropout}, opts...); err != nil {
			return nil, named("rnn", err)
		}
	}
	return r, nil
}

func (l *rnnLayer) plan(layer *rnn.Layer) (err error) {
	if l.programs[rnnForward], l.length, err = layer.Forward(); err != nil || !layer.Training {
		return err
	}
	if l.programs[rnnBackwardData], err = layer.BackwardData(); err != nil {
		return err
	}
	l.programs[rnnBackwardWeights], err = layer.BackwardWeights()
	return err
}

// Reserve returns how many bytes the arguments' Reserve must have. It is 0 unless the plan is for training.
func (r *RNN) Reserve() int { return r.reserve }

// Forward computes Y, HN and CN. A length that is out of range is an
// [ErrIndex], which on a GPU the handle's Sync reports.
func (r *RNN) Forward(h *tensile.Handle, args RNNArgs) error {
	var c call
	d := &r.desc
	c.tensor("X", &args.X, &d.X)
	c.optional("Y", &args.Y, &d.Y)
	c.optional("H0", &args.H0, &d.H0)
	c.optional("C0", &args.C0, &d.C0)
	c.optional("HN", &args.HN, &d.HN)
	c.optional("CN", &args.CN, &d.CN)
	c.optional("Lengths", &args.Lengths, &d.Lengths)
	r.checkWeights(&c, "Weights", args.Weights)
	if d.Packed != (args.Packed != nil) || d.Packed && len(args.Packed.layers) != len(r.layers) {
		c.fail("Packed", ErrInvalid, "it must be set just if the description's is, and have as many layers")
	}
	return r.perform(&c, h, rnnForward, &args,
		reads("X", &args.X), reads("H0", &args.H0), reads("C0", &args.C0),
		writes("Y", &args.Y), writes("HN", &args.HN), writes("CN", &args.CN))
}

// BackwardData computes DX, DH0 and DC0 from DY, DHN and DCN. It needs the Weights,
// Reserve, Seed and Offset that Forward had.
func (r *RNN) BackwardData(h *tensile.Handle, args RNNArgs) error {
	var c call
	d := &r.desc
	c.tensor("DX", &args.DX, &d.X)
	c.optional("DY", &args.DY, &d.Y)
	c.optional("DH0", &args.DH0, &d.H0)
	c.optional("DC0", &args.DC0, &d.C0)
	c.optional("DHN", &args.DHN, &d.HN)
	c.optional("DCN", &args.DCN, &d.CN)
	r.checkWeights(&c, "Weights", args.Weights)
	return r.perform(&c, h, rnnBackwardData, &args,
		reads("DY", &args.DY), reads("DHN", &args.DHN), reads("DCN", &args.DCN),
		writes("DX", &args.DX), writes("DH0", &args.DH0), writes("DC0", &args.DC0))
}

// BackwardWeights computes DWeights from the Reserve that BackwardData has left.
func (r *RNN) BackwardWeights(h *tensile.Handle, args RNNArgs) error {
	var c call
	r.checkWeights(&c, "DWeights", args.DWeights)
	name := rnnPasses[rnnBackwardWeights]
	if c.err != nil {
		return named(name, c.err)
	}
	first := &args.DWeights[0]
	c.disjoint("DWeights' R", &first.R, "DWeights' W", &first.W)
	if err := r.perform(&c, h, rnnBackwardWeights, &args); err != nil || !checkingNumerics.Load() {
		return err
	}
	for i := range args.DWeights { // too many to be operands of one call
		w := &args.DWeights[i]
		gradients := []operand{writes("W", &w.W), writes("R", &w.R), writes("BiasW", &w.BiasW), writes("BiasR", &w.BiasR)}
		if err := workChecked(h, name, func() error { return nil }, gradients); err != nil {
			return fmt.Errorf("%s: DWeights[%d]: %w", name, i, err)
		}
	}
	return nil
}

func (r *RNN) checkWeights(c *call, name string, weights []RNNWeights) {
	if len(weights) != len(r.layers) {
		c.fail(name, ErrInvalid, "the plan has %d layers, and got %d", len(r.layers), len(weights))
	}
	for i := 0; i < len(weights) && c.err == nil; i++ {
		w, l := &weights[i], &r.desc.Layers[i]
		if !r.desc.Packed {
			c.tensor("W", &w.W, &l.W)
			c.tensor("R", &w.R, &l.R)
		}
		c.optional("BiasW", &w.BiasW, &l.BiasW)
		c.optional("BiasR", &w.BiasR, &l.BiasR)
		if c.optional("Peepholes", &w.Peepholes, &l.Peepholes); c.err != nil {
			c.err = fmt.Errorf("%s[%d]: %w", name, i, c.err)
		}
	}
}

func (r *RNN) perform(c *call, h *tensile.Handle, pass rnnPass, args *RNNArgs, operands ...operand) error {
	switch {
	case pass != rnnForward && !r.desc.Training:
		c.err = blame("Training", ErrInvalid, "the plan is for inference")
	case args.Reserve.Len() < r.reserve:
		c.fail("Reserve", ErrInvalid, "it needs %d bytes, and has %d", r.reserve, args.Reserve.Len())
	}
	for i, out := range operands {
		for _, other := range operands[:i] {
			if out.written && (other.written || !isSame(out.tensor, other.tensor)) {
				c.disjoint(out.name, out.tensor, other.name, other.tensor)
			}
		}
	}
	replay := func() line { return r.desc.line(pass) }
	return c.perform(h, rnnPasses[pass], replay, func() error { return r.run(h, pass, args) }, operands...)
}
