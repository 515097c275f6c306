package blas

import (
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A planner turns a routine into the steps of a prepared call. Expressions note
// their inputs in it as they are built, and the next step takes them.
type planner struct {
	*prepared
	count       int // of the batch
	alpha, beta factor

	inputs   []problem.Input
	bindings []binding
	err      error
}

func newPlanner(p *prepared, count int) *planner {
	alpha := factor{kind: kind(p.variant.at(alphaByte)), source: fromAlpha}
	beta := factor{kind: kind(p.variant.at(betaByte)), source: fromBeta}
	return &planner{prepared: p, count: count, alpha: alpha, beta: beta}
}

// add plans a step, whose arguments are the given parts and then the inputs.
func (p *planner) add(work problem.Problem, parts ...part) {
	s := step{arguments: make([]binding, 0, len(parts)+len(p.bindings))}
	for _, x := range parts {
		s.arguments = append(s.arguments, x.argument())
	}
	s.arguments = append(s.arguments, p.bindings...)
	if p.inputs, p.bindings = nil, nil; p.err == nil {
		s.kernel, p.err = tensile.Plan(p.runsOn, work, p.option)
		p.steps = append(p.steps, s)
	}
}

func (p *planner) input(in problem.Input, from binding) expr.Expr {
	for i := range p.inputs {
		if p.bindings[i] == from && p.inputs[i] == in {
			return expr.Arg(i, in.Layout.DType())
		}
	}
	p.inputs, p.bindings = append(p.inputs, in), append(p.bindings, from)
	return expr.Arg(len(p.inputs)-1, in.Layout.DType())
}

// read returns the current element of x, which is broadcast to the step's shape.
func (p *planner) read(x part) expr.Expr {
	return x.through(p.input(problem.Input{Layout: x.layout()}, x.argument()))
}

// through returns a value as it is read from x or written to it.
func (p part) through(value expr.Expr) expr.Expr {
	if p.conj {
		return expr.Conj(value)
	}
	return value
}

// position returns row·down + column·across for each element of a matrix like x.
func (p *planner) position(x part, t tensor.DType, source problem.Source, down, across int) expr.Expr {
	layout := tensor.Strided(t, []int{x.rows, x.cols}, []int{down, across})
	return p.input(problem.Input{Layout: layout, Source: source}, binding{source: fromZero})
}

// confine keeps the next step within x's triangle, if it is one.
func (p *planner) confine(x part) {
	if x.lower {
		p.position(x, tensor.Int64, problem.Bound, 1, -1)
	} else if x.upper {
		p.position(x, tensor.Int64, problem.Bound, -1, 1)
	}
}

func (p *planner) scalar(f factor) expr.Expr {
	return p.input(problem.Input{Layout: tensor.Dense(p.scalars), Source: problem.Scalar}, binding{source: f.source})
}

// times returns f·x.
func (p *planner) times(f factor, x expr.Expr) expr.Expr {
	switch {
	case f.kind == isZero:
		return expr.Int(x.Type(), 0)
	case f.kind == isOne:
		return x
	case f.kind == isMinusOne:
		return expr.Neg(x)
	case f.kind == isReal:
		return eachPart(expr.Mul, x, expr.Real(p.scalar(f)))
	case f.conj:
		return expr.Mul(expr.Conj(p.scalar(f)), x)
	}
	return expr.Mul(p.scalar(f), x)
}

// eachPart applies op to each part of z, real or complex, and the real x.
func eachPart(op func(a, b expr.Expr) expr.Expr, z, x expr.Expr) expr.Expr {
	if !z.Type().IsComplex() {
		return op(z, x)
	}
	return expr.Complex(op(expr.Real(z), x), op(expr.Imag(z), x))
}

// plus returns sum + f·x in the scalars' type, and reads x only if it must.
func (p *planner) plus(sum expr.Expr, f factor, x part) expr.Expr {
	if f.kind == isZero {
		return sum
	}
	return expr.Add(sum, p.scaled(f, x))
}

// scaled returns f·x in the scalars' type, and reads x only if it must.
func (p *planner) scaled(f factor, x part) expr.Expr {
	if f.kind == isZero {
		return expr.Int(p.scalars, 0)
	}
	return p.times(f, expr.Cast(p.read(x), p.scalars))
}

// An assignment stores a value in each element of a part.
type assignment struct {
	to    part
	value expr.Expr
}

func outputsOf(assignments []assignment) (outputs []problem.Output, parts []part) {
	for _, a := range assignments {
		outputs, parts = append(outputs, problem.Output{Layout: a.to.layout(), Value: a.to.through(a.value)}), append(parts, a.to)
	}
	return outputs, parts
}

// assign plans assignments to parts of one shape. All values are computed before any is stored.
func (p *planner) assign(assignments ...assignment) {
	p.confine(assignments[0].to)
	outputs, parts := outputsOf(assignments)
	p.add(problem.Map{Outputs: outputs, Inputs: p.inputs}, parts...)
}

func (p *planner) set(to part, value expr.Expr) { p.assign(assignment{to, value}) }

// scale plans to = f·x.
func (p *planner) scale(f factor, x, to part) {
	if f.kind != isOne || x != to {
		p.set(to, p.scaled(f, x))
	}
}

// temporary returns workspace for a batch like x, dense and in x's order.
func (p *planner) temporary(x part) part {
	const alignment = 256
	if x.cols > 1 && x.colStride != 1 {
		return p.temporary(x.t()).t()
	}
	t := part{binding: binding{fromWorkspace, p.workspace}, dtype: x.dtype, count: x.count, rows: x.rows, cols: x.cols}
	t.stride, t.rowStride, t.colStride = x.rows*x.cols, x.cols, 1
	p.workspace += (t.count*t.stride*t.dtype.Size() + alignment - 1) / alignment * alignment
	return t
}

// gathered returns the vector x, or a dense copy if it has gaps and will be read many times.
func (p *planner) gathered(x part, reads int) part {
	const many = 8
	if x.rowStride == 1 || x.rows == 1 || reads < many {
		return x
	}
	dense := p.temporary(x)
	p.set(dense, p.read(x))
	return dense
}
