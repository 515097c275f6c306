package dnn

import (
	"fmt"
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// FusionDesc describes a chain of primitives that runs as one, and keeps what they
// hand to each other out of memory:
//
//	Y = Activation(BatchNorm(Conv(X) + ConvBias) + Residual)
//
// Each link is optional, but there is a Conv or a BatchNorm. A chain that cannot be
// fused fails with [ErrNotFusable], and says why.
type FusionDesc struct {
	_    growable
	X, Y tensor.Layout
	// The X and Y of Conv and of BatchNorm are ignored.
	Conv *ConvDesc
	// ConvBias is [K], one for each of Y's channels.
	ConvBias  tensor.Layout
	BatchNorm *BatchNormDesc
	// Residual has Y's shape.
	Residual   tensor.Layout
	Activation Nonlinearity
}

// FusionArgs is the memory for one run of a [Fusion].
type FusionArgs struct {
	_            growable
	X, Y, DX, DY tensor.Tensor
	// These are set where the description sets them.
	W, ConvBias, Residual, DResidual tensor.Tensor
	PackedW                          *PackedFilter
	// BatchNorm's X, Y, DX and DY are ignored.
	BatchNorm BatchNormArgs

	factor, shift tensor.Tensor // workspace, for a folded batchnorm
}

func (a *FusionArgs) bind() bindings {
	n := &a.BatchNorm
	return bindings{tensors: tensorFields{
		{"X", &a.X}, {"Y", &a.Y}, {"DX", &a.DX}, {"DY", &a.DY},
		{"ConvBias", &a.ConvBias}, {"Residual", &a.Residual}, {"DResidual", &a.DResidual},
		{"Scale", &n.Scale}, {"Bias", &n.Bias}, {"DScale", &n.DScale}, {"DBias", &n.DBias}, {"Mean", &n.Mean}, {"InvStdDev", &n.InvStdDev},
		{"RunningMean", &n.RunningMean}, {"RunningVariance", &n.RunningVariance}, {"the factor", &a.factor}, {"the shift", &a.shift},
	}}
}

// A Fusion is a planned chain of primitives.
type Fusion struct {
	routines
	conv *fusedConv // nil if the chain has none
}

// NewFusion plans a chain of primitives.
func NewFusion(dev *hipgo.Device, d FusionDesc, opts ...tensile.Option) (*Fusion, error) {
	if err := d.check(); err != nil {
		return nil, named("fusion", err)
	}
	p := &Fusion{}
	if d.Conv == nil {
		norm := &batchNorm{*d.BatchNorm, tail{d.Residual, d.Activation}}
		norm.X, norm.Y = d.X, d.Y
		return planned(p, p.plan(dev, opts, "fusion", norm))
	}
	p.conv = newFusedConv(d)
	if err := p.plan(dev, opts, "fusion", p.conv); err != nil {
		return nil, err
	}
	return planned(p, named("fusion", p.conv.plan(dev, opts)))
}

func (d *FusionDesc) check() error {
	refuse := func(why string) error { return fmt.Errorf("%w: %s", ErrNotFusable, why) }
	switch {
	case d.Activation.Op > PReLU:
		return blame("Activation", ErrInvalid, "%d is no ActivationOp", d.Activation.Op)
	case isSet(&d.Residual) && d.Residual.Err() == nil && !slices.Equal(d.Residual.Shape(), d.Y.Shape()):
		return blame("Residual", tensor.ErrShape, "it is %v, and Y is %v", d.Residual, d.Y)
	case d.Conv == nil && d.BatchNorm == nil:
		return refuse("there is neither a Conv nor a BatchNorm to fuse the rest into")
	case d.Conv == nil && isSet(&d.ConvBias):
		return refuse("there is a ConvBias, and no Conv")
	case d.Activation.Op == PReLU:
		return refuse("a chain has no tensor for PReLU's slopes")
	case d.Conv != nil && d.Conv.Epilogue.Value != expr.Expr{}:
		return refuse("the Conv has an epilogue of its own, and the chain needs that place")
	case d.Conv != nil && d.Conv.Direction != ConvForward:
		return refuse("the Conv does not run forward")
	case d.Conv != nil && d.BatchNorm != nil && d.BatchNorm.Training:
		return refuse("a BatchNorm in training needs all of the Conv's output before it can give its first result")
	}
	return nil
}

// Forward computes Y. Y may be Residual itself, or X if there is no Conv.
func (p *Fusion) Forward(h *tensile.Handle, args FusionArgs) error {
	if p.conv == nil {
		return p.forward.run(h, args.bind())
	}
	return p.conv.run(h, &p.forward, &args)
}

// Backward computes what [BatchNorm.Backward] does, and DResidual, for a chain without a
// Conv. It also reads Bias and Residual, to find the activation's input again. If the activation
// takes an exponential, it may use workspace of X's size.
func (p *Fusion) Backward(h *tensile.Handle, args FusionArgs) error {
	return p.backward.run(h, args.bind())
}
