package dnn

import (
	"slices"

	"github.com/shale-go/shale/dnn/internal/formula"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// batchNorm is a batch normalisation, and what a [Fusion] may add after it.
type batchNorm struct {
	BatchNormDesc
	after tail
}

// A tail is a residual, which may be unset, and then a nonlinearity.
type tail struct {
	residual tensor.Layout
	function Nonlinearity
}

// declare returns what computes the tail and its derivative.
func (t tail) declare(d *draft) func(s *formula.Step, x expr.Expr) (y, slope expr.Expr) {
	residual := d.input("Residual", t.residual)
	return func(s *formula.Step, x expr.Expr) (y, slope expr.Expr) {
		if residual.IsSet() {
			x = expr.Add(x, s.ReadAs(x.Type(), residual))
		}
		return t.function.within(s, x)
	}
}

func (b *BatchNormDesc) check(d *draft) {
	d.alike(b.X, b.Y)
	switch {
	case b.X.Rank() < 2:
		d.refuse("X", tensor.ErrShape, "it is %v, and must be [N, C, spatial…]", b.X)
	case isSet(&b.RunningMean) != isSet(&b.RunningVariance) || !b.Training && !isSet(&b.RunningMean):
		d.refuse("RunningMean and RunningVariance", ErrInvalid, "set both, or for training neither")
	case !b.Training && (isSet(&b.Mean) || isSet(&b.InvStdDev)):
		d.refuse("Mean and InvStdDev", ErrInvalid, "only training saves them")
	case !(b.Momentum >= 0 && b.Momentum <= 1):
		d.refuse("Momentum", ErrInvalid, "it is %v, and must be from 0 to 1", b.Momentum)
	case b.Training && b.X.Len() == 0:
		d.refuse("X", tensor.ErrShape, "%v has no values to take statistics of", b.X)
	}
}

func (b *BatchNormDesc) axes() []int {
	if b.PerActivation {
		return []int{0}
	}
	return slices.Delete(formula.Axes(0, b.X.Rank()), 1, 2)
}

// perMean views a tensor that has a value for each mean, so that it broadcasts to X.
func (b *BatchNormDesc) perMean(d *draft, r formula.Ref) formula.Ref {
	return d.viewed(r, formula.Collapsed(b.X.Shape(), b.axes())...)
}

func (b *BatchNormDesc) normalisation(d *draft) *normalisation {
	n := &normalisation{shape: b.X.Shape(), axes: b.axes(), epsilon: b.Epsilon}
	n.checkEpsilon(d)
	n.scale = b.perMean(d, d.input("Scale", b.Scale))
	return n
}

// running gives n the running mean, and returns what computes the inverse deviation, in type t.
func (b *BatchNormDesc) running(d *draft, n *normalisation) func(*formula.Step, tensor.DType) expr.Expr {
	n.mean = b.perMean(d, d.input("RunningMean", b.RunningMean))
	variance := b.perMean(d, d.input("RunningVariance", b.RunningVariance))
	return func(s *formula.Step, t tensor.DType) expr.Expr { return n.inverseDeviation(s, s.ReadAs(t, variance)) }
}

func (b *batchNorm) forward(d *draft) {
	if b.check(d); d.Failed() {
		return
	}
	t, x, y := b.X.DType().Compute(), d.input("X", b.X), d.output("Y", b.Y, "X", "Residual")
	n, finish := b.normalisation(d), b.after.declare(d)
	n.bias = b.perMean(d, d.input("Bias", b.Bias))
	a := affine{factor: n.statistic(d, t)}
	if b.Training {
		a.mean = n.statistic(d, t)
		n.channelMoments(d, x, func(s *formula.Step, mean, variance expr.Expr) {
			invStdDev, count := n.inverseDeviation(s, variance), float64(s.Length())
			s.Write(a.mean, mean)
			s.Write(a.factor, n.scaled(s, invStdDev))
			s.Write(b.perMean(d, d.output("Mean", b.Mean)), mean)
			s.Write(b.perMean(d, d.output("InvStdDev", b.InvStdDev)), invStdDev)
			b.follow(s, b.perMean(d, d.output("RunningMean", b.RunningMean)), mean, 1)
			b.follow(s, b.perMean(d, d.output("RunningVariance", b.RunningVariance)), variance, count/max(count-1, 1))
		})
	} else {
		running := b.running(d, n)
		a.mean = n.mean
		d.Map(a.factor.Layout.Shape(), func(s *formula.Step) { s.Write(a.factor, n.scaled(s, running(s, t))) })
	}
	d.Map(n.shape, func(s *formula.Step) {
		value, _ := finish(s, n.apply(s, a, s.Read(x)))
		s.Write(y, value)
	})
}

// follow moves a running statistic towards value · factor.
func (b *BatchNormDesc) follow(s *formula.Step, running formula.Ref, value expr.Expr, factor float64) {
	if t := value.Type(); running.IsSet() {
		kept := expr.Mul(s.ReadAs(t, running), s.Scalar(t, 1-b.Momentum))
		s.Write(running, expr.Add(kept, expr.Mul(value, s.Scalar(t, b.Momentum*factor))))
	}
}

// restoreStatistics gives n the statistics that the forward direction used.
func (b *BatchNormDesc) restoreStatistics(d *draft, n *normalisation, x formula.Ref) {
	if b.Training {
		n.mean, n.invStdDev = b.perMean(d, d.input("Mean", b.Mean)), b.perMean(d, d.input("InvStdDev", b.InvStdDev))
		n.recompute(d, x)
		return
	}
	t, running := b.X.DType().Compute(), b.running(d, n)
	n.invStdDev = n.statistic(d, t)
	d.Map(n.invStdDev.Layout.Shape(), func(s *formula.Step) { s.Write(n.invStdDev, running(s, t)) })
}

func (b *batchNorm) backward(d *draft) {
	t := b.X.DType().Compute()
	x, dy, dx := d.input("X", b.X), d.input("DY", b.Y), d.output("DX", b.X, "X", "DY")
	n, finish := b.normalisation(d), b.after.declare(d)
	if b.after.function.Op != Identity {
		n.bias = b.perMean(d, d.input("Bias", b.Bias))
	}
	b.restoreStatistics(d, n, x)
	a, c := affine{n.mean, n.statistic(d, t)}, correction{}
	if b.Training {
		c = correction{n.statistic(d, t), n.statistic(d, t)}
	}
	writeFactor, isBare := func(s *formula.Step) { s.Write(a.factor, n.scaled(s, s.ReadAs(t, n.invStdDev))) }, b.after.function.Op == Identity
	if !isBare {
		d.Map(a.factor.Layout.Shape(), writeFactor)
	}
	// read returns x, and the gradient by the activation's input, which it finds as Forward does.
	read := func(s *formula.Step) (in, g expr.Expr) {
		if in, g = s.Read(x), s.ReadAs(t, dy); !isBare {
			_, slope := finish(s, n.apply(s, a, in))
			g = expr.Mul(g, slope)
		}
		return in, g
	}
	// Storing g is faster than finding a costly slope twice, except on a GPU that waits for wide elements anyway.
	var kept formula.Ref
	if b.after.function.isCostly() && (!d.Target().IsGPU() || b.X.DType() != t) {
		kept = d.Temporary(orderedLike(b.X, b.X.DType()))
	}
	d.Reduce(n.shape, n.axes, func(s *formula.Step) {
		in, g := read(s)
		s.Write(kept, g)
		centred, invStdDev := expr.Sub(in, s.ReadAs(t, n.mean)), s.ReadAs(t, n.invStdDev)
		sum, productSum := s.Sum(g), expr.Mul(s.Sum(expr.Mul(g, centred)), invStdDev)
		s.Write(b.perMean(d, d.output("DBias", b.Bias)), sum)
		s.Write(b.perMean(d, d.output("DScale", b.Scale)), productSum)
		if isBare {
			writeFactor(s)
		}
		c.write(s, n.scaled(s, sum), n.scaled(s, productSum), invStdDev, s.Length())
	})
	if kept.IsSet() {
		read = func(s *formula.Step) (in, g expr.Expr) { return s.Read(x), s.ReadAs(t, kept) }
	}
	d.Map(n.shape, func(s *formula.Step) {
		in, g := read(s)
		s.Write(dx, a.gradient(s, c, in, g))
		s.Write(d.output("DResidual", b.after.residual, "Residual", "DY"), g)
	})
}
