package conv

import (
	"slices"

	"github.com/shale-go/shale/tensile/problem"
)

// implicitGemm is a matrix product whose rows are the patches under the filter,
// gathered from the image as they are read. Groups are a batch axis.
var implicitGemm = Solver{
	Name: "implicit-gemm", Exact: true, panelsSuffice: true,
	applies: func(*Problem) bool { return true },
	cost: func(p *Problem, m machine) float64 {
		summed, _ := p.channels()
		run := summed * p.Slides()[p.Axes-1].Taps
		if p.Direction == Weights {
			run = 1 // the patches run across the channels
		}
		cost := m.products(p) + copying(m.gather, p.patchElements(summed), run) + m.parted(p) + m.step*float64(product(p.classes()))
		if !p.readsChunks() {
			const widestTile = 128 // each fetches the patches again
			cost += m.loose * max(p.patchElements(summed), m.products(p)/widestTile)
		}
		return cost
	},
	correlate: multiplyPatches,
	gradient: func(r *Recipe, g gradient) {
		c := g.exchanged()
		if len(c.slides) < problem.MaxSpatial && g.x.closer(-1, -2) {
			c = c.alongImages()
		}
		multiplyPatches(r, c)
	},
}

// asMatrix is [group, taps and channels in, channels out].
var asMatrix = form{func(r *Recipe, w ref) ref {
	if w.dtype.Size() == 1 { // bytes are multiplied in groups along the depth
		return r.joined(w.move(-1, 1), 2, -1).move(1, -1)
	}
	return r.joined(w, 1, -2)
}}

func multiplyPatches(r *Recipe, c correlation) {
	r.multiplyImages(c.y, c.x, r.weights(c, &asMatrix), c.slides)
}

// multiplyImages is multiply for images y of any layout.
func (r *Recipe) multiplyImages(y output, x, w ref, slides []problem.Slide) {
	r.through(y, x.dtype, y.joins(2, -2), func(y output) { r.multiply(y, x, w, slides...) })
}

// alongImages makes c's batch a last spatial axis, so that neighbouring rows of the
// product come from neighbouring images. In an exchanged gradient those are channels.
func (c correlation) alongImages() correlation {
	inwards := func(v ref) ref { return v.move(0, -2).repeat(0, 1) }
	c.x, c.y, c.w = inwards(c.x), c.y.view(inwards), c.w.repeat(len(c.w.axes)-2, 1)
	c.slides = append(slices.Clip(c.slides), oneTap)
	return c
}
