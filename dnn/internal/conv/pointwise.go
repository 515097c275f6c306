package conv

import (
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// pointwise is a plain matrix product, with a row for each position. It applies
// to a filter of one tap that visits every position once, in images whose
// positions are evenly spaced, and needs no workspace.
var pointwise = Solver{
	Name: "1x1-gemm",
	Applies: func(p *Problem) bool {
		for _, s := range p.Slides() {
			if s.Taps != 1 || s.Stride != 1 || s.Pad != 0 || s.PadAfter != 0 {
				return false
			}
		}
		return evenlySpaced(p.X) && p.storesRows()
	},
	recipe: func(p *Problem) (r recipe) {
		rows := func(l tensor.Layout) tensor.Layout { return asRows(p.byGroup(l)) }
		product := problem.Contraction{
			C: rows(p.Y), A: rows(p.X), B: p.matrix(p.W),
			PackedB:  p.Panels,
			Epilogue: p.epilogueAs(rows),
		}
		r.then(product, slotY, slotX, slotW, slotEpilogue)
		return r
	},
}
