package rnn

import "github.com/shale-go/shale/tensile/expr"

// A Kind is a family of cells.
type Kind uint8

// The kinds.
const (
	Plain Kind = iota
	LSTM
	GRU
)

// The gates, in ONNX's order.
const (
	lstmInput, lstmOutput, lstmForget, lstmNew = 0, 1, 2, 3
	gruUpdate, gruReset, gruNew                = 0, 1, 2
)

// Activations are functions of expr.Result(0): for the gates, for the new value,
// and for an LSTM's output. A plain cell has only the first.
type Activations [3]expr.Expr

// A Cell is what one step computes. Package dnn documents the formulas.
type Cell struct {
	Kind Kind
	// Activations has those of each direction.
	Activations             [2]Activations
	Clip                    float64
	ResetFirst, CoupleGates bool
}

// Gates returns how many blocks of rows the weights have.
func (c *Cell) Gates() int { return [...]int{Plain: 1, LSTM: 4, GRU: 3}[c.Kind] }

// splitsGates reports whether the cell needs R's part of a gate apart from W's.
func (c *Cell) splitsGates() bool { return c.Kind == GRU && !c.ResetFirst }

func apply(f, x expr.Expr) expr.Expr { return expr.Substitute(f, nil, []expr.Expr{x}) }

// activate applies f to a gate.
func (p *plan) activate(e *element, f, gate expr.Expr) expr.Expr {
	if p.Cell.Clip != 0 {
		gate = expr.Min(expr.Max(gate, e.number(-p.Cell.Clip)), e.number(p.Cell.Clip))
	}
	return apply(f, gate)
}

// advance writes the next states.
func (p *plan) advance(e *element, s *step, f *Activations) {
	var h expr.Expr
	switch p.Cell.Kind {
	case Plain:
		h = p.activate(e, f[0], e.read(s.gates))
	case LSTM:
		g := p.lstm(e, s, f)
		h = expr.Mul(g.output, g.squashed)
		e.write(s.nextC, e.where(s.active, g.c, s.c))
	case GRU:
		g := p.gru(e, s, f)
		h = expr.Add(expr.Mul(complement(e, g.update), g.fresh), expr.Mul(g.update, e.read(s.h)))
	}
	e.write(s.nextH, e.where(s.active, h, s.h))
}

func complement(e *element, x expr.Expr) expr.Expr { return expr.Sub(e.number(1), x) }

// lstmValues are an LSTM's activated gates, its next c, and that after its activation.
type lstmValues struct{ input, output, forget, fresh, c, squashed expr.Expr }

func (p *plan) lstm(e *element, s *step, f *Activations) (g lstmValues) {
	gate := func(i int, c expr.Expr) expr.Expr {
		x := e.read(p.gate(s.gates, i))
		if s.peepholes.slot != absent {
			x = expr.Add(x, expr.Mul(e.read(p.gate(s.peepholes, i)), c))
		}
		return p.activate(e, f[0], x)
	}
	c := e.read(s.c)
	g.input, g.fresh = gate(lstmInput, c), p.activate(e, f[1], e.read(p.gate(s.gates, lstmNew)))
	if g.forget = complement(e, g.input); !p.Cell.CoupleGates {
		g.forget = gate(lstmForget, c)
	}
	g.c = expr.Add(expr.Mul(g.forget, c), expr.Mul(g.input, g.fresh))
	g.output, g.squashed = gate(lstmOutput, g.c), apply(f[2], g.c)
	return g
}

// gruValues are a GRU's activated gates.
type gruValues struct{ update, reset, fresh expr.Expr }

func (p *plan) gru(e *element, s *step, f *Activations) (g gruValues) {
	gate := func(i int) expr.Expr {
		x := e.read(p.gate(s.gates, i))
		if p.Cell.splitsGates() {
			x = e.plus(x, p.gate(s.recurrent, i))
		}
		return p.activate(e, f[0], x)
	}
	g.update, g.reset = gate(gruUpdate), gate(gruReset)
	x := e.read(p.gate(s.gates, gruNew))
	if p.Cell.splitsGates() {
		x = expr.Add(x, expr.Mul(g.reset, e.read(p.gate(s.recurrent, gruNew))))
	}
	g.fresh = p.activate(e, f[1], x)
	return g
}

// reset writes the state that a GRU which resets first multiplies for its new value.
func (p *plan) reset(e *element, s *step, f *Activations) {
	e.write(s.nextH, expr.Mul(p.gru(e, s, f).reset, e.read(s.h)))
}
