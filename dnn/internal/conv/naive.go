package conv

import (
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
)

// naive sums each result's products by the definition. It always applies, and needs no workspace.
var naive = Solver{
	Name: "naive", Exact: true,
	applies: func(*Problem) bool { return true },
	cost: func(p *Problem, m machine) float64 {
		const slowness = 16 // beside a Window, which keeps its sums in registers
		return slowness*m.window*p.patchElements(p.In)*float64(p.Out) + m.step*float64(p.tapCount()+1)
	},
	correlate: func(r *Recipe, c correlation) { sumRegions(r, c, 0) },
	gradient:  func(r *Recipe, g gradient) { sumRegions(r, g.exchanged(), 0) },
}

// tapsInside returns the first of the taps that lie in the image at a position, and how many do.
func tapsInside(s problem.Slide, size, position int) (first, count int) {
	start := position*s.Stride - s.Pad
	first, end := ceilDiv(max(-start, 0), s.Dilation), min(ceilDiv(max(size-start, 0), s.Dilation), s.Taps)
	if end <= first {
		return 0, 0
	}
	return first, end - first
}

// sumRegions cuts c, along an axis and those after it, into regions that meet no padding.
func sumRegions(r *Recipe, c correlation, axis int) {
	if axis == len(c.slides) {
		sumProducts(r, c)
		return
	}
	s, size, count := c.slides[axis], c.x.dim(2+axis), c.y.dim(2+axis)
	for start, end := 0, 0; start < count && r.err == nil; start = end {
		first, taps := tapsInside(s, size, start)
		for ; end < count; end++ {
			if f, n := tapsInside(s, size, end); f != first || n != taps {
				break
			}
		}
		region := c.crop(axis, start, end-start).from(axis, first*s.Dilation)
		if region.slides[axis].Taps, region.w = taps, c.w.slice(1+axis, first, taps, 1); taps == 0 {
			r.zero(region.y, c.x.dtype)
		} else {
			sumRegions(r, region, axis+1)
		}
	}
}

// sumProducts lays both factors out as [N, group, positions…, K, taps…, C].
func sumProducts(r *Recipe, c correlation) {
	counts := positions(c.y.ref)
	x, w := patches(c.x, c.slides, counts).repeat(2+len(counts), c.y.dim(-1)), c.w.move(-1, 1).repeat(0, c.y.dim(0))
	for i, count := range counts {
		w = w.repeat(2+i, count)
	}
	r.sum(c.y, expr.Mul(expr.Arg(0, x.dtype), expr.Arg(1, w.dtype)), x, w)
}

// sumChannels sets each element of the bias's gradient to the sum of one channel of y.
func (r *Recipe) sumChannels(bias output, y ref) { r.sum(bias, expr.Arg(0, y.dtype), y.move(1, 0)) }
