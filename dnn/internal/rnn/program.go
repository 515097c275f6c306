package rnn

import (
	"cmp"
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Program is loops of kernels. It is immutable.
type Program struct {
	loops     []loop
	workspace int
}

type loop struct {
	steps    int
	backward bool // it runs from the last step to the first
	launches []launch
}

type launch struct {
	kernel *tensile.Kernel
	places []place
}

// Memory is what one run of a Program works on.
type Memory struct {
	Spans [slots]hipgo.Span
	// Panels are the weights, if they are packed.
	Panels Panels
}

// Run runs p on h's stream.
func (p *Program) Run(h *tensile.Handle, m *Memory) (err error) {
	scope := h.Enter()
	defer scope.Exit()
	if m.Spans[workspace], err = scope.Workspace(p.workspace); err != nil {
		return err
	}
	var args [problem.MaxOperands]tensile.Arg
	for _, l := range p.loops {
		for i := range l.steps {
			step := i
			if l.backward {
				step = l.steps - 1 - i
			}
			for _, launch := range l.launches {
				for j := range launch.places {
					if args[j], err = launch.places[j].arg(m, step); err != nil {
						return err
					}
				}
				if err := launch.kernel.Run(scope.Handle(), args[:len(launch.places)]...); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// A builder plans a Program, and keeps the first error.
type builder struct {
	device  *hipgo.Device
	options []tensile.Option
	program Program
	looping bool
	err     error
}

// temporary returns workspace that lasts for one run.
func (b *builder) temporary(t tensor.DType, shape ...int) view {
	return carve(workspace, &b.program.workspace, tensor.Dense(t, shape...))
}

// repeat makes a loop of the kernels that body adds.
func (b *builder) repeat(steps int, backward bool, body func()) {
	b.program.loops, b.looping = append(b.program.loops, loop{steps: steps, backward: backward}), true
	body()
	b.looping = false
}

func (b *builder) add(p problem.Problem, operands ...view) {
	if !b.looping {
		b.program.loops = append(b.program.loops, loop{steps: 1})
	}
	kernel, err := tensile.Plan(b.device, p, b.options...)
	b.err = cmp.Or(b.err, err)
	l := launch{kernel: kernel}
	for _, v := range operands {
		l.places = append(l.places, v.place())
	}
	last := &b.program.loops[len(b.program.loops)-1]
	last.launches = append(last.launches, l)
}

// multiply adds c = a·m + Σ addends, where c may be an addend. Those that are absent are left out.
func (b *builder) multiply(c, a, m view, addends ...view) {
	t := a.DType().Compute()
	e := element{t: t}
	sum := expr.Result(0, t)
	for _, v := range addends {
		sum = e.plus(sum, v)
	}
	p := problem.Contraction{C: c.Layout, A: a.Layout, B: m.Layout, PackedB: m.slot == panels}
	p.Epilogue = problem.Epilogue{Value: sum, Inputs: e.inputs()}
	b.add(p, append([]view{c, a, m}, e.reads...)...)
}

// each adds a Map, with arithmetic in type t.
func (b *builder) each(t tensor.DType, body func(*element)) {
	e := element{t: t}
	if body(&e); len(e.outputs) > 0 {
		b.add(problem.Map{Outputs: e.outputs, Inputs: e.inputs()}, slices.Concat(e.writes, e.reads)...)
	}
}

// An element is a kernel's formula, while that is being written.
type element struct {
	t             tensor.DType
	outputs       []problem.Output
	writes, reads []view
}

func (e *element) number(x float64) expr.Expr { return expr.Float(e.t, x) }

// raw returns the element of v in its own type.
func (e *element) raw(v view) expr.Expr {
	i := slices.Index(e.reads, v)
	if i < 0 {
		i, e.reads = len(e.reads), append(e.reads, v)
	}
	return expr.Arg(i, v.DType())
}

// read returns the element of v, or 0 if v is absent.
func (e *element) read(v view) expr.Expr {
	if v.slot == absent {
		return e.number(0)
	}
	return expr.Cast(e.raw(v), e.t)
}

func (e *element) plus(x expr.Expr, v view) expr.Expr {
	if v.slot == absent {
		return x
	}
	return expr.Add(x, e.read(v))
}

// where returns x where condition is true or absent, and otherwise the element of other.
func (e *element) where(condition view, x expr.Expr, other view) expr.Expr {
	if condition.slot == absent {
		return x
	}
	return expr.Select(e.raw(condition), x, e.read(other))
}

// write stores x in v, unless v is absent.
func (e *element) write(v view, x expr.Expr) {
	if v.slot != absent {
		e.outputs, e.writes = append(e.outputs, problem.Output{Layout: v.Layout, Value: x}), append(e.writes, v)
	}
}

func (e *element) inputs() []problem.Input {
	inputs := make([]problem.Input, len(e.reads))
	for i, v := range e.reads {
		if inputs[i].Layout = v.Layout; v.slot == positions {
			inputs[i].Source = problem.Position
		}
	}
	return inputs
}
