package conv

import (
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
)

// im2colGemm copies the patches under the filter to the rows of a matrix, a band
// at a time, and multiplies that. Backward-data multiplies first, and adds each row
// of the product back to its patch.
var im2colGemm = Solver{
	Name: "im2col-gemm", Exact: true,
	applies: func(*Problem) bool { return true },
	cost: func(p *Problem, m machine) float64 {
		moving := copying(2*m.move, p.patchElements(p.In), p.In*p.Slides()[p.Axes-1].Taps) + 3*m.step
		if p.Direction != Data {
			return m.products(p) + moving + m.parted(p)
		}
		adding := 3*m.move*float64(p.X.Len()) + m.step*float64(product(apart(p.Slides(), p.Y.Shape()[2:])))
		return float64(p.Groups)*m.product(p.positions(), p.tapCount()*p.In, p.Out) + moving + adding
	},
	correlate: func(r *Recipe, c correlation) {
		w := r.weights(c, &asMatrix)
		for _, band := range c.bands(r.patchBand(c.w), 1) {
			r.scoped(func() {
				rows := r.im2col(band.x, band.slides, positions(band.y.ref))
				r.multiplyRows(band.y, rows.join(2, -2), w)
			})
		}
	},
	scatter: col2im,
	gradient: func(r *Recipe, g gradient) {
		bands := g.bands(r.patchBand(g.w.ref), 1)
		// The long rows of the patches go along the product's columns.
		turned := g.w.view(func(w ref) ref { return w.move(-1, 1) })
		r.accumulate(turned, bands, turned.joins(2, -1), func(band gradient) {
			rows := r.asRows(r.im2col(band.x, band.slides, positions(band.y)))
			r.multiply(band.w.view(func(w ref) ref { return w.join(2, -1) }), r.asRows(band.y).move(-1, -2), rows)
		})
	},
}

// patchBand returns how many positions' patches, for the filter w, to hold at a time.
func (r *Recipe) patchBand(w ref) int {
	const least = 256 // or the weights would be fetched for too little work
	return max(r.machine.cache/2/(w.len()/w.dim(-1)*w.dtype.Size()), least)
}

// im2col returns the patches of x as images whose channels are a whole patch.
func (r *Recipe) im2col(x ref, slides []problem.Slide, counts []int) ref {
	all := patches(r.padded(x, slides, reaches(slides, counts)), slides, counts)
	return r.dense(all.move(1, 0)).move(0, 1).join(2+len(slides), -1)
}

// apart returns, for each axis, how many positions apart two patches must be so as not to overlap.
func apart(slides []problem.Slide, counts []int) []int {
	distances := make([]int, len(slides))
	for i, s := range slides {
		distances[i] = min(ceilDiv(reach(s, 1), s.Stride), counts[i])
	}
	return distances
}

func col2im(r *Recipe, s scattering) {
	t, sizes := s.y.dtype.Compute(), reaches(s.slides, positions(s.y))
	for i, slide := range s.slides {
		sizes[i] = max(sizes[i], slide.Pad+s.x.dim(2+i))
	}
	w := r.joined(s.w.move(-1, 1), 2, -1)
	sums := r.images(t, s.x.ref, sizes)
	r.zero(output{ref: sums}, t)
	for _, band := range (correlation{x: sums, y: output{ref: s.y}, slides: unpadded(s.slides)}).bands(r.patchBand(s.w), 1) {
		r.scoped(func() {
			counts := positions(band.y.ref)
			to := patches(band.x, band.slides, counts)
			rows := r.temporary(t, to.shape()...)
			r.multiplyRows(output{ref: rows.join(2+len(counts), -1)}, r.joined(band.y.ref, 2, -2), w)
			r.addPatches(to, rows, apart(band.slides, counts))
		})
	}
	for i, slide := range s.slides {
		sums = sums.slice(2+i, slide.Pad, s.x.dim(2+i), 1)
	}
	r.copy(s.x, sums)
}

// addPatches adds rows to the patches that they stand for, in rounds whose patches do not overlap.
func (r *Recipe) addPatches(to, rows ref, distances []int) {
	for round := 0; round < product(distances) && r.err == nil; round++ {
		to, rows := to, rows
		for i, first := range unravel(round, distances) {
			count := ceilDiv(to.dim(2+i)-first, distances[i])
			to, rows = to.slice(2+i, first, count, distances[i]), rows.slice(2+i, first, count, distances[i])
		}
		r.store(accumulator(to), expr.Arg(0, rows.dtype), rows)
	}
}
