package gpu

import (
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// planSplit plans a Contraction whose depth several blocks share. They write their
// parts to workspace, and a Reduce adds those in order and applies the epilogue.
// So results repeat to the bit, and the first kernel serves every epilogue.
func planSplit(t hipgo.Target, f *nest.Contraction, tiles tiling, split int) plan {
	sum, length := f.Operands[nest.A].DType.Compute(), nest.Count(f.Batch)*f.M.Size*f.N.Size
	partials := nest.Operand{Name: "the partial sums", DType: sum, Extent: split * length * sum.Size()}

	// The parts are dense, in the order of C's memory.
	axes := append(slices.Clone(f.Batch), f.M, f.N)
	m, n := len(axes)-2, len(axes)-1
	if storesAlongM(f) {
		axes[m], axes[n] = axes[n], axes[m]
		m, n = n, m
	}
	dense, stride := slices.Clone(axes), 1
	for i := range slices.Backward(axes) {
		dense[i].Strides[nest.C], axes[i].Strides[nest.B] = stride, stride
		stride *= axes[i].Size
	}

	first := *f
	first.Operands = []nest.Operand{partials, f.Operands[nest.A], f.Operands[nest.B]}
	first.Batch, first.M, first.N = dense[:len(f.Batch)], dense[m], dense[n]
	first.Value = scalar.Leaf(scalar.OpResult, 0, sum)
	steps, from := &sequence{}, nest.Numbers(0, len(f.Operands))
	steps.Temporaries, from[nest.B] = []int{partials.Extent}, len(from)
	steps.add(planTiles(t, &first, tiles, split, length), len(from), nest.A, nest.B)
	steps.add(planTotal(t, f, partials, axes, split), from...)
	return steps
}

// planTotal plans the second kernel, which has f's operands with the partial sums in B's place.
func planTotal(t hipgo.Target, f *nest.Contraction, partials nest.Operand, axes []nest.Axis, split int) *reduce {
	parts := nest.Axis{Size: split}
	parts.Strides[nest.B] = nest.Count(axes)
	// Input numbers count from the first of the epilogue's, so B's is negative.
	part := scalar.Make(scalar.Node{Op: scalar.OpArg, Type: partials.DType, Index: nest.B - f.FirstInput})
	total := &nest.Reduce{
		Signature: f.Signature, Outer: axes, Inner: []nest.Axis{parts},
		Passes: []nest.Pass{nest.Fold(problem.Sum, part)}, Values: []scalar.Expr{f.Value}, PerRow: []bool{true},
	}
	total.Operands = slices.Clone(f.Operands)
	total.Operands[nest.A], total.Operands[nest.B] = nest.Operand{DType: tensor.Bool}, partials
	s := columnsSolution(t, total, nest.Count(axes), split)
	if nest.Count(axes) >= 3*blockThreads*t.Units {
		s.M, s.Threads = blockThreads, 1 // the sums alone keep the device busy
	}
	return planReduce(t, total, s)
}
