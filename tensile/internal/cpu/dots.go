package cpu

import (
	"slices"

	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
)

// dotProducts solves a Contraction with vectors along k, as a matVec or else as a Reduce. Where
// both operands are dense that way and one is thin, it beats transposing the other.
const dotProducts = "dots"

func suitsDots(m machine, f *nest.Contraction) (applies, preferred bool) {
	const thin, shortest = 2, 16
	applies = f.Panel == 0 && !f.Bounded && f.Patches == nil && f.K.Size > 0 && len(f.Operands) < maxOperands-1
	if min(f.M.Size, f.N.Size) > thin {
		applies = applies && f.K.Size >= shortest && suitsMatVec(m, f) && beatsTiles(m, f)
		return applies, applies
	}
	return applies, applies && f.K.Size >= shortest && f.K.Strides[nest.A] == 1 && f.K.Strides[nest.B] == 1
}

func newDots(m machine, f *nest.Contraction) (steps []step, workspace int) {
	if s := newMatVec(m, f); s != nil {
		return []step{s}, 0
	}
	dots := asDots(f)
	return newReduce(m, dots, reduceSolutions(m, dots)[0])
}

func asDots(f *nest.Contraction) *nest.Reduce {
	t := f.Operands[nest.A].DType.Compute()
	a, b := expr.Arg(0, t), expr.Arg(1, t)
	if f.ConjA {
		a = expr.Conj(a)
	}
	if f.ConjB {
		b = expr.Conj(b)
	}
	var inputs []expr.Expr // the epilogue's now follow A and B
	for i, op := range f.Operands[f.FirstInput:] {
		inputs = append(inputs, expr.Arg(2+i, op.DType))
	}
	long, thin, lead := f.M, f.N, nest.A
	if f.N.Size > f.M.Size {
		long, thin, lead = f.N, f.M, nest.B
	}
	dots := &nest.Reduce{
		Signature: f.Signature,
		Outer:     nest.Simplify(slices.Concat(f.Batch, []nest.Axis{long, thin}), lead),
		Inner:     []nest.Axis{f.K},
		Passes:    []nest.Pass{nest.Fold(problem.Sum, expr.Mul(a, b))},
		Values:    []expr.Expr{expr.Substitute(f.Value, inputs, nil)},
		PerRow:    []bool{true},
	}
	dots.FirstInput = nest.A
	return dots
}
