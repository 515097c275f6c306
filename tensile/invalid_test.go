package tensile_test

import (
	"testing"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// spoiled returns the problem of a sound case, after a change.
func spoiled[P problem.Problem](c testCase, change func(*P)) problem.Problem {
	p := c.problem.(P)
	change(&p)
	return p
}

func TestInvalidProblems(t *testing.T) {
	m, shape, dtype, invalid := dense(f32, 3, 4), tensor.ErrShape, tensor.ErrDType, tensile.ErrInvalid
	aMap := func(f func(*problem.Map)) problem.Problem { return spoiled(blend("", m, m, m), f) }
	aSum := func(f func(*problem.Reduce)) problem.Problem { return spoiled(total("", m, 1), f) }
	aGather := func(f func(*problem.Gather)) problem.Problem { return spoiled(embedding("", m, i32), f) }
	aProduct := func(f func(*problem.Contraction)) problem.Problem { return spoiled(gemm(f32, 3, 4, 5).named(""), f) }
	aWindow := func(f func(*problem.Window)) problem.Problem {
		return spoiled(square("", 4, 4, 3, 1, 1).window(problem.WeightedSum, f32, 1, 2).named(""), f)
	}
	for _, c := range []struct {
		problem problem.Problem
		kind    error
		mention string
	}{
		{nil, invalid, "not a problem"},
		{&problem.Map{}, invalid, "by value"},
		{problem.Map{}, shape, "needs an output"},
		{problem.Reduce{}, shape, "needs an output"},
		{problem.Gather{}, dtype, "not set"},
		{problem.Contraction{}, dtype, "not set"},
		{problem.Window{}, dtype, "not set"},
		{aMap(func(p *problem.Map) { p.Inputs[1].Layout = dense(f32, 3) }), shape, "input 1"},
		{aMap(func(p *problem.Map) { p.Inputs[1].Layout = dense(i32, 4) }), dtype, "input 1"},
		{aMap(func(p *problem.Map) { p.Inputs[1].Source = problem.Position }), dtype, "position"},
		{aMap(func(p *problem.Map) { p.Inputs = p.Inputs[:1] }), shape, "input 1 of 1"},
		{aMap(func(p *problem.Map) { p.Outputs[0].Layout = repeated(m) }), tensor.ErrOverlap, "overlap"},
		{aMap(func(p *problem.Map) { p.Outputs[0].Value = expr.Expr{} }), dtype, "not set"},
		{aMap(func(p *problem.Map) { p.Outputs[0].Value = expr.Result(0, f32) }), shape, "result 0"},
		{aMap(func(p *problem.Map) {
			for range problem.MaxOperands {
				p.Inputs = append(p.Inputs, p.Inputs[0])
			}
		}), shape, "at most"},
		{aSum(func(p *problem.Reduce) {
			p.Totals = []problem.Output{{Layout: dense(f32, 99), Value: expr.Arg(0, f32)}}
		}), shape, "total 0"},
		{aSum(func(p *problem.Reduce) { p.Totals = []problem.Output{{Layout: dense(f32), Value: expr.Result(0, f32)}} }), shape, "total 0 reads result"},
		{aSum(func(p *problem.Reduce) { p.Axes = 3 }), shape, "3 axes"},
		{aSum(func(p *problem.Reduce) { p.Outputs[0].Layout = dense(f32, 3) }), shape, "output 0"},
		{aSum(func(p *problem.Reduce) { p.Outputs[0].Value = expr.Arg(0, f32) }), shape, "varies"},
		{aSum(func(p *problem.Reduce) { p.Passes[0].Value = expr.Result(0, f32) }), shape, "pass 0"},
		{aSum(func(p *problem.Reduce) { p.Passes[0].Value = expr.Expr{} }), dtype, "pass 0"},
		{aSum(func(p *problem.Reduce) { p.Passes[0].Op = 99 }), invalid, "combiner"},
		{aGather(func(p *problem.Gather) { p.Source = dense(f64, 4) }), dtype, "source"},
		{aGather(func(p *problem.Gather) { p.Axes[0].Index = expr.Float(f32, 1) }), dtype, "index 0"},
		{aGather(func(p *problem.Gather) { p.Axes[0].Size = -1 }), shape, "negative"},
		{aGather(func(p *problem.Gather) { p.Axes[0].Stride = 1 << 62 }), shape, "too large"},
		{aProduct(func(p *problem.Contraction) { p.B = dense(f32, 6, 4) }), shape, "does not give"},
		{aProduct(func(p *problem.Contraction) { p.B = dense(f32, 5) }), shape, "too few axes"},
		{aProduct(func(p *problem.Contraction) { p.B = dense(f64, 5, 4) }), dtype, "compute type"},
		{aProduct(func(p *problem.Contraction) { p.A = dense(f32, 2, 3, 5) }), shape, "batch"},
		{aProduct(func(p *problem.Contraction) { p.Epilogue.Value = expr.Result(0, f64) }), dtype, "epilogue"},
		{same3x3.convolution(f32, 1, 2, 3).laid(flipped, plain, plain).named("").problem, shape, "evenly"},
		{aWindow(func(p *problem.Window) { p.Slides[0].Taps = 0 }), invalid, "needs a tap"},
		{aWindow(func(p *problem.Window) { p.Slides[0].Stride = 1 << 40 }), invalid, "reach"},
		{aWindow(func(p *problem.Window) { p.Slides = nil }), shape, "slides"},
		{aWindow(func(p *problem.Window) { p.Weights = dense(f32, 3, 3, 1) }), shape, "weights"},
		{aWindow(func(p *problem.Window) { p.Op = 99 }), invalid, "unknown"},
	} {
		t.Run(c.mention, func(t *testing.T) {
			_, err := tensile.Plan(nil, c.problem)
			wantError(t, err, c.kind, c.mention)
		})
	}
}
