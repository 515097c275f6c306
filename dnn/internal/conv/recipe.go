package conv

import (
	"fmt"
	"slices"

	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Recipe is a sequence of tensile problems, with the workspace that they share.
type Recipe struct {
	Solver    *Solver
	Workspace int // bytes

	machine machine
	packed  bool // the weights come from a Filter
	steps   []step
	used    int // bytes of workspace that hold something now
	err     error
}

type step struct {
	problem problem.Problem
	args    []argument
}

// An argument is the memory of a home, from so many bytes on, or else a number.
type argument struct {
	home
	offset int
}

func (v ref) argument() argument {
	if v.home.kind == nowhere {
		return argument{v.home, v.origin}
	}
	if v.source != problem.Memory || v.len() == 0 {
		return argument{home: v.home}
	}
	return argument{v.home, (v.origin - v.layout().Origin()) * v.dtype.Size()}
}

func (r *Recipe) then(p problem.Problem, operands ...ref) {
	if len(r.steps) == maxSteps {
		r.err = fmt.Errorf("%w: it would take more than %d steps", ErrNoSolver, maxSteps)
		return
	}
	args := make([]argument, len(operands))
	for i, v := range operands {
		args[i] = v.argument()
	}
	r.steps = append(r.steps, step{p, args})
}

const (
	alignment    = 256
	maxSteps     = 1 << 15
	maxWorkspace = 1 << 40
)

// temporary reserves dense workspace, until the end of the innermost call of scoped.
func (r *Recipe) temporary(t tensor.DType, shape ...int) ref {
	v := ref{home: home{kind: inWorkspace}, dtype: t, origin: r.used / t.Size(), axes: make([]axis, len(shape))}
	elements := 1
	for i, size := range slices.Backward(shape) {
		v.axes[i] = axis{size, elements}
		if float64(elements)*float64(size)*float64(t.Size()) > maxWorkspace {
			r.err = fmt.Errorf("%w: it would need more than %d bytes of workspace", ErrNoSolver, maxWorkspace)
		}
		elements *= size
	}
	r.used += ceilDiv(elements*t.Size(), alignment) * alignment
	r.Workspace = max(r.Workspace, r.used)
	return v
}

// scoped gives back the temporaries that write reserves.
func (r *Recipe) scoped(write func()) {
	used := r.used
	write()
	r.used = used
}

// assign sets outputs, which have one shape, to functions of the inputs.
func (r *Recipe) assign(outputs []ref, values []expr.Expr, inputs ...ref) {
	p := problem.Map{Inputs: inputsOf(inputs)}
	for i, out := range outputs {
		p.Outputs = append(p.Outputs, problem.Output{Layout: out.layout(), Value: values[i]})
	}
	r.then(p, slices.Concat(outputs, inputs)...)
}

// store sets out to a function of the inputs.
func (r *Recipe) store(out output, result expr.Expr, inputs ...ref) {
	switch {
	case out.len() == 0:
	case len(out.axes) > tensor.MaxRank:
		peel(out, inputs, func(out output, inputs []ref) { r.store(out, result, inputs...) })
	default:
		r.assign([]ref{out.ref}, []expr.Expr{out.value(result, len(inputs))}, slices.Concat(inputs, out.inputs)...)
	}
}

// peel loops over out's shortest axis, for a step that has more axes than a layout can.
func peel(out output, inputs []ref, write func(output, []ref)) {
	shape := out.shape()
	shortest := slices.Index(shape, slices.Min(shape))
	for position := range shape[shortest] {
		at := func(v ref) ref { return v.at(shortest, position) }
		write(out.view(at), output{ref: out.ref, inputs: inputs}.view(at).inputs)
	}
}

func (r *Recipe) copy(to output, from ref) { r.store(to, expr.Arg(0, from.dtype), from) }

// zero gives out sums of nothing, which would have had type t.
func (r *Recipe) zero(out output, t tensor.DType) { r.store(out, expr.Int(t, 0)) }

// dense returns a dense copy of v.
func (r *Recipe) dense(v ref) ref {
	to := r.temporary(v.dtype, v.shape()...)
	r.copy(output{ref: to}, v)
	return to
}

// joined makes one axis of v's first to last, in a dense copy if it must.
func (r *Recipe) joined(v ref, first, last int) ref {
	if !v.joins(first, last) {
		v = r.dense(v)
	}
	return v.join(first, last)
}

// through lets write compute out from elements of type t, if it fits. Otherwise write gets a dense temporary.
func (r *Recipe) through(out output, t tensor.DType, fits bool, write func(output)) {
	switch {
	case fits:
		write(out)
	case len(out.inputs) == 0: // then the results can be moved in their own type
		results := output{ref: r.temporary(out.dtype, out.shape()...), epilogue: out.epilogue}
		write(results)
		r.copy(output{ref: out.ref}, results.ref)
	default:
		r.throughSums(out, t, write)
	}
}

// throughSums gives write dense sums, and the epilogue a step of its own.
func (r *Recipe) throughSums(out output, t tensor.DType, write func(output)) {
	sums := r.temporary(t.Compute(), out.shape()...)
	write(output{ref: sums})
	r.copy(out, sums)
}

// multiply sets c to the product of a, or of its patches, and b.
func (r *Recipe) multiply(c output, a, b ref, patches ...problem.Slide) {
	r.then(problem.Contraction{
		C: c.layout(), A: a.layout(), B: b.layout(), Patches: patches,
		PackedB: b.home.kind == inPanels, Epilogue: c.fused(a.dtype),
	}, append([]ref{c.ref, a, b}, c.inputs...)...)
}

// accumulator returns the output that adds to sums.
func accumulator(sums ref) output {
	return output{sums, expr.Add(expr.Result(0, sums.dtype), expr.Arg(0, sums.dtype)), []ref{sums}}
}

// sum sets out to the sum of value over the axes that the inputs have after out's own.
func (r *Recipe) sum(out output, value expr.Expr, inputs ...ref) {
	outer := len(out.axes)
	if len(inputs[0].axes) > tensor.MaxRank {
		peel(out, inputs, func(out output, inputs []ref) { r.sum(out, value, inputs...) })
		return
	}
	shape := inputs[0].shape()
	ones := slices.Repeat([]axis{{size: 1}}, len(shape)-outer)
	out = out.view(func(v ref) ref { return v.replace(outer, outer, ones...) })
	stored := problem.Output{Layout: out.layout(), Value: out.value(expr.Result(0, value.Type()), len(inputs))}
	inputs = slices.Concat(inputs, out.inputs)
	r.then(problem.Reduce{
		Shape: shape, Axes: len(ones), Passes: []problem.Pass{{Op: problem.Sum, Value: value}},
		Outputs: []problem.Output{stored}, Inputs: inputsOf(inputs),
	}, append([]ref{out.ref}, inputs...)...)
}
