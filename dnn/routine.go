package dnn

import (
	"slices"
	"sync"

	"github.com/shale-go/shale/dnn/internal/formula"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// A definition is what a primitive that is made of formulas has to say about itself.
type definition interface {
	forward(*draft)
	backward(*draft)
	line(backward bool) line
}

// routines is the plan of such a primitive. Most plans never run backward, so that
// direction is planned when it is first called.
type routines struct{ forward, backward routine }

func (r *routines) plan(dev *hipgo.Device, opts []tensile.Option, name string, def definition) error {
	r.define(dev, opts, name, def)
	return r.forward.prepare()
}

// define leaves both directions until they are first called.
func (r *routines) define(dev *hipgo.Device, opts []tensile.Option, name string, def definition) {
	b := formula.Builder{Device: dev, Options: slices.Clone(opts)}
	r.forward = routine{name: name, builder: b, write: def.forward, replay: func() line { return def.line(false) }}
	r.backward = routine{name: name + " backward", builder: b, write: def.backward, replay: func() line { return def.line(true) }}
}

// planned returns p, unless planning it failed.
func planned[P any](p *P, err error) (*P, error) {
	if err != nil {
		return nil, err
	}
	return p, nil
}

// A routine is one direction of a primitive.
type routine struct {
	name    string
	builder formula.Builder
	write   func(*draft)
	replay  func() line

	once       sync.Once
	parameters []parameter
	apart      []tensorPair
	program    formula.Program
	err        error
}

func (r *routine) prepare() error {
	r.once.Do(func() {
		d := draft{Builder: r.builder}
		r.write(&d)
		r.parameters, r.apart = d.parameters, d.pairs()
		r.program, r.err = d.Program()
	})
	return named(r.name, r.err)
}

// bindings are the fields of a primitive's arguments, under the names that its drafts use.
type bindings struct {
	tensors            tensorFields
	values             [4]float64
	prologue, epilogue []tensile.Arg
}

type tensorFields [17]struct {
	name  string
	field *tensor.Tensor
}

// unsetTensor stands for a field that only some of a draft's primitives have.
var unsetTensor tensor.Tensor

func (b *bindings) tensor(name string) *tensor.Tensor {
	for i := range b.tensors {
		if b.tensors[i].name == name {
			return b.tensors[i].field
		}
	}
	return &unsetTensor
}

func (r *routine) run(h *tensile.Handle, b bindings) error {
	return r.runThen(h, b, func() error { return nil })
}

// runThen is run, for a primitive whose work goes on after its formulas.
func (r *routine) runThen(h *tensile.Handle, b bindings, rest func() error) error {
	if err := r.prepare(); err != nil {
		return err
	}
	var c call
	var operands [len(b.tensors)]operand
	count := 0
	for i := range r.parameters {
		switch p := &r.parameters[i]; p.kind {
		case valueParameter:
			c.add(tensile.Value(b.values[p.number]))
		case prologueParameter:
			c.fused(p.name, b.prologue, p.number)
		case epilogueParameter:
			c.fused(p.name, b.epilogue, p.number)
		default:
			t := b.tensor(p.name)
			c.optional(p.name, t, &p.layout)
			operands[count] = operand{p.name, t, p.kind == outputParameter}
			count++
		}
	}
	for _, pair := range r.apart {
		out, other := operands[pair.output].tensor, operands[pair.other].tensor
		if !pair.mayBeSame || !isSame(out, other) {
			c.disjoint(pair.outputName, out, pair.otherName, other)
		}
	}
	work := func() error {
		if err := r.program.Run(h, c.args[:c.count]); err != nil {
			return err
		}
		return rest()
	}
	return c.perform(h, r.name, r.replay, work, operands[:count]...)
}
