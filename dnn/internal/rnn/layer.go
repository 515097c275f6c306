// Package rnn plans one layer of a recurrent network, as loops of tensile's problems.
//
// A layer copies its input into the order in which each direction reads it, and
// multiplies all of that by W at once. Each step is then a product with R and a
// Map, the cell. So both directions are the same loop, and can share its kernels.
// A sequence that has ended, or in reverse has yet to start, keeps its state.
package rnn

import (
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Layer is a checked description of one. Package dnn documents its tensors.
type Layer struct {
	Device      *hipgo.Device
	Options     []tensile.Option
	Cell        Cell
	LengthsName string
	// Layouts are unset for the tensors that the layer lacks.
	Layouts [tensors]tensor.Layout
	// FirstState is where the layer's states begin along the first axis of H0 and the like.
	FirstState int
	// Reverse says that the last direction runs from the end of time.
	Reverse          bool
	Packed, Training bool
}

// A plan is a Layer while one of its programs is being written.
type plan struct {
	*Layer
	builder
	stored, sum                      tensor.DType
	directions, steps, batch, hidden int

	// These are [direction, step, batch, …], and when training they lie in the reserve.
	inputs view
	active view // whether a step is part of its sequence; absent if all are
	gates  view // before their activations
	// recurrent is R's part of the gates, if the cell needs that by itself. Otherwise it is gates.
	recurrent view
	h, c      view // before each step, and after the last
	// The gradients of gates and recurrent.
	dGates, dRecurrent view
	reserve            int
}

func (l *Layer) newPlan() *plan {
	x, r := l.Layouts[X], l.Layouts[R]
	p := &plan{
		Layer: l, builder: builder{device: l.Device, options: l.Options}, stored: x.DType(), sum: x.DType().Compute(),
		directions: r.Dim(0), steps: x.Dim(0), batch: x.Dim(1), hidden: r.Dim(2),
	}
	keep := func(t tensor.DType, steps, width int) view {
		if !l.Training {
			return p.temporary(t, p.directions, steps, p.batch, width)
		}
		return carve(Reserve, &p.reserve, tensor.Dense(t, p.directions, steps, p.batch, width))
	}
	// Only training needs what every step has made.
	made, states := 1, 1
	if l.Training {
		made, states = p.steps, p.steps+1
		p.dGates = keep(p.stored, p.steps, r.Dim(1))
	}
	p.inputs, p.h = keep(p.stored, p.steps, x.Dim(2)), keep(p.stored, p.steps+1, p.hidden)
	p.gates = keep(p.sum, p.steps, r.Dim(1))
	if p.recurrent, p.dRecurrent = p.gates, p.dGates; l.Cell.splitsGates() {
		if p.recurrent = keep(p.sum, made, r.Dim(1)); l.Training {
			p.dRecurrent = keep(p.stored, p.steps, r.Dim(1))
		}
	}
	if l.Cell.Kind == LSTM {
		p.c = keep(p.sum, states, p.hidden)
	}
	if p.tensor(Lengths).slot != absent {
		p.active = keep(tensor.Bool, p.steps, 1)
	}
	return p
}

func (p *plan) tensor(s Slot) view   { return viewOf(s, p.Layouts[s]) }
func (p *plan) gradient(s Slot) view { return viewOf(s.Gradient(), p.Layouts[s]) }

// state returns this layer's part of H0 or the like.
func (p *plan) state(v view) view { return v.slice(0, p.FirstState, p.directions) }

// ordered turns the first axis of v from time to a direction's steps, or back.
func (p *plan) ordered(v view, direction int) view {
	if p.Reverse && direction == p.directions-1 {
		return v.flip(0)
	}
	return v
}

// rows joins the steps and the batch of v.
func (p *plan) rows(v view) view {
	return v.slice(1, 0, p.steps).reshape(p.directions, p.steps*p.batch, v.Dim(-1))
}

// perRow returns a bias or the peepholes as [direction, 1, gates].
func (p *plan) perRow(v view) view { return v.reshape(p.directions, 1, v.Dim(-1)) }

// Forward plans the forward pass, and returns how many bytes of reserve it needs.
func (l *Layer) Forward() (program Program, reserve int, err error) {
	p := l.newPlan()
	p.markActive()
	for d := range p.directions {
		p.each(p.sum, func(e *element) {
			e.write(p.inputs.at(0, d), e.where(p.active.at(0, d), e.read(p.ordered(p.tensor(X), d)), view{}))
		})
	}
	biases := []view{p.perRow(p.tensor(BiasW))}
	if !l.Cell.splitsGates() {
		biases = append(biases, p.perRow(p.tensor(BiasR)))
	}
	p.multiply(p.rows(p.gates), p.rows(p.inputs), p.weights(piece{W, 0, p.directions, 0, l.Cell.Gates()}), biases...)
	p.each(p.sum, func(e *element) {
		e.write(p.h.at(1, 0), e.read(p.state(p.tensor(H0))))
		e.write(p.c.at(1, 0), e.read(p.state(p.tensor(C0))))
	})

	together := l.together()
	for first := 0; first < p.directions; first += together {
		p.repeat(p.steps, false, func() { p.forwardStep(first, together) })
	}

	for d := range p.directions {
		p.each(p.sum, func(e *element) {
			h := e.read(p.h.at(0, d).slice(0, 1, p.steps))
			e.write(p.ordered(p.tensor(Y).at(2, d), d), e.where(p.active.at(0, d), h, view{}))
		})
	}
	p.each(p.sum, func(e *element) {
		e.write(p.state(p.tensor(HN)), e.read(p.h.at(1, p.steps)))
		e.write(p.state(p.tensor(CN)), e.read(p.c.at(1, p.c.Dim(1)-1)))
	})
	return p.program, p.reserve, p.err
}

// markActive fills p.active. The lengths pass through a Gather, which checks them.
func (p *plan) markActive() {
	lengths := p.tensor(Lengths)
	if lengths.slot == absent {
		return
	}
	t := lengths.DType()
	checked := p.temporary(t, p.batch)
	p.add(problem.Gather{
		Name: p.LengthsName, Out: checked.Layout, Source: lengths.Layout, Inputs: []problem.Input{{Layout: lengths.Layout}},
		Axes: []problem.Indexed{{Size: p.steps + 1, Index: expr.Arg(0, t)}},
	}, checked, lengths, lengths)
	time := view{Layout: tensor.Dense(tensor.Int32, p.steps, 1, 1), slot: positions}
	p.each(tensor.Int32, func(e *element) {
		for d := range p.directions {
			e.write(p.ordered(p.active.at(0, d), d), expr.Less(e.read(time), e.read(checked.reshape(p.batch, 1))))
		}
	})
}

// A step is what some directions work on in one step of their loop: [direction, batch, …].
type step struct {
	active, gates, recurrent, peepholes view
	h, c, nextH, nextC                  view
}

func (p *plan) step(first, count int) step {
	now := func(v view, ahead int) view { return v.slice(0, first, count).stepping(ahead) }
	return step{
		active: now(p.active, 0), gates: now(p.gates, 0), recurrent: now(p.recurrent, 0),
		peepholes: p.perRow(p.tensor(Peepholes)).slice(0, first, count),
		h:         now(p.h, 0), c: now(p.c, 0), nextH: now(p.h, 1), nextC: now(p.c, 1),
	}
}

// gate returns one gate's columns of v.
func (p *plan) gate(v view, gate int) view { return v.slice(2, gate*p.hidden, p.hidden) }

func (p *plan) forwardStep(first, count int) {
	s := p.step(first, count)
	// cell adds a Map, or one for each direction if their activations differ.
	cell := func(body func(*element, *step, *Activations)) {
		run := count
		if p.Cell.Activations[first] != p.Cell.Activations[first+count-1] {
			run = 1
		}
		for d := first; d < first+count; d += run {
			own := p.step(d, run)
			p.each(p.sum, func(e *element) { body(e, &own, &p.Cell.Activations[d]) })
		}
	}
	pieces := p.recurrentPieces(first, count)
	if p.Cell.splitsGates() {
		p.multiply(s.recurrent, s.h, p.weights(pieces[0]), p.perRow(p.tensor(BiasR)).slice(0, first, count))
	} else {
		gates := s.gates.slice(2, 0, pieces[0].gates*p.hidden)
		p.multiply(gates, s.h, p.weights(pieces[0]), gates)
	}
	if p.Cell.ResetFirst { // the next state has room for the reset one meanwhile
		cell(p.reset)
		p.multiply(p.gate(s.gates, gruNew), s.nextH, p.weights(pieces[1]), p.gate(s.gates, gruNew))
	}
	cell(p.advance)
}
