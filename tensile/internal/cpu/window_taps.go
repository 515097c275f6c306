package cpu

import (
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
)

// newWindowTaps plans a Window as the ReduceWindow that it is, or returns nil if that has no vector form.
func newWindowTaps(m machine, f *nest.Window) step {
	if len(f.Operands)+len(f.Slides) > maxOperands {
		return nil
	}
	g := &nest.ReduceWindow{Signature: f.Signature, Axes: nest.Simplify([]nest.Axis{f.Batch, f.Channels}, 0), AtTap: 1 << nest.WindowX}
	var byTap tapStrides
	taps, isPadded, overhangs := 1.0, false, false
	for i, s := range f.Slides {
		p := nest.Path{Slide: s.Slide, Out: f.Positions[i], Image: nest.Axis{Size: s.In}}
		p.Out.Strides[len(f.Operands)+i], p.Image.Strides[nest.WindowX] = 1, s.InStride
		if g.Paths = append(g.Paths, p); f.Op == problem.WeightedSum {
			g.AtTap, byTap[i][nest.WindowWeights] = g.AtTap|1<<nest.WindowWeights, f.TapStrides[i]
		}
		past := (s.Out-1)*s.Stride + (s.Taps-1)*s.Dilation - s.Pad - s.In + 1
		taps, isPadded, overhangs = taps*float64(s.Taps), isPadded || s.Pad > 0 || past > 0, overhangs || past > s.PadAfter
	}

	t := f.Operands[nest.WindowX].DType.Compute()
	fold, result := windowFold(f, t), expr.Result(0, t)
	fold.Value = expr.Substitute(fold.Value, []expr.Expr{{}, expr.Arg(0, t), expr.Arg(1, t)}, nil)
	switch g.Passes = []nest.Pass{fold}; {
	case f.Op == problem.MeanWithPadding && overhangs:
		return nil
	case f.Op == problem.Mean && isPadded:
		g.Passes, result = append(g.Passes, nest.Fold(problem.Sum, expr.Int(t, 1))), expr.Div(result, expr.Result(1, t))
	case isMean(f):
		result = expr.Div(result, expr.Float(t, taps))
	}
	g.Values = []expr.Expr{scalar.Rewrite(f.Value, func(x expr.Expr) expr.Expr {
		switch n := scalar.Root(x); n.Op {
		case scalar.OpArg:
			return expr.Arg(f.FirstInput-g.Outputs+n.Index, n.Type)
		case scalar.OpResult:
			return result
		}
		return expr.Expr{}
	})}
	return newTaps(m, g, &byTap)
}
