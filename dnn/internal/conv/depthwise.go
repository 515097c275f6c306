package conv

import (
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// depthwise slides each channel's own filter over it, many channels at a time.
// It applies to real numbers in groups of one input and one output channel, and
// needs no workspace.
var depthwise = Solver{
	Name:    "depthwise",
	Applies: func(p *Problem) bool { return p.isDepthwise() },
	recipe: func(p *Problem) (r recipe) {
		channelsLast := func(l tensor.Layout) tensor.Layout { return moveLast(l, 1) }
		window := problem.Window{
			Y: channelsLast(p.Y), X: channelsLast(p.X),
			Slides:   p.Slides(),
			Op:       problem.WeightedSum,
			Weights:  moveLast(p.W, 0).Reshape(append(p.taps(), p.Groups)...),
			Epilogue: p.epilogueAs(channelsLast),
		}
		r.then(window, slotY, slotX, slotW, slotEpilogue)
		return r
	},
}

func (g *Geometry) isDepthwise() bool { return g.In == 1 && g.Out == 1 && !g.DType.IsComplex() }
