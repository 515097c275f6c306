package conv

import "github.com/shale-go/shale/tensile/problem"

// fewChannels is the most whose pixels lie close enough to share the first level of cache.
const fewChannels = 64

// direct keeps a tile of results in registers, and reads the image where it lies, a
// group at a time. It applies to few channels, whose patches are too short to copy well.
var direct = Solver{
	Name: "direct", Exact: true,
	applies: func(p *Problem) bool {
		const mostGroups = 256
		summed, _ := p.channels()
		return p.Groups <= mostGroups && summed <= fewChannels && p.Axes < problem.MaxSpatial && !p.Sum.IsComplex()
	},
	cost: func(p *Problem, m machine) float64 {
		_, made := p.channels()
		cost := float64(p.Groups) * windowCost(p, m, made) * m.stalls(p)
		if p.Groups > 1 || p.Direction == Weights {
			cost += copying(m.move, float64(p.X.Len()), p.In) + m.step*float64(p.Groups*product(p.classes()))
		}
		return cost
	},
	correlate: func(r *Recipe, c correlation) {
		for group := range c.w.dim(0) {
			r.scoped(func() {
				one := c
				one.x, one.w, one.y = c.x.slice(1, group, 1, 1), c.w.slice(0, group, 1, 1), c.y.slice(1, group, 1, 1)
				if c.w.dim(0) > 1 { // or the other groups would keep its pixels far apart
					one.x = r.dense(one.x)
				}
				slide(r, one.alongChannels())
			})
		}
	},
	// Y slides over X a band at a time, since each channel and each row of taps reads
	// the band again. X is padded first, so that a row of taps is one tile.
	gradient: func(r *Recipe, g gradient) {
		bands := g.bands(r.machine.cache/2/(g.y.dim(1)*g.y.dim(-1)*g.y.dtype.Size()), 1)
		r.accumulate(g.w, bands, true, func(band gradient) {
			sizes := reaches(band.slides, positions(band.y))
			for group := range g.w.dim(0) {
				r.scoped(func() {
					x := r.padded(band.x.slice(1, group, 1, 1), band.slides, sizes)
					one := gradient{x, band.y.slice(1, group, 1, 1), band.w.slice(0, group, 1, 1), unpadded(band.slides)}
					slide(r, one.exchanged().alongChannels())
				})
			}
		})
	},
}

// stalls returns how many times longer direct takes to make images on a CPU than its arithmetic does. Each tile reads a
// group's whole filter again, and pixels whose taps reach the padding at a line's ends have a tile each.
func (m machine) stalls(p *Problem) float64 {
	const pastL1, pastL2 = 1.15, 2.3 // where the filter does not stay in that cache
	const planes = 4                 // of a picture, whose patches copy so slowly that only a vast filter counts
	summed, _ := p.channels()
	line, length, bytes := p.Slides()[p.Axes-1], max(p.Y.Dim(-1), 1), p.tapCount()*p.In*p.Out*p.DType.Size()
	ends := 1 + min(float64(line.Pad+line.PadAfter)/float64(line.Stride)/float64(length), 1)
	switch {
	case !m.lanesOnly || p.Direction == Weights:
		return 1
	case bytes > m.l2/4:
		return pastL2 * ends
	case summed <= planes:
		return 1
	case bytes > m.l1:
		return pastL1 * ends
	}
	return ends
}
