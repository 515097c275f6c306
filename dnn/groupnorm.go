package dnn

import (
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// GroupNormDesc describes a normalisation whose statistics are taken, in each
// image, over each group of channels:
//
//	Y = epilogue((X − mean) / √(variance + Epsilon) · Scale + Bias)
type GroupNormDesc struct {
	// X and Y are [N, C, spatial…], with any strides, and up to 5 spatial axes.
	X, Y tensor.Layout
	// Groups divides C. 0 means C, which is instance normalisation.
	Groups  int
	Epsilon float64
	// Scale and Bias are optional, and are [C].
	Scale, Bias tensor.Layout
	// Mean and InvStdDev are optional outputs, as in a [LayerNormDesc]. They are [N, Groups].
	Mean, InvStdDev tensor.Layout
	// Epilogue's inputs are broadcast to Y's shape.
	Epilogue problem.Epilogue
}

// GroupNormArgs is the memory for one run of a [GroupNorm].
type GroupNormArgs struct {
	X, Y, DX, DY tensor.Tensor
	// These are set where the description sets them.
	Scale, Bias, Mean, InvStdDev, DScale, DBias tensor.Tensor
	// Epilogue has one argument for each of the epilogue's inputs.
	Epilogue []tensile.Arg
}

func (a *GroupNormArgs) bind() bindings {
	return bindings{epilogue: a.Epilogue, tensors: tensorFields{
		{"X", &a.X}, {"Y", &a.Y}, {"Scale", &a.Scale}, {"Bias", &a.Bias}, {"Mean", &a.Mean}, {"InvStdDev", &a.InvStdDev},
		{"DX", &a.DX}, {"DY", &a.DY}, {"DScale", &a.DScale}, {"DBias", &a.DBias},
	}}
}

// A GroupNorm is a planned group or instance normalisation.
type GroupNorm struct{ routines }

// NewGroupNorm plans a group or instance normalisation.
func NewGroupNorm(dev *hipgo.Device, d GroupNormDesc, opts ...tensile.Option) (*GroupNorm, error) {
	p := &GroupNorm{}
	return planned(p, p.plan(dev, opts, "groupnorm", &d))
}

// Forward computes Y, and any statistics, from X, Scale and Bias. Y may be X itself.
func (p *GroupNorm) Forward(h *tensile.Handle, args GroupNormArgs) error {
	return p.forward.run(h, args.bind())
}

// Backward computes DX, DScale and DBias from X, DY, Scale and any statistics. DX may be X or DY itself.
func (p *GroupNorm) Backward(h *tensile.Handle, args GroupNormArgs) error {
	return p.backward.run(h, args.bind())
}

func (g *GroupNormDesc) line(backward bool) line {
	l := newLine("groupnorm", g.X.DType()).image(g.X)
	return l.with("-g", g.groups(), "-e", g.Epsilon, "-m", isSet(&g.Scale)).direction(backward)
}
