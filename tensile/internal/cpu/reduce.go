package cpu

import (
	"slices"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// The solutions of a Reduce.
const (
	// fusedRows makes every pass over one row while it is in cache.
	fusedRows = "fused"
	// The others finish one pass over all rows before the next. Their vectors lie
	// along a row, or across neighbouring rows.
	alongRows  = "along"
	acrossRows = "across"
)

// maxFusedRow is the longest row that is worth keeping in cache, and that one thread takes alone.
const maxFusedRow = 1 << 15

// sharedRow is the bytes from which a lone row is worth a second thread.
const sharedRow = 384 << 10

func inputBytes(f *nest.Reduce) (bytes int) {
	for _, op := range f.Operands[f.FirstInput:] {
		bytes += op.Extent
	}
	return bytes
}

func reduceSolutions(m machine, f *nest.Reduce) []solution.Params {
	inner, outer := &f.Inner[len(f.Inner)-1], &f.Outer[len(f.Outer)-1]
	names := []string{alongRows, acrossRows}
	if len(f.Inner) == 1 && inner.Size <= maxFusedRow {
		names = slices.Insert(names, 0, fusedRows)
		if m.threads > 1 && nest.Count(f.Outer) == 1 && inputBytes(f) >= sharedRow {
			names[0], names[1] = names[1], names[0]
		}
	}
	const fewLanes = 8
	if scattered(f, inner) > scattered(f, outer) && outer.Size >= fewLanes/2 || inner.Size < fewLanes && outer.Size > 4*inner.Size {
		names = slices.Insert(names[:len(names)-1], 0, acrossRows)
	}
	var solutions []solution.Params
	for _, name := range names {
		solutions = append(solutions, solution.Params{Kernel: name})
	}
	return solutions
}

// scattered returns the bytes of the inputs that are not dense along axis.
func scattered(f *nest.Reduce, axis *nest.Axis) (bytes int) {
	for i := f.FirstInput; i < len(f.Operands); i++ {
		if abs(axis.Strides[i]) > 1 {
			bytes += f.Operands[i].Extent
		}
	}
	return bytes
}

// withDecays returns f with the cheaper exponential for each exp(x − max x), whose argument cannot be positive.
func withDecays(f *nest.Reduce) *nest.Reduce {
	var replace func(x scalar.Expr) scalar.Expr
	replace = func(x scalar.Expr) scalar.Expr {
		if n := scalar.Root(x); n.Op == scalar.OpExp && n.Type == tensor.Float32 {
			if d := scalar.Root(n.Args[0]); d.Op == scalar.OpSub {
				if peak := scalar.Root(d.Args[1]); peak.Op == scalar.OpResult && f.Passes[peak.Index].Op == scalar.OpMax && f.Passes[peak.Index].Value == d.Args[0] {
					return scalar.Apply(scalar.OpDecay, scalar.Rewrite(n.Args[0], replace))
				}
			}
		}
		return scalar.Expr{}
	}
	cheaper := *f
	cheaper.Passes, cheaper.Values = slices.Clone(f.Passes), slices.Clone(f.Values)
	for i, p := range f.Passes {
		cheaper.Passes[i].Value = scalar.Rewrite(p.Value, replace)
	}
	for i, value := range f.Values {
		cheaper.Values[i] = scalar.Rewrite(value, replace)
	}
	return &cheaper
}

// fusedAxes returns f's axes for a sweep, which tells by their strides which operands have one element for each row.
func fusedAxes(f *nest.Reduce) []nest.Axis {
	axes := slices.Concat(f.Outer, f.Inner)
	row := &axes[len(axes)-1]
	for i, op := range f.Operands {
		if i < f.Outputs && f.PerRow[i] {
			row.Strides[i] = 0
		} else if i < f.Outputs && row.Size == 1 || op.Source == problem.Memory && op.Extent == 0 {
			row.Strides[i] = 1
		}
	}
	return axes
}

func newReduce(m machine, f *nest.Reduce, s solution.Params) (steps []step, workspace int) {
	return newReduceAt(m, f, s, argumentHomes(len(f.Operands)), region{})
}

// newReduceAt is newReduce for operands with the given homes, when some of the workspace is taken.
func newReduceAt(m machine, f *nest.Reduce, s solution.Params, homes []home, taken region) (steps []step, workspace int) {
	f = withDecays(f)
	if s.Kernel == fusedRows {
		return []step{newSweep(m, f.Operands, homes, fusedAxes(f), formula{f.Passes, f.Values})}, taken.bytes
	}
	r := passByPass{
		machine: m, across: s.Kernel == acrossRows, outer: len(f.Outer), outputs: f.Outputs,
		operands: slices.Clone(f.Operands), homes: homes, axes: slices.Concat(f.Outer, f.Inner), workspace: taken,
	}
	for done := 0; done < len(f.Passes); {
		done += r.addRound(f, done)
	}
	if !r.storedEarly {
		r.addOutputs(f, false)
	}
	r.addOutputs(f, true)
	return r.steps, r.workspace.bytes
}

// passByPass plans a Reduce as a step for each round of passes. A pass leaves its results
// in the workspace, where later steps read them as one more input.
type passByPass struct {
	machine   machine
	across    bool
	outputs   int
	operands  []nest.Operand
	homes     []home
	axes      []nest.Axis // the outer ones, then the inner ones
	outer     int
	results   int
	steps     []step
	workspace region

	storedEarly bool // the last round has stored the outputs of the whole shape
}

// pick returns the given operands, followed by all the inputs, with their homes and their strides along axes.
func (r *passByPass) pick(axes []nest.Axis, first ...int) (operands []nest.Operand, homes []home, picked []nest.Axis) {
	for i := r.outputs; i < len(r.operands); i++ {
		first = append(first, i)
	}
	picked = make([]nest.Axis, len(axes))
	for to, from := range first {
		operands, homes = append(operands, r.operands[from]), append(homes, r.homes[from])
		for i := range axes {
			picked[i].Size, picked[i].Strides[to] = axes[i].Size, axes[i].Strides[from]
		}
	}
	return operands, homes, picked
}

// readingResults rewrites e to read results from the inputs that hold them.
func (r *passByPass) readingResults(e scalar.Expr) scalar.Expr {
	return resultsAsInputs(e, len(r.operands)-r.outputs-r.results)
}

// addRound adds the passes from first on that can be made together, and returns how many those are.
func (r *passByPass) addRound(f *nest.Reduce, first int) int {
	passes := slices.Clone(f.Passes[first:][:nest.Round(f.Passes, first)])
	width := func(p nest.Pass) int { return p.Value.Type().Size() }
	if other := slices.IndexFunc(passes, func(p nest.Pass) bool { return width(p) != width(passes[0]) }); other > 0 {
		passes = passes[:other] // lanes of two widths have no vector code
	}
	passes = passes[:min(len(passes), (maxOperands-len(r.operands)+r.outputs)/2)]

	// A result is an input too, since a block adds to what the blocks before it left.
	rows, results := nest.Count(r.axes[:r.outer]), make([]int, len(passes))
	for j, p := range passes {
		passes[j].Value, results[j] = r.readingResults(p.Value), len(r.operands)
		r.operands, r.results = append(r.operands, nest.Operand{DType: p.Value.Type()}), r.results+1
		r.homes = append(r.homes, inWorkspace(r.workspace.take(rows*width(p))))
		for i, stride := r.outer-1, 1; i >= 0; i, stride = i-1, stride*r.axes[i].Size {
			r.axes[i].Strides[results[j]] = stride
		}
	}
	var early []scalar.Expr
	if outputs := f.Early(); first+len(passes) == len(f.Passes) && r.canStore(f, outputs, passes) {
		for _, i := range outputs {
			results, early, r.storedEarly = append(results, i), append(early, f.Values[i]), true
		}
	}
	operands, homes, axes := r.pick(r.axes, results...)
	a := newAccumulation(r.machine, operands, axes, r.outer, formula{passes, early}, r.across)
	a.homes, r.steps = homes, append(r.steps, a)
	for j := 0; j < len(passes) && a.parts > 1; j++ {
		partials := inWorkspace(r.workspace.take(a.parts * rows * width(passes[j])))
		homes[j], homes[len(homes)-len(passes)+j] = partials, partials
		r.addFold(passes[j], r.homes[results[j]], partials, rows, a.parts)
	}
	return len(passes)
}

// canStore reports whether a round has room for some outputs, and would still have a vector form with them.
func (r *passByPass) canStore(f *nest.Reduce, outputs []int, passes []nest.Pass) bool {
	differs := func(i int) bool {
		return slices.ContainsFunc(scalar.Order(f.Values[i]), func(x scalar.Expr) bool {
			return x.Type().IsComplex() || x.Type() != tensor.Bool && x.Type().Size() != passes[0].Value.Type().Size()
		})
	}
	hasRoom := len(passes)+len(outputs)+len(r.operands)-r.outputs <= maxOperands
	return hasRoom && !slices.ContainsFunc(outputs, differs) && (!r.across || r.axes[r.outer-1].Size > 1)
}

// addFold combines partial results, [parts, rows], into the result.
func (r *passByPass) addFold(p nest.Pass, result, partials home, rows, parts int) {
	t := p.Value.Type()
	p.Value = scalar.Leaf(scalar.OpArg, 0, t)
	axes := []nest.Axis{{Size: rows}, {Size: parts}}
	axes[0].Strides[0], axes[0].Strides[1], axes[1].Strides[1] = 1, 1, rows
	f := formula{[]nest.Pass{p}, []scalar.Expr{scalar.Leaf(scalar.OpResult, 0, t)}}
	r.steps = append(r.steps, newSweep(r.machine, []nest.Operand{{DType: t}, {DType: t}}, []home{result, partials}, axes, f))
}

// addOutputs stores the outputs that have one element for each row, or the others.
func (r *passByPass) addOutputs(f *nest.Reduce, perRow bool) {
	var outputs []int
	var values []scalar.Expr
	for i, value := range f.Values {
		if f.PerRow[i] == perRow {
			outputs, values = append(outputs, i), append(values, r.readingResults(value))
		}
	}
	axes := r.axes
	if perRow {
		axes = axes[:r.outer]
	}
	if len(outputs) > 0 && nest.Count(axes) > 0 {
		operands, homes, axes := r.pick(axes, outputs...)
		r.steps = append(r.steps, newMapSweep(r.machine, operands, homes, nest.Simplify(axes, 0), values))
	}
}
