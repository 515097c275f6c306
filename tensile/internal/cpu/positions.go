package cpu

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// countingLength is the most columns that one call of a numbering kernel fills.
const countingLength = stageElements

// counting holds 0, 1, 2 and so on.
var counting = sync.OnceValue(func() *[countingLength]int32 {
	var numbers [countingLength]int32
	for i := range numbers {
		numbers[i] = int32(i)
	}
	return &numbers
})

// reserveNumbering gives b the kernel that computes first + step · column, if it will need it.
func (b *block) reserveNumbering() {
	const t = tensor.Int32
	counts := func(p port) bool { return p.source == problem.Position && p.dtype == t && p.col != 0 }
	if b.machine.isa == nil || !slices.ContainsFunc(b.ports, counts) {
		return
	}
	value := expr.Add(expr.Arg(0, t), expr.Mul(expr.Arg(1, t), expr.Arg(2, t)))
	k := rowsKernelFor(b.machine.isa, []operand{{dtype: t}, {dtype: t, perRow: true}, {dtype: t, perRow: true}, {dtype: t}}, formula{values: []expr.Expr{value}})
	if k.code != nil {
		b.numbering, b.firstNumbers = k, b.scratch.take((1+b.stageRows)*t.Size())
	}
}

// number fills the stage g with the positions of p's elements, from the given row and column on.
func (b *block) number(g grid, p *port, at cursor, row, col, rows, cols int, scratch unsafe.Pointer) grid {
	if p.col == 0 || cols == 0 {
		g.row, cols = g.col, 1
	}
	start := at.offset + row*p.row + col*p.col
	switch {
	case p.dtype == tensor.Int64:
		count(g, int64(start)+*(*int64)(at.origin), p, rows, cols)
	case p.dtype == tensor.Float64:
		count(g, float64(start)+*(*float64)(at.origin), p, rows, cols)
	case b.numbering == nil || cols == 1:
		count(g, int32(start)+*(*int32)(at.origin), p, rows, cols)
	default:
		step := unsafe.Add(scratch, b.firstNumbers)
		*(*int32)(step) = int32(p.col)
		firsts := grid{unsafe.Add(step, g.col), g.col, g.col}
		for from := 0; from < cols; from += countingLength {
			count(firsts, int32(start+from*p.col)+*(*int32)(at.origin), p, rows, 1)
			args := rowsArgs{rows: rows, cols: min(cols-from, countingLength)}
			args.views[0], args.views[1] = view{g.at(0, from), g.row}, view{firsts.first, firsts.row}
			args.views[2], args.views[3] = view{step, 0}, view{unsafe.Pointer(counting()), 0}
			b.numbering.run(&args)
		}
	}
	return g
}

func count[T int32 | int64 | float64](g grid, start T, p *port, rows, cols int) {
	for row := range rows {
		for col := range cols {
			*(*T)(g.at(row, col)) = start + T(row*p.row+col*p.col)
		}
	}
}
