package lower

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// along returns o's layout with one axis moved to the end.
func (o Operand) along(axis int) tensor.Layout {
	return o.Permute(append(slices.Delete(ir.Axes(0, o.Rank()), axis, axis+1), axis)...)
}

func bindScan(b *Binding, in *ir.Instr) {
	op, x := in.Op.(ir.Scan), b.memory(in.Args[0])
	y := b.result(in.Result(), nil)
	b.kernel("scan", problem.Scan{Y: y.along(op.Axis), X: x.along(op.Axis), Op: op.Combiner}, y, x)
}

func bindSort(b *Binding, in *ir.Instr) {
	op, x := in.Op.(ir.Sort), b.memory(in.Args[0])
	positions := b.result(in.Result(), nil)
	b.kernel("sort", problem.Sort{Positions: positions.along(op.Axis), X: x.along(op.Axis), Descending: op.Descending}, positions, x)
}

func bindScatter(b *Binding, in *ir.Instr) {
	op, updates, indices := in.Op.(ir.Scatter), b.memory(in.Args[1]), b.memory(in.Args[2])
	out := b.result(in.Result(), nil)
	b.copy(out, b.operand(in.Args[0]))
	b.kernel("scatter", problem.Scatter{
		Name: in.Nodes[0].String(), Out: out.Layout, Updates: updates.Layout, Indices: indices.Layout, Combine: op.Combine, Op: op.Combiner,
	}, out, updates, indices)
}
