package pass

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
)

// WithLayers returns the Pipeline with a pass that sees the main graph's convolutions and products in their
// last form, and still in float32. What that pass quantises is then found as in any quantised model.
func WithLayers(run func(g *ir.Graph)) []Pass {
	var main *ir.Graph
	onMain := func(g *ir.Graph) {
		if main == nil { // it comes before its bodies
			main = g
			run(g)
		}
	}
	at := position(Pipeline, "unsigned")
	shaping := Pipeline[position(Pipeline, "projections") : position(Pipeline, "batchnorm")+1]
	return slices.Concat(Pipeline[:at], shaping, []Pass{{"calibration", onMain}}, Pipeline[at:])
}

func position(passes []Pass, name string) int {
	return slices.IndexFunc(passes, func(p Pass) bool { return p.Name == name })
}
