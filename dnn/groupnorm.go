package dnn

import (
	"cmp"
	"slices"

	"github.com/shale-go/shale/dnn/internal/formula"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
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

func (g *GroupNormDesc) groups() int { return cmp.Or(g.Groups, g.X.Dim(1), 1) }

// normalisation views the images as [N, Groups, C/Groups, spatial…].
func (g *GroupNormDesc) normalisation(d *draft, mean, invStdDev formula.Ref) *normalisation {
	shape := slices.Concat([]int{g.X.Dim(0), g.groups(), g.X.Dim(1) / g.groups()}, g.X.Shape()[2:])
	n := &normalisation{shape: shape, axes: formula.Axes(2, len(shape)), epsilon: g.Epsilon}
	n.scale = g.perChannel(d, d.input("Scale", g.Scale))
	n.mean = d.viewed(mean, formula.Collapsed(shape, n.axes)...)
	n.invStdDev = d.viewed(invStdDev, formula.Collapsed(shape, n.axes)...)
	return n
}

func (g *GroupNormDesc) perChannel(d *draft, r formula.Ref) formula.Ref {
	return d.viewed(r, g.X.Dim(1)).Reshape(append([]int{g.groups(), g.X.Dim(1) / g.groups()}, ones(g.X.Rank()-2)...)...)
}

func (g *GroupNormDesc) forward(d *draft) {
	d.alike(g.X, g.Y)
	if g.X.Rank() < 2 || g.X.Rank() >= tensor.MaxRank {
		d.refuse("X", tensor.ErrShape, "it is %v, and must have 2 to %d axes", g.X, tensor.MaxRank-1)
	}
	if g.Groups < 0 || g.X.Dim(1)%g.groups() != 0 {
		d.refuse("Groups", ErrParameter, "%d must be positive and divide the %d channels of X", g.Groups, g.X.Dim(1))
	}
	if d.Failed() {
		return
	}
	x, y := d.input("X", g.X), d.output("Y", g.Y, "X")
	n := g.normalisation(d, d.output("Mean", g.Mean), d.output("InvStdDev", g.InvStdDev))
	n.bias = g.perChannel(d, d.input("Bias", g.Bias))
	epilogue := d.epilogue(g.Epilogue)
	for i, in := range epilogue.Inputs {
		epilogue.Inputs[i].Layout = in.Layout.Broadcast(g.Y.Shape()...).Reshape(n.shape...)
	}
	source := func(s *formula.Step) expr.Expr { return s.Read(x.Reshape(n.shape...)) }
	n.forward(d, source, y.Reshape(n.shape...), epilogue)
}

func (g *GroupNormDesc) backward(d *draft) {
	d.unfused(g.Epilogue)
	n := g.normalisation(d, d.input("Mean", g.Mean), d.input("InvStdDev", g.InvStdDev))
	x, dy, dx := d.input("X", g.X), d.input("DY", g.Y), d.output("DX", g.X, "X", "DY")
	dScale, dBias := g.perChannel(d, d.output("DScale", g.Scale)), g.perChannel(d, d.output("DBias", g.Bias))
	n.backward(d, x.Reshape(n.shape...), dy.Reshape(n.shape...), dx.Reshape(n.shape...), dScale, dBias)
}

func (g *GroupNormDesc) line(backward bool) line {
	l := newLine("groupnorm", g.X.DType()).image(g.X)
	return l.with("-g", g.groups(), "-e", g.Epsilon, "-m", isSet(&g.Scale)).direction(backward)
}
