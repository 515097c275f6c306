package dnn

import (
	"github.com/shale-go/shale/dnn/internal/formula"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// SoftmaxDesc describes, with x = prologue(X) and a sum along one axis,
//
//	Y = epilogue(exp(x) / Σ exp(x))
//
// Large values do not overflow. A row that is all −Inf gives NaN.
type SoftmaxDesc struct {
	// X and Y have one shape, and any strides. With a prologue, X is broadcast to Y's shape.
	X, Y tensor.Layout
	// Axis counts from the end if it is negative.
	Axis int
	// Log asks for the logarithm of the softmax.
	Log bool
	// Prologue reads X's element as expr.Result(0), and Epilogue the softmax. Each
	// numbers its own inputs from 0.
	Prologue, Epilogue problem.Epilogue
}

// SoftmaxArgs is the memory for one run of a [Softmax].
type SoftmaxArgs struct {
	X, Y, DX, DY tensor.Tensor
	// Prologue and Epilogue have one argument for each of their inputs.
	Prologue, Epilogue []tensile.Arg
}

func (a *SoftmaxArgs) bind() bindings {
	return bindings{tensors: tensorFields{{"X", &a.X}, {"Y", &a.Y}, {"DX", &a.DX}, {"DY", &a.DY}}, prologue: a.Prologue, epilogue: a.Epilogue}
}

// A Softmax is a planned softmax or log-softmax.
type Softmax struct{ routines }

// NewSoftmax plans a softmax.
func NewSoftmax(dev *hipgo.Device, d SoftmaxDesc, opts ...tensile.Option) (*Softmax, error) {
	p := &Softmax{}
	return planned(p, p.plan(dev, opts, "softmax", &d))
}

// Forward computes Y from X. Y may be X itself.
func (p *Softmax) Forward(h *tensile.Handle, args SoftmaxArgs) error {
	return p.forward.run(h, args.bind())
}

// Backward computes DX from Y and DY. DX may be either itself.
func (p *Softmax) Backward(h *tensile.Handle, args SoftmaxArgs) error {
	return p.backward.run(h, args.bind())
}

func (m *SoftmaxDesc) forward(d *draft) {
	axis, shape := d.axis(m.Axis, m.Y), m.Y.Shape()
	source, y, epilogue := d.source(m.X, m.Prologue, shape), d.output("Y", m.Y, "X"), d.epilogue(m.Epilogue)
	d.Reduce(shape, []int{axis}, func(s *formula.Step) {
		x := source(s)
		shifted := expr.Sub(x, s.Combine(problem.Max, x))
		power := expr.Exp(shifted)
		sum := s.Sum(power)
		if m.Log {
			s.Write(y, s.Apply(epilogue, expr.Sub(shifted, expr.Log(sum))))
		} else {
			s.Write(y, s.Apply(epilogue, expr.Mul(power, reciprocal(sum))))
		}
	})
}

func (m *SoftmaxDesc) backward(d *draft) {
	d.unfused(m.Prologue, m.Epilogue)
	t := d.alike(m.X, m.Y)
	inY, inDY, dx := d.input("Y", m.Y), d.input("DY", m.Y), d.output("DX", m.X, "Y", "DY")
	d.Reduce(m.Y.Shape(), []int{d.axis(m.Axis, m.Y)}, func(s *formula.Step) {
		y, dy := s.ReadAs(t, inY), s.ReadAs(t, inDY)
		if m.Log {
			s.Write(dx, expr.Sub(dy, expr.Mul(expr.Exp(y), s.Sum(dy))))
		} else {
			s.Write(dx, expr.Mul(y, expr.Sub(dy, s.Sum(expr.Mul(dy, y)))))
		}
	})
}

func (m *SoftmaxDesc) line(backward bool) line {
	axis := (m.Axis + m.Y.Rank()) % m.Y.Rank()
	outer, inner := around(m.Y, axis)
	algorithm := 1
	if m.Log {
		algorithm = 2
	}
	l := newLine("softmax", m.Y.DType()).with("-n", outer, "-c", m.Y.Dim(axis), "-H", inner, "-W", 1)
	return l.with("-a", algorithm, "-m", 1).direction(backward)
}
