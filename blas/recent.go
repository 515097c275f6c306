package blas

import (
	"math/rand/v2"

	"github.com/shale-go/shale/tensile"
)

// remember may make p the routine's recent call. It mostly does not, so that
// goroutines with different shapes seldom write to what all of them read.
func (r *routine) remember(p *prepared) {
	const odds = 64
	if p.entries == 0 && rand.Uint32()%odds == 0 {
		r.recent.Store(p)
	}
}

// compare reports whether a call of p's routine repeats p's signature; p may be nil. If so, the
// call is sound when it plainly passes checkMemory: its views are in Go memory, are long enough,
// and do not reach into an output.
func (p *prepared) compare(h *tensile.Handle, v variant, views []*view) (repeats, sound bool) {
	if p == nil || p.variant != v || p.device != h.Device() || p.option != h.Option() {
		return false, false
	}
	var starts [maxViews]uintptr
	sound = p.usesGoMemory
	for i, view := range views {
		if !p.operands[i].equal(&view.storage) || view.rare != nil {
			return false, false
		}
		if view.span.Device() != nil || view.span.Len() < p.extents[i] {
			sound = false
		}
		starts[i] = view.span.Address()
	}
	for _, pair := range p.pairs {
		if p.meet(pair, starts[pair.output], starts[pair.other]) {
			return true, false
		}
	}
	return true, sound
}
