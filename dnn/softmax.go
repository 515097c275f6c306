package dnn

import (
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
	X, Y tensor.Tensor
	// Prologue and Epilogue have one argument for each of their inputs.
	Prologue, Epilogue []tensile.Arg
}

// A Softmax is a planned softmax or log-softmax.
type Softmax struct {
	x, y               tensor.Layout
	axis               int
	log                bool
	prologue, epilogue int // how many inputs each has
	kernel             *tensile.Kernel
}

// NewSoftmax plans a softmax.
func NewSoftmax(dev *hipgo.Device, d SoftmaxDesc, opts ...tensile.Option) (*Softmax, error) {
	axis, err := resolveAxis(d.Axis, d.Y)
	if err != nil {
		return nil, named("softmax", err)
	}
	r := newRows(d.Y.Shape(), axis, 1)
	x := r.source(d.X, d.Prologue)
	shifted := expr.Sub(x, r.reduce(problem.Max, x))
	power := expr.Exp(shifted)
	sum := r.reduce(problem.Sum, power)
	var y expr.Expr
	if d.Log {
		y = expr.Sub(shifted, expr.Log(sum))
	} else {
		y = expr.Mul(power, expr.Div(expr.Float(x.Type(), 1), sum))
	}
	r.write("Y", d.Y, r.fuse("Epilogue", d.Epilogue, y))
	kernel, err := r.plan(dev, opts)
	if err != nil {
		return nil, named("softmax", err)
	}
	return &Softmax{x: d.X, y: d.Y, axis: axis, log: d.Log, prologue: len(d.Prologue.Inputs), epilogue: len(d.Epilogue.Inputs), kernel: kernel}, nil
}

// Forward computes Y on h's stream. Y may be X itself.
func (s *Softmax) Forward(h *tensile.Handle, args SoftmaxArgs) error {
	var c call
	c.tensor("Y", &args.Y, &s.y)
	c.tensor("X", &args.X, &s.x)
	c.apartOrSame("X", &args.X, &args.Y)
	c.fused("Prologue", args.Prologue, s.prologue)
	c.fused("Epilogue", args.Epilogue, s.epilogue)
	work := func() error { return s.kernel.Run(h, c.args[:c.count]...) }
	return c.perform(h, "softmax", s.line, work, reads("X", &args.X), writes("Y", &args.Y))
}

func (s *Softmax) line() line {
	outer, inner := around(s.y, s.axis)
	algorithm := 1
	if s.log {
		algorithm = 2
	}
	return newLine("softmax", s.x.DType()).with("-n", outer, "-c", s.y.Dim(s.axis), "-H", inner, "-W", 1, "-a", algorithm, "-m", 1)
}
