package cpu

import (
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/internal/solution"
)

// inParts is the solution of a Reduce that takes its totals in readings of their own.
const inParts = "parts"

func totalsSolutions(m machine, f *nest.Reduce) []solution.Params {
	const few = 16
	row := &f.Inner[0]
	fuses := len(f.Passes) > 0 && reduceSolutions(m, f)[0].Kernel == fusedRows
	fuses = fuses && min(row.Size, f.Outer[len(f.Outer)-1].Size, nest.Count(f.Outer)) >= few
	for i := f.Outputs - f.Totals; i < f.Outputs; i++ {
		moves := slices.ContainsFunc(f.Outer, func(a nest.Axis) bool { return a.Strides[i] != 0 })
		fuses = fuses && !moves && row.Strides[i] != 0 && f.Values[i].Type() == f.Values[0].Type()
	}
	if fuses {
		return []solution.Params{{Kernel: fusedRows}, {Kernel: inParts}}
	}
	return []solution.Params{{Kernel: inParts}}
}

func newTotals(m machine, f *nest.Reduce, s solution.Params) kernel.Runner {
	if s.Kernel == fusedRows {
		t := newTotalling(m, f)
		steps, workspace := t.fold(m, f)
		return newRunner(m, f.Operands, append([]step{t}, steps...), workspace)
	}
	var parts kernel.Sequence
	for _, p := range f.Parts {
		steps, workspace := newReduce(m, p.Reduce, reduceSolutions(m, p.Reduce)[0])
		parts.Steps = append(parts.Steps, kernel.Step{Runner: newRunner(m, p.Operands, steps, workspace), From: p.From})
	}
	return &parts
}

// A totalling is a sweep whose blocks each add their rows' terms to a row of partial sums. Those
// lie in the workspace, and stand in the place of the totals, and again as the last inputs.
type totalling struct {
	*sweep
	first, totals, element int // which operands they are, and the bytes in an element
	workspace              region
}

func newTotalling(m machine, f *nest.Reduce) *totalling {
	sum := f.Values[0].Type()
	t := &totalling{first: f.Outputs - f.Totals, totals: f.Totals, element: sum.Size()}
	g := *withDecays(f)
	g.Operands, g.Inner = slices.Clone(f.Operands), slices.Clone(f.Inner)
	for i := t.first; i < f.Outputs; i++ {
		g.Values[i] = scalar.Apply(scalar.OpAdd, scalar.Leaf(scalar.OpArg, len(g.Operands)-f.Outputs, sum), g.Values[i])
		g.Inner[0].Strides[i], g.Inner[0].Strides[len(g.Operands)] = 1, 1
		g.Operands[i] = nest.Operand{DType: sum}
		g.Operands = append(g.Operands, g.Operands[i])
	}
	axes := fusedAxes(&g)
	t.sweep = newSweep(m, g.Operands, argumentHomes(len(g.Operands)), axes, formula{g.Passes, g.Values})
	t.tiling = newTiling(axes, rowAxis(axes, len(g.Operands)), min(t.rows.step, longRun), len(axes)-1, t.cols.step)
	for i := range t.totals {
		t.homes[t.first+i] = inWorkspace(t.workspace.take(blocks(t.loops) * t.cols.size * t.element))
		t.homes[len(f.Operands)+i] = t.homes[t.first+i]
	}
	return t
}

// fold plans the steps that add up the partial sums.
func (t *totalling) fold(m machine, f *nest.Reduce) (steps []step, workspace int) {
	sum, parts, cols := f.Values[0].Type(), blocks(t.loops), t.cols.size
	sig := nest.Signature{Outputs: t.totals, FirstInput: t.totals, Operands: slices.Clone(f.Operands[t.first:f.Outputs])}
	axes := []nest.Axis{{Size: parts}, {Size: cols}}
	var terms []scalar.Expr
	for i := range t.totals {
		sig.Operands, terms = append(sig.Operands, nest.Operand{DType: sum, Extent: parts * cols * t.element}), append(terms, scalar.Leaf(scalar.OpArg, i, sum))
		axes[0].Strides[t.totals+i], axes[1].Strides[t.totals+i], axes[1].Strides[i] = cols, 1, f.Inner[0].Strides[t.first+i]
	}
	g, homes := nest.Summing(sig, axes, terms), slices.Concat(argumentHomes(f.Outputs)[t.first:], t.homes[t.first:f.Outputs])
	return newReduceAt(m, g, reduceSolutions(m, g)[0], homes, t.workspace)
}

func (t *totalling) do(c *call, task int, scratch unsafe.Pointer) {
	var storage [maxOperands]cursor
	at := c.cursors(t.homes, &storage)
	for block, end := share(blocks(t.loops), t.tasks, task); block < end; block++ {
		rows, cols := t.locate(block, at)
		for i := range t.totals {
			at[t.first+i].offset, at[len(at)-t.totals+i].offset = block*cols, block*cols
			clear(bytesAt(at[t.first+i].plus(0, t.element), cols*t.element))
		}
		t.block.run(at, rows, cols, scratch)
	}
}
