package cpu

import (
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// An accumulation is one round of passes over all rows. Its first operands, and again its
// last, are each pass's partial results, [parts, rows]: each part covers a share of every row.
type accumulation struct {
	sweep
	outer               int // how many of the loops choose rows
	passes, parts, rows int
	partsFirst          bool        // memory holds all the parts of some rows before those of the next
	columns             *columnFold // if it stands in for the block
	scratch             int
	identity            *block
}

// Besides sharing out few long rows, parts keep a sum of floats from drifting,
// as it would if it took many more than longRun terms one after another.
const maxParts, longRun = 1024, 64

// newAccumulation plans a round's passes. Its values are stored on the way, in the operands after the first partial results.
func newAccumulation(m machine, operands []nest.Operand, axes []nest.Axis, outer int, round formula, across bool) *accumulation {
	passes := round.passes
	rows, cols, limit := outer-1, len(axes)-1, blockElements
	if across {
		rows, cols, limit = cols, rows, stageElements
	}
	var results []port
	var identities []scalar.Expr
	folded, termByTerm, drifts := formula{passes: passes}, formula{}, false
	for i, p := range passes {
		t := p.Value.Type()
		sofar := scalar.Leaf(scalar.OpArg, len(operands)-len(round.values)-2*len(passes)+i, t)
		folded.values = append(folded.values, scalar.Apply(p.Op, sofar, scalar.Leaf(scalar.OpResult, i, t)))
		termByTerm.values = append(termByTerm.values, scalar.Apply(p.Op, sofar, p.Value))
		results, identities = append(results, port{dtype: t, col: 1}), append(identities, p.Identity)
		drifts = drifts || t != tensor.Bool && !t.IsInteger()
	}
	folded.values, termByTerm.values = append(folded.values, round.values...), append(termByTerm.values, round.values...)
	ports := portsOf(operands, &axes[rows], &axes[cols])
	if !across && !slices.ContainsFunc(ports, func(p port) bool { return p.isStaged() }) { // each block ends by folding its lanes
		limit = min(max(axes[cols].Size/(4*m.threads), limit), maxFusedRow)
	}
	colStep := evenStep(axes[cols].Size, limit, 64)
	width := max(min(colStep, axes[cols].Size), 1)
	a := &accumulation{outer: outer, passes: len(passes), rows: nest.Count(axes[:outer])}
	height, f := blockElements/width, folded
	if across {
		height, f = min(max(height, 8), longRun), termByTerm
	}
	if across && len(round.values) == 0 {
		a.columns = newColumnFold(m, operands, ports, folded, height, axes[cols].Size)
	}
	cycles := float64(len(operands)) / 16
	if a.columns == nil {
		a.block = newBlock(m, ports, f, width)
		a.block.passCachesBy(operands, width)
		cycles, a.scratch = a.block.cycles, a.block.scratch.bytes
	}
	a.tiling = newTiling(axes, rows, evenStep(axes[rows].Size, height, 1), cols, colStep)
	a.identity = newBlock(m, results, formula{values: identities}, max(a.rows, 1))

	kept, reduced := blocks(a.loops[:outer]), blocks(a.loops[outer:])
	tasks := m.tasksFor(float64(nest.Count(axes))*cycles, kept*reduced)
	run := reduced
	if across && a.columns == nil {
		run = nest.Count(axes[outer:])
	}
	if a.parts = ceilDiv(tasks, kept); drifts {
		a.parts = max(a.parts, run/longRun)
	}
	a.parts = max(min(a.parts, reduced, maxParts), 1)
	lead := 0
	for i := range operands {
		if operands[i].Extent > operands[lead].Extent {
			lead = i
		}
	}
	a.partsFirst = abs(axes[0].Strides[lead]) > abs(axes[outer].Strides[lead])
	a.tasks = min(tasks, kept*a.parts)
	return a
}

func (a *accumulation) size() (tasks, scratch int) {
	return a.tasks, max(a.scratch, a.identity.scratch.bytes)
}

func (a *accumulation) do(c *call, task int, scratch unsafe.Pointer) {
	var storage [maxOperands]cursor
	var args tapsArgs
	at := c.cursors(a.homes, &storage)
	kept, reduced := blocks(a.loops[:a.outer]), blocks(a.loops[a.outer:])
	locate := func(group, part, block int) (rows, cols int) {
		rows, cols = a.locate(group*reduced+block, at)
		for i := range a.passes {
			at[i].offset += part * a.rows
			at[len(at)-a.passes+i].offset = at[i].offset
		}
		return rows, cols
	}
	for piece, last := share(kept*a.parts, a.tasks, task); piece < last; piece++ {
		group, part := piece%kept, piece/kept
		if a.partsFirst {
			group, part = piece/a.parts, piece%a.parts
		}
		results, cols := locate(group, part, 0)
		if a.loops[a.outer-1].cuts == cutsCols {
			results = cols
		}
		a.identity.run(at, 1, results, scratch)
		for block, end := share(reduced, a.parts, part); block < end; block++ {
			if rows, cols := locate(group, part, block); rows*cols > 0 && a.columns != nil {
				a.columns.run(&args, at, rows, cols)
			} else if rows*cols > 0 {
				a.block.run(at, rows, cols, scratch)
			}
		}
	}
}
