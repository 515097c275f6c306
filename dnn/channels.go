package dnn

import (
	"slices"

	"github.com/shale-go/shale/dnn/internal/formula"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// The batch and group norms work by channel. One reading of the images gives a few sums
// for each channel; small steps turn those into coefficients; and a second reading applies
// them. Both readings run along memory, whichever way the channels lie.

// channelMoments adds a step that takes the mean and the variance of x along n's axes, and hands them to use.
//
// A second pass over an x that no cache holds would cost a second reading. So both sums are
// then taken in one, about the mean of a sample. A sixteenth of the values cannot lie more
// than four deviations from the mean of all, and so at most four bits cancel.
func (n *normalisation) channelMoments(d *draft, x formula.Ref, use func(s *formula.Step, mean, variance expr.Expr)) {
	const share = 16
	long := slices.IndexFunc(n.axes, func(axis int) bool { return n.shape[axis] >= share/2 })
	if long < 0 || x.Layout.Extent() <= d.Target().L2 {
		d.Reduce(n.shape, n.axes, func(s *formula.Step) {
			mean, variance := n.moments(s, s.Read(x))
			use(s, mean, variance)
		})
		return
	}
	sample, part, centre := x, slices.Clone(n.shape), n.statistic(d, x.Layout.DType().Compute())
	part[n.axes[long]] = (part[n.axes[long]] + share - 1) / share
	sample.Layout = tensor.Strided(x.Layout.DType(), part, x.Layout.Strides())
	d.Reduce(part, n.axes, func(s *formula.Step) { s.Write(centre, average(s, s.Read(sample))) })
	d.Reduce(n.shape, n.axes, func(s *formula.Step) {
		about := s.Read(centre)
		offset := expr.Sub(s.Read(x), about)
		shift, spread := average(s, offset), average(s, square(offset))
		use(s, expr.Add(about, shift), expr.ReLU(expr.Sub(spread, square(shift))))
	})
}

// An affine is (x − mean) · factor + Bias. The factor is Scale · invStdDev.
type affine struct{ mean, factor formula.Ref }

func (n *normalisation) apply(s *formula.Step, a affine, x expr.Expr) expr.Expr {
	return n.shifted(s, n.standardised(x, s.ReadAs(x.Type(), a.mean), s.Read(a.factor)))
}

// A correction is what DX needs beside DY · factor, since X moves the statistics too:
// (x − mean) · slope + offset.
type correction struct{ slope, offset formula.Ref }

// write stores c, given the sums over count values of g, the gradient of the standardised
// values, and of g times those values.
func (c correction) write(s *formula.Step, sum, productSum, invStdDev expr.Expr, count int) {
	share := expr.Mul(invStdDev, s.Scalar(sum.Type(), -1/float64(count)))
	s.Write(c.slope, expr.Mul(expr.Mul(productSum, invStdDev), share))
	s.Write(c.offset, expr.Mul(sum, share))
}

// gradient returns DX. The correction may be absent.
func (a affine) gradient(s *formula.Step, c correction, x, dy expr.Expr) expr.Expr {
	direct := expr.Mul(dy, s.Read(a.factor))
	if !c.slope.IsSet() {
		return direct
	}
	return expr.Add(direct, expr.Add(expr.Mul(expr.Sub(x, s.ReadAs(x.Type(), a.mean)), s.Read(c.slope)), s.Read(c.offset)))
}
