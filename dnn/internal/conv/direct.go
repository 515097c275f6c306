package conv

import "github.com/shale-go/shale/tensile/problem"

// fewChannels is as many as a first layer has.
const fewChannels = 4

// direct keeps a tile of results in registers, and reads the image where it lies.
// It applies to one group of few channels, whose patches are too short to copy well.
var direct = Solver{
	Name: "direct", Exact: true,
	applies: func(p *Problem) bool {
		summed, _ := p.channels()
		return p.Groups == 1 && summed <= fewChannels && p.Axes < problem.MaxSpatial && !p.Sum.IsComplex()
	},
	cost:      windowCost,
	correlate: func(r *Recipe, c correlation) { slide(r, c.alongChannels()) },
	gradient:  slideGradient,
}

// slideGradient slides Y over X, a band at a time, since each channel and each row of taps
// reads the band again. X is padded first, so that a row of taps is one tile.
func slideGradient(r *Recipe, g gradient) {
	bands := g.bands(r.machine.cache/2/(g.y.dim(-1)*g.y.dtype.Size()), 1)
	r.accumulate(g.w, bands, true, func(band gradient) {
		band.x, band.slides = r.padded(band.x, band.slides, reaches(band.slides, positions(band.y))), unpadded(band.slides)
		slide(r, band.exchanged().alongChannels())
	})
}
