package dnn

import (
	"github.com/shale-go/shale/dnn/internal/formula"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// ActivationDesc describes a function that is applied to each element: Y = Function(X).
type ActivationDesc struct {
	_ growable
	// X and Y have one shape, and any strides.
	X, Y     tensor.Layout
	Function Nonlinearity
	// Slope is for [PReLU] alone. It is broadcast to X's shape: a slope for each
	// channel of a 2-D image is [C, 1, 1].
	Slope tensor.Layout
}

// ActivationArgs is the memory for one run of an [Activation].
type ActivationArgs struct {
	_                           growable
	X, Y, Slope, DX, DY, DSlope tensor.Tensor
}

func (a *ActivationArgs) bind() bindings {
	return bindings{tensors: tensorFields{{"X", &a.X}, {"Y", &a.Y}, {"Slope", &a.Slope}, {"DX", &a.DX}, {"DY", &a.DY}, {"DSlope", &a.DSlope}}}
}

// An Activation is a planned activation function.
type Activation struct{ routines }

// NewActivation plans an activation function.
func NewActivation(dev *hipgo.Device, d ActivationDesc, opts ...tensile.Option) (*Activation, error) {
	p := &Activation{}
	return planned(p, p.plan(dev, opts, "activation", &d))
}

// Forward computes Y from X and any Slope. Y may be X itself.
func (p *Activation) Forward(h *tensile.Handle, args ActivationArgs) error {
	return p.forward.run(h, args.bind())
}

// Backward computes DX, and DSlope for a PReLU, from X, DY and any Slope. DX may be X or DY itself.
func (p *Activation) Backward(h *tensile.Handle, args ActivationArgs) error {
	return p.backward.run(h, args.bind())
}

func (a *ActivationDesc) at(s *formula.Step, x expr.Expr, slope formula.Ref) (y, derivative expr.Expr) {
	if a.Function.Op == PReLU {
		return leaky(x, s.ReadAs(x.Type(), slope))
	}
	return a.Function.within(s, x)
}

func (a *ActivationDesc) forward(d *draft) {
	d.alike(a.X, a.Y)
	if a.Function.Op > PReLU {
		d.refuse("Function", ErrInvalid, "%d is no ActivationOp", a.Function.Op)
	}
	if isSet(&a.Slope) != (a.Function.Op == PReLU) {
		d.refuse("Slope", ErrInvalid, "set it for PReLU, and for nothing else")
	}
	x, slope, y := d.input("X", a.X), d.input("Slope", a.Slope), d.output("Y", a.Y, "X")
	d.Map(a.X.Shape(), func(s *formula.Step) {
		value, _ := a.at(s, s.Read(x), slope)
		s.Write(y, value)
	})
}

func (a *ActivationDesc) backward(d *draft) {
	t := a.X.DType().Compute()
	x, slope, dy := d.input("X", a.X), d.input("Slope", a.Slope), d.input("DY", a.Y)
	d.sumInto(d.output("DSlope", a.Slope), a.X.Shape(), func(s *formula.Step) expr.Expr {
		return expr.Mul(expr.Min(s.Read(x), expr.Float(t, 0)), s.ReadAs(t, dy))
	})
	dx := d.output("DX", a.X, "X", "DY")
	d.Map(a.X.Shape(), func(s *formula.Step) {
		_, derivative := a.at(s, s.Read(x), slope)
		s.Write(dx, expr.Mul(s.ReadAs(t, dy), derivative))
	})
}

func (a *ActivationDesc) line(backward bool) line {
	return a.Function.flags(newLine("activ", a.X.DType()).image(a.X), "-m", "--").direction(backward)
}
