package dnn

import (
	"github.com/shale-go/shale/dnn/internal/formula"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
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
	// RMS takes the mean to be 0, so that x is divided by its root mean square.
	RMS bool
	// Scale and Bias are optional, and are broadcast to Y's shape.
	Scale, Bias tensor.Layout
	// Mean and InvStdDev, which is 1/√(variance + Epsilon), are optional outputs.
	// They have Y's shape, but size 1 from Axis on. Backward reads them, or
	// takes the statistics again if they are not set.
	Mean, InvStdDev tensor.Layout
	// Prologue reads X's element as expr.Result(0), and Epilogue the scaled and
	// shifted result. Each numbers its own inputs from 0.
	Prologue, Epilogue problem.Epilogue
}

// LayerNormArgs is the memory for one run of a [LayerNorm].
type LayerNormArgs struct {
	X, Y, DX, DY tensor.Tensor
	// These are set where the description sets them.
	Scale, Bias, Mean, InvStdDev, DScale, DBias tensor.Tensor
	// Prologue and Epilogue have one argument for each of their inputs.
	Prologue, Epilogue []tensile.Arg
}

func (a *LayerNormArgs) bind() bindings {
	return bindings{prologue: a.Prologue, epilogue: a.Epilogue, tensors: tensorFields{
		{"X", &a.X}, {"Y", &a.Y}, {"Scale", &a.Scale}, {"Bias", &a.Bias}, {"Mean", &a.Mean}, {"InvStdDev", &a.InvStdDev},
		{"DX", &a.DX}, {"DY", &a.DY}, {"DScale", &a.DScale}, {"DBias", &a.DBias},
	}}
}

// A LayerNorm is a planned layer or RMS normalisation.
type LayerNorm struct{ routines }

// NewLayerNorm plans a layer or RMS normalisation.
func NewLayerNorm(dev *hipgo.Device, d LayerNormDesc, opts ...tensile.Option) (*LayerNorm, error) {
	p := &LayerNorm{}
	return planned(p, p.plan(dev, opts, "layernorm", &d))
}

// Forward computes Y, and any statistics, from X, Scale and Bias. Y may be X itself.
func (p *LayerNorm) Forward(h *tensile.Handle, args LayerNormArgs) error {
	return p.forward.run(h, args.bind())
}

// Backward computes DX, DScale and DBias from X, DY, Scale and any statistics. DX may be X or DY itself.
func (p *LayerNorm) Backward(h *tensile.Handle, args LayerNormArgs) error {
	return p.backward.run(h, args.bind())
}

func (l *LayerNormDesc) normalisation(d *draft) *normalisation {
	axes := formula.Axes(d.axis(l.Axis, l.Y), l.Y.Rank())
	return &normalisation{shape: l.Y.Shape(), axes: axes, epsilon: l.Epsilon, uncentred: l.RMS, scale: d.input("Scale", l.Scale)}
}

func (l *LayerNormDesc) forward(d *draft) {
	n := l.normalisation(d)
	source, y := d.source(l.X, l.Prologue, n.shape), d.output("Y", l.Y, "X")
	n.bias, n.mean, n.invStdDev = d.input("Bias", l.Bias), d.output("Mean", l.Mean), d.output("InvStdDev", l.InvStdDev)
	for _, statistic := range []*formula.Ref{&n.mean, &n.invStdDev} {
		if statistic.IsSet() {
			d.shaped(statistic.Name, statistic.Layout, formula.Collapsed(n.shape, n.axes))
		}
	}
	n.checkEpsilon(d)
	n.byRows(d, source, y, d.epilogue(l.Epilogue))
}

func (l *LayerNormDesc) backward(d *draft) {
	d.unfused(l.Prologue, l.Epilogue)
	n := l.normalisation(d)
	n.mean, n.invStdDev = d.input("Mean", l.Mean), d.input("InvStdDev", l.InvStdDev)
	x, dy, dx := d.input("X", l.X), d.input("DY", l.Y), d.output("DX", l.X, "X", "DY")
	n.gradientByRows(d, x, dy, dx, d.output("DScale", l.Scale), d.output("DBias", l.Bias))
}

func (l *LayerNormDesc) line(backward bool) line {
	flags := newLine("layernorm", l.Y.DType()).image(l.Y).with("-o", (l.Axis+l.Y.Rank())%l.Y.Rank(), "-e", l.Epsilon)
	return flags.with("-m", isSet(&l.Scale), "--rms", l.RMS).direction(backward)
}
