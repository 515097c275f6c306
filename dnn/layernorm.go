package dnn

import (
	"fmt"
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// LayerNormDesc describes, with x = prologue(X),
//
//	Y = epilogue((x − mean) / √(variance + Epsilon) · Scale + Bias)
//
// The variance is the mean square of x − mean, so a large mean does not cancel it.
type LayerNormDesc struct {
	// X and Y have one shape, and any strides. With a prologue, X is broadcast to Y's shape.
	X, Y tensor.Layout
	// Axis is the first of the axes that the statistics are taken over; they run to
	// the last. It counts from the end if it is negative.
	Axis    int
	Epsilon float64
	// Scale and Bias are optional, and are broadcast to Y's shape.
	Scale, Bias tensor.Layout
	// Mean and InvStdDev, which is 1/√(variance + Epsilon), are optional outputs.
	// They have Y's shape, but size 1 from Axis on.
	Mean, InvStdDev tensor.Layout
	// Prologue reads X's element as expr.Result(0), and Epilogue the scaled and
	// shifted result. Each numbers its own inputs from 0.
	Prologue, Epilogue problem.Epilogue
}

// LayerNormArgs is the memory for one run of a [LayerNorm].
type LayerNormArgs struct {
	X, Y tensor.Tensor
	// These are set where the description sets them.
	Scale, Bias, Mean, InvStdDev tensor.Tensor
	// Prologue and Epilogue have one argument for each of their inputs.
	Prologue, Epilogue []tensile.Arg
}

// A LayerNorm is a planned layer normalisation.
type LayerNorm struct {
	x, y, scale, bias, mean, invStdDev tensor.Layout

	prologue, epilogue int // how many inputs each has
	length, epsilon    tensile.Arg
	kernel             *tensile.Kernel
}

// NewLayerNorm plans a layer normalisation.
func NewLayerNorm(dev *hipgo.Device, d LayerNormDesc, opts ...tensile.Option) (*LayerNorm, error) {
	axis, err := resolveAxis(d.Axis, d.Y)
	if err != nil {
		return nil, named("layernorm", err)
	}
	if !(d.Epsilon >= 0) {
		return nil, fmt.Errorf("layernorm: Epsilon: %w: it is %v, and must be 0 or more", ErrParameter, d.Epsilon)
	}
	n := &LayerNorm{
		x: d.X, y: d.Y, scale: d.Scale, bias: d.Bias, mean: d.Mean, invStdDev: d.InvStdDev,
		prologue: len(d.Prologue.Inputs), epilogue: len(d.Epilogue.Inputs),
	}
	r := newRows(d.Y.Shape(), axis, d.Y.Rank()-axis)
	x := r.source(d.X, d.Prologue)
	t := x.Type()
	var length, epsilon expr.Expr
	length, n.length = r.scalar(t, r.length())
	epsilon, n.epsilon = r.scalar(t, d.Epsilon)

	mean := expr.Div(r.reduce(problem.Sum, x), length)
	centred := expr.Sub(x, mean)
	variance := expr.Div(r.reduce(problem.Sum, expr.Mul(centred, centred)), length)
	invStdDev := expr.Div(expr.Float(t, 1), expr.Sqrt(expr.Add(variance, epsilon)))
	y := expr.Mul(centred, invStdDev)
	if isSet(&d.Scale) {
		y = expr.Mul(y, expr.Cast(r.read("Scale", d.Scale), t))
	}
	if isSet(&d.Bias) {
		y = expr.Add(y, expr.Cast(r.read("Bias", d.Bias), t))
	}
	r.write("Y", d.Y, r.fuse("Epilogue", d.Epilogue, y))
	r.save("Mean", d.Mean, mean)
	r.save("InvStdDev", d.InvStdDev, invStdDev)
	if n.kernel, err = r.plan(dev, opts); err != nil {
		return nil, named("layernorm", err)
	}
	return n, nil
}

// save writes a statistic of each row, if l is set. The row's axes are the last ones.
func (r *rows) save(name string, l tensor.Layout, value expr.Expr) {
	if !isSet(&l) {
		return
	}
	shape := slices.Concat(r.shape[:len(r.shape)-r.Axes], slices.Repeat([]int{1}, r.Axes))
	if l.Err() == nil && !slices.Equal(l.Shape(), shape) {
		r.fail(name, fmt.Errorf("%w: it is %v, and must have shape %v", tensor.ErrShape, l, shape))
	}
	r.write(name, l, value)
}

// Forward computes Y, and any statistics, on h's stream. Y may be X itself.
func (n *LayerNorm) Forward(h *tensile.Handle, args LayerNormArgs) error {
	var c call
	c.tensor("Y", &args.Y, &n.y)
	c.optional("Mean", &args.Mean, &n.mean)
	c.optional("InvStdDev", &args.InvStdDev, &n.invStdDev)
	c.tensor("X", &args.X, &n.x)
	c.apartOrSame("X", &args.X, &args.Y)
	c.apart("Scale", &args.Scale, &args.Y)
	c.apart("Bias", &args.Bias, &args.Y)
	c.apart("Mean", &args.Mean, &args.Y)
	c.apart("InvStdDev", &args.InvStdDev, &args.Y)
	c.fused("Prologue", args.Prologue, n.prologue)
	c.add(n.length, n.epsilon)
	c.optional("Scale", &args.Scale, &n.scale)
	c.optional("Bias", &args.Bias, &n.bias)
	c.fused("Epilogue", args.Epilogue, n.epilogue)
	return c.run(h, "layernorm", n.kernel)
}
