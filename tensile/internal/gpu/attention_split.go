package gpu

import (
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/problem"
)

// The merge reads the workspace three times over, in the places of Q, K and V.
const partSums, partPeak, partTotal = nest.AttentionQ, nest.AttentionK, nest.AttentionV

// planSplitAttention shares the keys among blocks, as a few queries against a long
// cache must. Each leaves its sums, peak and total in workspace, and a Reduce merges those.
func planSplitAttention(t hipgo.Target, f *nest.Attention, s solution.Params) plan {
	const padding = 4 // after a row's sums, for its peak and total
	axes := append(slices.Clone(f.Batch), f.Queries, f.Values)
	written, read := slices.Clone(axes), make([]nest.Axis, len(axes))
	values, stride := len(axes)-1, 1
	for i, axis := range slices.Backward(axes) {
		written[i].Strides[nest.AttentionO] = stride
		read[i].Size, read[i].Strides[nest.AttentionO], read[i].Strides[partSums] = axis.Size, axis.Strides[nest.AttentionO], stride
		if i == values {
			axis.Size += padding
		} else {
			read[i].Strides[partPeak], read[i].Strides[partTotal] = stride, stride
		}
		stride *= axis.Size
	}
	sums := nest.Operand{Name: "the parts", DType: f.Compute(), Extent: s.Split * stride * f.Compute().Size()}

	first := *f
	first.Operands = slices.Concat([]nest.Operand{sums}, f.Operands[1:])
	first.Batch, first.Queries, first.Values = written[:values-1], written[values-1], written[values]

	parts := nest.Axis{Size: s.Split}
	parts.Strides[partSums], parts.Strides[partPeak], parts.Strides[partTotal] = stride, stride, stride
	merge := mergeParts(f, sums, read, parts)
	steps, workspace := &sequence{}, len(f.Operands)
	steps.Temporaries = []int{sums.Extent}
	steps.add(launchAttention(t, &first, s, stride), append([]int{workspace}, nest.Numbers(1, len(f.Operands))...)...)
	steps.add(planReduceByModel(t, merge), nest.AttentionO, workspace, workspace, workspace)
	return steps
}

func mergeParts(f *nest.Attention, sums nest.Operand, outer []nest.Axis, parts nest.Axis) *nest.Reduce {
	t, peaks, totals := sums.DType, sums, sums
	peaks.Origin, totals.Origin = f.Values.Size, f.Values.Size+1
	sum, peak, total, zero := expr.Arg(0, t), expr.Arg(1, t), expr.Arg(2, t), expr.Float(t, 0)
	factor := expr.Exp(expr.Sub(peak, expr.Result(0, t)))
	wholeSum, wholeTotal := expr.Result(1, t), expr.Result(2, t)
	return &nest.Reduce{
		Signature: nest.Signature{Operands: []nest.Operand{f.Operands[nest.AttentionO], sums, peaks, totals}, Outputs: 1, FirstInput: partSums},
		Outer:     nest.Simplify(outer, partSums), Inner: []nest.Axis{parts},
		Passes: []nest.Pass{
			nest.Fold(problem.Max, peak), nest.Fold(problem.Sum, expr.Mul(sum, factor)), nest.Fold(problem.Sum, expr.Mul(total, factor)),
		},
		Values: []expr.Expr{expr.Select(expr.Equal(wholeTotal, zero), zero, expr.Div(wholeSum, wholeTotal))},
		PerRow: []bool{true},
	}
}
