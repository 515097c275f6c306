package dnn

import (
	"slices"

	"github.com/shale-go/shale/dnn/internal/formula"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// A normalisation is what the layer, RMS, group, instance and batch norms share:
//
//	Y = (X − mean) · invStdDev · Scale + Bias
//
// They differ in the axes that the statistics are taken over.
type normalisation struct {
	shape, axes []int
	epsilon     float64
	uncentred   bool // the mean is taken to be 0

	// Any of these may be absent. They are broadcast to shape.
	scale, bias, mean, invStdDev formula.Ref
}

func (n *normalisation) checkEpsilon(d *draft) {
	if !(n.epsilon >= 0) {
		d.refuse("Epsilon", ErrInvalid, "it is %v, and must be 0 or more", n.epsilon)
	}
}

// average adds a pass that gives the mean of x.
func average(s *formula.Step, x expr.Expr) expr.Expr {
	return expr.Div(s.Sum(x), s.Scalar(x.Type(), float64(s.Length())))
}

// moments adds the passes that give the mean and the variance of x. The variance is
// the mean square of x − mean: E[x²] − E[x]² would cancel where the mean is large.
func (n *normalisation) moments(s *formula.Step, x expr.Expr) (mean, variance expr.Expr) {
	if n.uncentred {
		return like(x, 0), average(s, square(x))
	}
	mean = average(s, x)
	return mean, average(s, square(expr.Sub(x, mean)))
}

func (n *normalisation) inverseDeviation(s *formula.Step, variance expr.Expr) expr.Expr {
	return reciprocal(expr.Sqrt(expr.Add(variance, s.Scalar(variance.Type(), n.epsilon))))
}

// standardised returns (x − mean) · invStdDev.
func (n *normalisation) standardised(x, mean, invStdDev expr.Expr) expr.Expr {
	if !n.uncentred {
		x = expr.Sub(x, mean)
	}
	return expr.Mul(x, invStdDev)
}

// scaled returns x · Scale.
func (n *normalisation) scaled(s *formula.Step, x expr.Expr) expr.Expr {
	if n.scale.IsSet() {
		return expr.Mul(x, s.ReadAs(x.Type(), n.scale))
	}
	return x
}

// shifted returns x + Bias.
func (n *normalisation) shifted(s *formula.Step, x expr.Expr) expr.Expr {
	if n.bias.IsSet() {
		return expr.Add(x, s.ReadAs(x.Type(), n.bias))
	}
	return x
}

// byRows adds one step that normalises what source reads, and saves any statistics.
func (n *normalisation) byRows(d *draft, source func(*formula.Step) expr.Expr, y formula.Ref, epilogue formula.Fused) {
	d.Reduce(n.shape, n.axes, func(s *formula.Step) {
		x := source(s)
		mean, variance := n.moments(s, x)
		invStdDev := n.inverseDeviation(s, variance)
		s.Write(y, s.Apply(epilogue, n.shifted(s, n.scaled(s, n.standardised(x, mean, invStdDev)))))
		s.Write(n.mean, mean)
		s.Write(n.invStdDev, invStdDev)
	})
}

// gradientByRows adds the gradient of byRows, as one step if the statistics were saved.
func (n *normalisation) gradientByRows(d *draft, x, dy, dx, dScale, dBias formula.Ref) {
	n.recompute(d, x)
	d.Reduce(n.shape, n.axes, func(s *formula.Step) {
		standard, invStdDev := n.restore(s, s.Read(x))
		gradient := s.ReadAs(standard.Type(), dy)
		// From the gradient of the standardised values, take what only moves their mean and variance.
		g := n.scaled(s, gradient)
		rest := expr.Sub(g, expr.Mul(standard, average(s, expr.Mul(g, standard))))
		if !n.uncentred {
			rest = expr.Sub(rest, average(s, g))
		}
		s.Write(dx, expr.Mul(rest, invStdDev))
		s.Total(dScale, expr.Mul(gradient, standard))
		s.Total(dBias, gradient)
	})
}

// statistic returns workspace with one value of type t for each mean.
func (n *normalisation) statistic(d *draft, t tensor.DType) formula.Ref {
	return d.Temporary(tensor.Dense(t, formula.Collapsed(n.shape, n.axes)...))
}

// recompute adds a step that finds the statistics of x again, unless they were saved.
func (n *normalisation) recompute(d *draft, x formula.Ref) {
	if n.invStdDev.IsSet() && (n.mean.IsSet() || n.uncentred) {
		return
	}
	t := x.Layout.DType().Compute()
	n.mean, n.invStdDev = n.statistic(d, t), n.statistic(d, t)
	d.Reduce(n.shape, n.axes, func(s *formula.Step) {
		mean, variance := n.moments(s, s.Read(x))
		s.Write(n.mean, mean)
		s.Write(n.invStdDev, n.inverseDeviation(s, variance))
	})
}

// restore reads the statistics, and returns x standardised.
func (n *normalisation) restore(s *formula.Step, x expr.Expr) (standard, invStdDev expr.Expr) {
	invStdDev = s.ReadAs(x.Type(), n.invStdDev)
	return n.standardised(x, s.ReadOr(x.Type(), n.mean, 0), invStdDev), invStdDev
}

// viewed returns r under a shape, which must be its own but for axes of size 1.
func (d *draft) viewed(r formula.Ref, shape ...int) formula.Ref {
	squeezed := func(shape []int) []int { return slices.DeleteFunc(shape, func(size int) bool { return size == 1 }) }
	if want := squeezed(slices.Clone(shape)); r.IsSet() && !slices.Equal(squeezed(r.Layout.Shape()), want) {
		d.refuse(r.Name, tensor.ErrShape, "it is %v, and must have shape %v, apart from axes of size 1", r.Layout, want)
	}
	return r.Reshape(shape...)
}
