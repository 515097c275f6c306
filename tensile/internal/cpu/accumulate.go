package cpu

import (
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// An accumulation is one pass over all rows. Its first and its last operand are
// both the partial results, [parts, rows]: each part covers a share of every row.
type accumulation struct {
	sweep
	outer       int // how many of the loops choose rows
	parts, rows int
	identity    *block
}

// Besides sharing out few long rows, parts keep a sum of floats from drifting,
// as it would if it took many more than longRun terms one after another.
const maxParts, longRun = 1024, 64

func newAccumulation(m machine, operands []nest.Operand, axes []nest.Axis, outer int, p nest.Pass, across bool) *accumulation {
	t, last := p.Value.Type(), len(operands)-1
	sofar := scalar.Leaf(scalar.OpArg, last-1, t)
	rows, cols := outer-1, len(axes)-1
	f := formula{[]nest.Pass{p}, []scalar.Expr{scalar.Apply(p.Op, sofar, scalar.Leaf(scalar.OpResult, 0, t))}}
	limit := blockElements
	if across {
		rows, cols, limit = cols, rows, stageElements
		f = formula{values: []scalar.Expr{scalar.Apply(p.Op, sofar, p.Value)}}
	}
	ports := portsOf(operands, &axes[rows], &axes[cols])
	colStep := evenStep(axes[cols].Size, limit, 32)
	width := max(min(colStep, axes[cols].Size), 1)
	a := &accumulation{outer: outer, rows: nest.Count(axes[:outer])}
	a.block = newBlock(m, ports, f, width)
	height := blockElements / width
	if across {
		height = min(height, longRun)
	}
	a.tiling = newTiling(axes, rows, evenStep(axes[rows].Size, height, 1), cols, colStep)
	a.identity = newBlock(m, []port{{dtype: t, col: 1}}, formula{values: []scalar.Expr{p.Identity}}, max(a.rows, 1))

	kept, reduced := blocks(a.loops[:outer]), blocks(a.loops[outer:])
	tasks := m.tasksFor(float64(nest.Count(axes))*a.block.cycles, kept*reduced)
	run := reduced
	if across {
		run = nest.Count(axes[outer:])
	}
	if a.parts = ceilDiv(tasks, kept); t != tensor.Bool && !t.IsInteger() {
		a.parts = max(a.parts, run/longRun)
	}
	a.parts = max(min(a.parts, reduced, maxParts), 1)
	a.tasks = min(tasks, kept*a.parts)
	return a
}

func (a *accumulation) size() (tasks, scratch int) {
	return a.tasks, max(a.block.scratch.bytes, a.identity.scratch.bytes)
}

func (a *accumulation) do(c *call, task int, scratch unsafe.Pointer) {
	var storage [maxOperands]cursor
	at := c.cursors(a.homes, &storage)
	kept, reduced := blocks(a.loops[:a.outer]), blocks(a.loops[a.outer:])
	locate := func(group, part, block int) (rows, cols int) {
		rows, cols = a.locate(group*reduced+block, at)
		at[0].offset += part * a.rows
		at[len(at)-1].offset = at[0].offset
		return rows, cols
	}
	for piece, last := share(kept*a.parts, a.tasks, task); piece < last; piece++ {
		group, part := piece%kept, piece/kept
		results, cols := locate(group, part, 0)
		if a.loops[a.outer-1].cuts == cutsCols {
			results = cols
		}
		a.identity.run(at, 1, results, scratch)
		for block, end := share(reduced, a.parts, part); block < end; block++ {
			if rows, cols := locate(group, part, block); rows*cols > 0 {
				a.block.run(at, rows, cols, scratch)
			}
		}
	}
}
