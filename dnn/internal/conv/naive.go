package conv

import (
	"sort"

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

// tapsInside returns the first tap that is not before the image at a position, and the first that is past it.
// Neither rises with the position.
func tapsInside(s problem.Slide, size, position int) (first, past int) {
	start := position*s.Stride - s.Pad
	return min(ceilDiv(max(-start, 0), s.Dilation), s.Taps), min(ceilDiv(max(size-start, 0), s.Dilation), s.Taps)
}

// sumRegions cuts c, along an axis and those after it, into regions that meet no padding.
func sumRegions(r *Recipe, c correlation, axis int) {
	if axis == len(c.slides) {
		sumProducts(r, c)
		return
	}
	s, size, count := c.slides[axis], c.x.dim(2+axis), c.y.dim(2+axis)
	for start, end := 0, 0; start < count && r.err == nil; start = end {
		first, past := tapsInside(s, size, start)
		end += sort.Search(count-start, func(i int) bool {
			f, p := tapsInside(s, size, start+i)
			return f != first || p != past
		})
		if first == past {
			r.zero(c.y.slice(2+axis, start, end-start, 1), c.x.dtype)
			continue
		}
		region := c.crop(axis, start, end-start).from(axis, first*s.Dilation)
		region.slides[axis].Taps, region.w = past-first, c.w.slice(1+axis, first, past-first, 1)
		sumRegions(r, region, axis+1)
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
