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
