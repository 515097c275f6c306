package cpu

import (
	"slices"

	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A ctc takes each sequence through its lattice, in logarithms. State 2i+1 is label
// i, and the even states are blanks. A step reaches a state from itself, from the
// one before, or by skipping a blank between different labels. Forward sums the
// paths from the start; backward those to the end, which is the same turned round.
// Each step takes an offset from its row, since large logarithms would lose precision.
type ctc[T float32 | float64] struct {
	form              *nest.CTC
	forward, backward *block
	width             int // of a row of states, with its margins

	// In scratch space.
	classes, firsts, skips, emissions, paths, later, totals int
	scratch                                                 region
}

// margin is the states that cannot be reached at either end of a row.
const margin = 2

func newCTC(m machine, f *nest.CTC) step {
	if f.Compute() == tensor.Float32 {
		return planCTC[float32](m, f)
	}
	return planCTC[float64](m, f)
}

func planCTC[T float32 | float64](m machine, f *nest.CTC) step {
	p, t := &ctc[T]{form: f, width: f.States() + 2*margin}, f.Compute()
	arg := func(i int) expr.Expr { return expr.Arg(i, t) }
	stay, move, skip, emission := arg(0), arg(1), expr.Add(arg(2), arg(3)), arg(4)
	peak := expr.Max(expr.Max(expr.Max(stay, move), skip), expr.Float(t, lowest(t)))
	decay := func(x expr.Expr) expr.Expr { return scalar.Apply(scalar.OpDecay, expr.Sub(x, peak)) }
	arrivals := expr.Add(expr.Log(expr.Add(expr.Add(decay(stay), decay(move)), decay(skip))), peak)
	highest := nest.Fold(problem.Max, arrivals)
	offset := expr.Max(expr.Result(0, t), expr.Float(t, lowest(t)))
	next := expr.Add(expr.Sub(arrivals, offset), emission)
	// Every alignment passes one state in each step, so the shares are a softmax.
	through := expr.Add(arrivals, arg(5))
	weight := scalar.Apply(scalar.OpDecay, expr.Sub(through, expr.Result(1, t)))
	share := expr.Div(weight, expr.Result(2, t))

	ports := slices.Repeat([]port{{dtype: t, col: 1}}, 8)
	p.backward = newBlock(m, slices.Clone(ports), formula{
		passes: []nest.Pass{highest, nest.Fold(problem.Max, through), nest.Fold(problem.Sum, weight)},
		values: []scalar.Expr{next, share},
	}, f.States())
	ports[1].col = 0
	p.forward = newBlock(m, ports[:7], formula{passes: []nest.Pass{highest}, values: []scalar.Expr{next, offset}}, f.States())

	p.scratch.take(max(p.forward.scratch.bytes, p.backward.scratch.bytes))
	rows := func(n int) int { return p.scratch.take(n * p.width * t.Size()) }
	p.classes, p.firsts, p.skips, p.totals = rows(1), rows(1), rows(1), rows(1)
	p.emissions, p.paths, p.later = rows(f.Steps.Size), rows(f.Steps.Size+1), rows(2)
	return p
}

func (p *ctc[T]) size() (tasks, scratch int) { return p.form.Batch.Size, p.scratch.bytes }
