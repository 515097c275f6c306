package rnn

import (
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
)

// BackwardData plans the gradients of X, H0 and C0. It leaves those of the gates in the reserve.
// The cell must be a standard one: logistic gates and tanh, or for a plain cell tanh or ReLU.
func (l *Layer) BackwardData() (Program, error) {
	p := l.newPlan()
	var dy, dc view
	if p.gradient(Y).slot != absent {
		dy = p.temporary(p.sum, p.directions, p.steps, p.batch, p.hidden)
	}
	for d := range p.directions {
		p.each(p.sum, func(e *element) { e.write(dy.at(0, d), e.read(p.ordered(p.gradient(Y).at(2, d), d))) })
	}
	dh := p.temporary(p.sum, p.directions, p.batch, p.hidden)
	if l.Cell.Kind == LSTM {
		dc = p.temporary(p.sum, p.directions, p.batch, p.hidden)
	}
	p.each(p.sum, func(e *element) {
		e.write(dh, e.read(p.state(p.gradient(HN))))
		e.write(dc, e.read(p.state(p.gradient(CN))))
	})

	together := l.together()
	for first := 0; first < p.directions; first += together {
		own := func(v view) view { return v.slice(0, first, together) }
		s := backwardStep{
			step: p.step(first, together), dy: own(dy).stepping(0), dh: own(dh), dc: own(dc),
			dGates: own(p.dGates).stepping(0), dRecurrent: own(p.dRecurrent).stepping(0),
		}
		p.repeat(p.steps, true, func() {
			p.each(p.sum, func(e *element) { p.retreat(e, &s) })
			p.multiply(s.dh, s.dRecurrent, own(p.tensor(R)), s.dh)
		})
	}

	p.each(p.sum, func(e *element) {
		e.write(p.state(p.gradient(H0)), e.read(dh))
		e.write(p.state(p.gradient(C0)), e.read(dc))
	})
	dInputs := p.temporary(p.sum, p.inputs.Shape()...)
	p.multiply(p.rows(dInputs), p.rows(p.dGates), p.tensor(W))
	p.each(p.sum, func(e *element) {
		dx := e.read(p.ordered(dInputs.at(0, 0), 0))
		if p.directions == 2 {
			dx = e.plus(dx, p.ordered(dInputs.at(0, 1), 1))
		}
		e.write(p.gradient(X), dx)
	})
	return p.program, p.err
}

// A backwardStep adds the gradients. dh and dc are carried from step to step.
type backwardStep struct {
	step
	dy, dh, dc, dGates, dRecurrent view
}

// retreat writes the gradients of the gates, and what reaches the previous states
// without passing through R. It computes the activations again, which spares storing them.
func (p *plan) retreat(e *element, s *backwardStep) {
	f, dh, direct := &p.Cell.Activations[0], e.plus(e.read(s.dh), s.dy), e.number(0)
	logistic := func(d, y expr.Expr) expr.Expr { return expr.Mul(d, expr.Mul(y, complement(e, y))) }
	tanh := func(d, y expr.Expr) expr.Expr { return expr.Mul(d, complement(e, expr.Mul(y, y))) }
	gate := func(v view, i int, d expr.Expr) { e.write(p.gate(v, i), e.where(s.active, d, view{})) }
	switch x := e.read(p.gate(s.gates, 0)); {
	case p.Cell.Kind == LSTM:
		g := p.lstm(e, &s.step, f)
		dc := expr.Add(e.read(s.dc), tanh(expr.Mul(dh, g.output), g.squashed))
		gate(s.dGates, lstmInput, logistic(expr.Mul(dc, g.fresh), g.input))
		gate(s.dGates, lstmOutput, logistic(expr.Mul(dh, g.squashed), g.output))
		gate(s.dGates, lstmForget, logistic(expr.Mul(dc, e.read(s.c)), g.forget))
		gate(s.dGates, lstmNew, tanh(expr.Mul(dc, g.input), g.fresh))
		e.write(s.dc, e.where(s.active, expr.Mul(dc, g.forget), s.dc))
	case p.Cell.Kind == GRU:
		g := p.gru(e, &s.step, f)
		dNew := tanh(expr.Mul(dh, complement(e, g.update)), g.fresh)
		for _, v := range []view{s.dGates, s.dRecurrent} {
			gate(v, gruUpdate, logistic(expr.Mul(dh, expr.Sub(e.read(s.h), g.fresh)), g.update))
			gate(v, gruReset, logistic(expr.Mul(dNew, e.read(p.gate(s.recurrent, gruNew))), g.reset))
		}
		gate(s.dGates, gruNew, dNew)
		gate(s.dRecurrent, gruNew, expr.Mul(dNew, g.reset))
		direct = expr.Mul(dh, g.update)
	case apply(f[0], x) == expr.ReLU(x):
		gate(s.dGates, 0, expr.Select(expr.Less(e.number(0), x), dh, e.number(0)))
	default:
		gate(s.dGates, 0, tanh(dh, expr.Tanh(x)))
	}
	e.write(s.dh, e.where(s.active, direct, s.dh))
}

// BackwardWeights plans the gradients of the weights and biases, from what BackwardData left.
func (l *Layer) BackwardWeights() (Program, error) {
	p := l.newPlan()
	p.multiply(p.gradient(W), p.rows(p.dGates).transposed(), p.rows(p.inputs))
	p.multiply(p.gradient(R), p.rows(p.dRecurrent).transposed(), p.rows(p.h))
	p.sumRows(p.gradient(BiasW), p.dGates)
	p.sumRows(p.gradient(BiasR), p.dRecurrent)
	return p.program, p.err
}

func (p *plan) sumRows(bias, gates view) {
	if bias.slot == absent {
		return
	}
	to, from := p.perRow(bias).transposed(), p.rows(gates).transposed()
	p.add(problem.Reduce{
		Shape: from.Shape(), Axes: 1, Inputs: []problem.Input{{Layout: from.Layout}},
		Passes:  []problem.Pass{{Op: problem.Sum, Value: expr.Arg(0, from.DType())}},
		Outputs: []problem.Output{{Layout: to.Layout, Value: expr.Result(0, p.sum)}},
	}, to, from)
}
