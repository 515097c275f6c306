package dnn

import (
	"cmp"
	"slices"

	"github.com/shale-go/shale/dnn/internal/formula"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

func (g *GroupNormDesc) groups() int { return cmp.Or(g.Groups, g.X.Dim(1), 1) }

// A grouping views images as [N, Groups, C/Groups, spatial…].
type grouping struct {
	normalisation               // of groups
	channel       normalisation // of one channel of one image
	planes        []int         // the shape with a value for each of those
	t             tensor.DType
}

// The axes of a grouping that run over the images, and over a group's channels.
var overImages, withinGroup = []int{0}, []int{2}

func (g *GroupNormDesc) grouping(d *draft, mean, invStdDev formula.Ref) *grouping {
	shape := slices.Concat([]int{g.X.Dim(0), g.groups(), g.X.Dim(1) / g.groups()}, g.X.Shape()[2:])
	n := &grouping{t: g.X.DType().Compute()}
	n.normalisation = normalisation{shape: shape, axes: formula.Axes(2, len(shape)), epsilon: g.Epsilon}
	n.channel = normalisation{shape: shape, axes: n.axes[1:]}
	n.planes = formula.Collapsed(shape, n.channel.axes)
	n.scale = n.perChannel(d, d.input("Scale", g.Scale))
	n.mean = d.viewed(mean, formula.Collapsed(shape, n.axes)...)
	n.invStdDev = d.viewed(invStdDev, formula.Collapsed(shape, n.axes)...)
	return n
}

func (n *grouping) perChannel(d *draft, r formula.Ref) formula.Ref {
	return d.viewed(r, n.planes[1]*n.planes[2]).Reshape(n.planes[1:]...)
}

func (n *grouping) groupLength() int { return tensor.Dense(n.t, n.shape[2:]...).Len() }

func (n *grouping) perPlane(d *draft) formula.Ref { return n.channel.statistic(d, n.t) }

// measure adds the steps that hand each group's statistics to use, which runs once for each plane.
// A group's variance is the mean of its channels', plus the variance of their means.
func (n *grouping) measure(d *draft, x formula.Ref, use func(s *formula.Step, mean, invStdDev expr.Expr)) {
	means, variances := n.perPlane(d), n.perPlane(d)
	n.channel.channelMoments(d, x, func(s *formula.Step, mean, variance expr.Expr) {
		s.Write(means, mean)
		s.Write(variances, variance)
	})
	d.Reduce(n.planes, withinGroup, func(s *formula.Step) {
		mean, between := n.moments(s, s.Read(means))
		use(s, mean, n.inverseDeviation(s, expr.Add(between, average(s, s.Read(variances)))))
	})
}

func (g *GroupNormDesc) check(d *draft) {
	d.alike(g.X, g.Y)
	if g.X.Rank() < 2 || g.X.Rank() >= tensor.MaxRank {
		d.refuse("X", tensor.ErrShape, "it is %v, and must have 2 to %d axes", g.X, tensor.MaxRank-1)
	}
	if g.Groups < 0 || g.X.Dim(1)%g.groups() != 0 {
		d.refuse("Groups", ErrInvalid, "%d must be positive and divide the %d channels of X", g.Groups, g.X.Dim(1))
	}
}

func (g *GroupNormDesc) forward(d *draft) {
	if g.check(d); d.Failed() {
		return
	}
	n := g.grouping(d, d.output("Mean", g.Mean), d.output("InvStdDev", g.InvStdDev))
	n.checkEpsilon(d)
	x, y := d.input("X", g.X).Reshape(n.shape...), d.output("Y", g.Y, "X").Reshape(n.shape...)
	n.bias = n.perChannel(d, d.input("Bias", g.Bias))
	epilogue := d.epilogue(g.Epilogue)
	for i, in := range epilogue.Inputs {
		epilogue.Inputs[i].Layout = in.Layout.Broadcast(g.Y.Shape()...).Reshape(n.shape...)
	}
	// A group that lies in one piece stays in a cache between the passes. But a CPU takes a
	// row along which Scale changes a pass at a time, over all the images.
	if t := d.Target(); g.X.IsDense() && (t.IsGPU() || n.planes[2] == 1 || g.X.Extent() <= t.L2) {
		n.byRows(d, func(s *formula.Step) expr.Expr { return s.Read(x) }, y, epilogue)
		return
	}
	d.InSlabs(g.X, func() {
		a := affine{n.perPlane(d), n.perPlane(d)}
		n.measure(d, x, func(s *formula.Step, mean, invStdDev expr.Expr) {
			s.Write(a.mean, mean)
			s.Write(a.factor, n.scaled(s, invStdDev))
			s.Write(n.mean, mean)
			s.Write(n.invStdDev, invStdDev)
		})
		d.Map(n.shape, func(s *formula.Step) { s.Write(y, s.Apply(epilogue, n.apply(s, a, s.Read(x)))) })
	})
}

func (g *GroupNormDesc) backward(d *draft) {
	d.unfused(g.Epilogue)
	n := g.grouping(d, d.input("Mean", g.Mean), d.input("InvStdDev", g.InvStdDev))
	x, dy := d.input("X", g.X).Reshape(n.shape...), d.input("DY", g.Y).Reshape(n.shape...)
	dx := d.output("DX", g.X, "X", "DY").Reshape(n.shape...)
	dScale, dBias := n.perChannel(d, d.output("DScale", g.Scale)), n.perChannel(d, d.output("DBias", g.Bias))
	const mostHeld = 8192 // elements of a row in a GPU's registers
	if d.Target().IsGPU() && g.X.IsDense() && n.groupLength() <= mostHeld {
		n.gradientByRows(d, x, dy, dx, dScale, dBias)
		return
	}
	sums, productSums := n.perPlane(d), n.perPlane(d)
	d.InSlabs(g.X, func() { n.gradient(d, x, dy, dx, sums, productSums) })
	d.Reduce(n.planes, overImages, func(s *formula.Step) {
		s.Write(dScale, s.Sum(s.Read(productSums)))
		s.Write(dBias, s.Sum(s.Read(sums)))
	})
}

// gradient adds the steps that find dx, and each plane's sums of dy and of dy times the standardised x.
func (n *grouping) gradient(d *draft, x, dy, dx, sums, productSums formula.Ref) {
	a, c := affine{n.perPlane(d), n.perPlane(d)}, correction{n.perPlane(d), n.perPlane(d)}
	inverses := n.perPlane(d)
	spread := func(s *formula.Step, mean, invStdDev expr.Expr) {
		s.Write(a.mean, mean)
		s.Write(inverses, invStdDev)
		s.Write(a.factor, n.scaled(s, invStdDev))
	}
	if n.mean.IsSet() && n.invStdDev.IsSet() {
		d.Map(n.planes, func(s *formula.Step) { spread(s, s.Read(n.mean), s.ReadAs(n.t, n.invStdDev)) })
	} else {
		n.measure(d, x, spread)
	}
	d.Reduce(n.shape, n.channel.axes, func(s *formula.Step) {
		gradient := s.ReadAs(n.t, dy)
		s.Write(sums, s.Sum(gradient))
		s.Write(productSums, expr.Mul(s.Sum(expr.Mul(gradient, expr.Sub(s.Read(x), s.Read(a.mean)))), s.Read(inverses)))
	})
	d.Reduce(n.planes, withinGroup, func(s *formula.Step) {
		c.write(s, s.Sum(n.scaled(s, s.Read(sums))), s.Sum(n.scaled(s, s.Read(productSums))), s.Read(inverses), n.groupLength())
	})
	d.Map(n.shape, func(s *formula.Step) { s.Write(dx, a.gradient(s, c, s.Read(x), s.ReadAs(n.t, dy))) })
}
