package dnn

import (
	"cmp"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// CTCDesc describes connectionist temporal classification. A sequence's loss is
// −log of the probability, under softmax(X), of the paths that give its labels once
// repeats and then blanks are dropped. Every tensor may have any strides.
//
// If a sequence is too short for its labels, its loss is +Inf and its gradient 0.
type CTCDesc struct {
	_ growable
	// X is [steps, batch, classes]: logits, or log-probabilities, which softmax leaves alone.
	X tensor.Layout
	// Labels is [batch, longest]. Lengths, which counts each sequence's steps, and
	// LabelLengths are [batch]. All are int32 or int64. Whatever lies past a length is ignored.
	Labels, Lengths, LabelLengths tensor.Layout
	// Blank is the class that stands for no label.
	Blank int
	// Loss is [batch].
	Loss tensor.Layout
	// DX is optional: the gradient of the sum of the losses, with X's shape. It and
	// Loss are floats of X's compute type.
	DX tensor.Layout
}

// CTCArgs is the memory for one run of a [CTC].
type CTCArgs struct {
	_                                          growable
	X, Labels, Lengths, LabelLengths, Loss, DX tensor.Tensor
}

// A CTC is a planned CTC loss.
type CTC struct {
	desc                 CTCDesc
	active, normalisers  tensor.Layout
	mark, softmax, align *tensile.Kernel
}

// NewCTC plans a CTC loss.
func NewCTC(dev *hipgo.Device, d CTCDesc, opts ...tensile.Option) (*CTC, error) {
	if err := d.check(); err != nil {
		return nil, named("ctc", err)
	}
	steps, batch := d.X.Dim(0), d.X.Dim(1)
	p := &CTC{desc: d, active: tensor.Dense(tensor.Bool, steps, batch), normalisers: tensor.Dense(d.X.DType().Compute(), steps, batch)}
	step, length := expr.Arg(0, d.Lengths.DType()), expr.Arg(1, d.Lengths.DType())
	var errs [3]error
	p.mark, errs[0] = tensile.Plan(dev, problem.Map{
		Outputs: []problem.Output{{Layout: p.active, Value: expr.Less(step, length)}},
		Inputs:  []problem.Input{{Layout: tensor.Dense(d.Lengths.DType(), steps, 1), Source: problem.Position}, {Layout: d.Lengths}},
	}, opts...)
	p.softmax, errs[1] = tensile.Plan(dev, p.softmaxProblem(), opts...)
	p.align, errs[2] = tensile.Plan(dev, problem.CTC{
		Loss: d.Loss, Gradient: d.DX, Logits: d.X, Normalizers: p.normalisers,
		Labels: d.Labels, Lengths: d.Lengths, LabelLengths: d.LabelLengths, Blank: d.Blank,
	}, opts...)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, named("ctc", err)
	}
	return p, nil
}

// softmaxProblem finds each step's normaliser, and starts DX as the probabilities.
func (p *CTC) softmaxProblem() problem.Reduce {
	d, t := &p.desc, p.normalisers.DType()
	x, peak, total := expr.Arg(0, t), expr.Result(0, t), expr.Result(1, t)
	power, perStep := expr.Exp(expr.Sub(x, peak)), []int{d.X.Dim(0), d.X.Dim(1), 1}
	r := problem.Reduce{
		Shape: d.X.Shape(), Axes: 1,
		Passes:  []problem.Pass{{Op: problem.Max, Value: x}, {Op: problem.Sum, Value: power}},
		Outputs: []problem.Output{{Layout: p.normalisers.Reshape(perStep...), Value: expr.Add(peak, expr.Log(total))}},
		Inputs:  []problem.Input{{Layout: d.X}, {Layout: p.active.Reshape(perStep...)}},
	}
	if isSet(&d.DX) {
		probability := expr.Mul(power, expr.Div(expr.Float(t, 1), total))
		r.Outputs = append(r.Outputs, problem.Output{Layout: d.DX, Value: expr.Select(expr.Arg(1, tensor.Bool), probability, expr.Float(t, 0))})
	}
	return r
}

// Forward computes Loss, and DX if the plan has it. A length or label that is out
// of range, or is Blank, is an [ErrIndex], which on a GPU the handle's Sync reports.
func (p *CTC) Forward(h *tensile.Handle, args CTCArgs) error {
	var c call
	d := &p.desc
	c.tensor("X", &args.X, &d.X)
	c.tensor("Labels", &args.Labels, &d.Labels)
	c.tensor("Lengths", &args.Lengths, &d.Lengths)
	c.tensor("LabelLengths", &args.LabelLengths, &d.LabelLengths)
	c.tensor("Loss", &args.Loss, &d.Loss)
	c.optional("DX", &args.DX, &d.DX)
	c.disjoint("DX", &args.DX, "X", &args.X)
	c.disjoint("Loss", &args.Loss, "X", &args.X)
	c.disjoint("Loss", &args.Loss, "DX", &args.DX)
	work := func() error { return p.run(h, &args) }
	return c.perform(h, "ctc", d.line, work, reads("X", &args.X), writes("Loss", &args.Loss), writes("DX", &args.DX))
}

func (p *CTC) run(h *tensile.Handle, a *CTCArgs) error {
	scope := h.Enter()
	defer scope.Exit()
	var workspace [2]tensile.Arg
	for i, bytes := range []int{p.active.Extent(), p.normalisers.Extent()} {
		span, err := scope.Workspace(bytes)
		if err != nil {
			return err
		}
		workspace[i] = tensile.Memory(span)
	}
	arg := func(t *tensor.Tensor) tensile.Arg { return tensile.Memory(t.Span()) }
	active, normalisers := workspace[0], workspace[1]
	softmax := []tensile.Arg{normalisers, arg(&a.X), active}
	if isSet(&p.desc.DX) {
		softmax = []tensile.Arg{normalisers, arg(&a.DX), arg(&a.X), active}
		if err := p.mark.Run(scope.Handle(), active, tensile.Value(int32(0)), arg(&a.Lengths)); err != nil {
			return err
		}
	}
	if err := p.softmax.Run(scope.Handle(), softmax...); err != nil {
		return err
	}
	return p.align.Run(scope.Handle(), arg(&a.Loss), arg(&a.DX), arg(&a.X), normalisers, arg(&a.Labels), arg(&a.Lengths), arg(&a.LabelLengths))
}

func (d *CTCDesc) check() error {
	steps, batch, classes := d.X.Dim(0), d.X.Dim(1), d.X.Dim(2)
	err := cmp.Or(
		checkFloats("X", d.X, false, steps, batch, classes), checkFloats("DX", d.DX, true, steps, batch, classes),
		checkFloats("Loss", d.Loss, false, batch), checkIntegers("Labels", d.Labels, false, batch, d.Labels.Dim(1)),
		checkIntegers("Lengths", d.Lengths, false, batch), checkIntegers("LabelLengths", d.LabelLengths, false, batch),
	)
	if err == nil && (d.Blank < 0 || d.Blank >= classes) {
		return blame("Blank", ErrInvalid, "it is %d, and X has %d classes", d.Blank, classes)
	}
	return err
}

func (d *CTCDesc) line() line {
	l := newLine("ctc", d.X.DType()).with("-n", d.X.Dim(1), "-k", d.X.Dim(0), "-l", d.Labels.Dim(1))
	return l.with("-c", d.X.Dim(2)-1, "-b", d.Blank)
}
