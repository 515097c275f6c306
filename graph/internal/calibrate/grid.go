package calibrate

import (
	"math"
	"slices"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Grid says how a layer's input becomes bytes: in each channel, level n stands for
// (n − zero)·step. Saved programs keep it as JSON.
type Grid struct {
	Steps []float32 `json:"steps"`
	Zeros []uint8   `json:"zeros"`
	// Means are those of the samples.
	Means []float32 `json:"means"`
}

// Valid reports whether g is one that a survey can give.
func (g *Grid) Valid() bool {
	return len(g.Steps) > 0 && len(g.Zeros) == len(g.Steps) && len(g.Means) == len(g.Steps) && slices.Min(g.Steps) > 0
}

func (g *Grid) equal(other *Grid) bool {
	return slices.Equal(g.Steps, other.Steps) && slices.Equal(g.Zeros, other.Zeros)
}

func (g *Grid) hasOneZero() bool { return slices.Min(g.Zeros) == slices.Max(g.Zeros) }

// chooseGrid gives each channel a step that covers its range. A channel whose rounding
// would then matter less than the average one's gets a coarser step, which costs little,
// evens out the weights, and leaves room for inputs that the samples did not show.
func (s *surveyed) chooseGrid() *Grid {
	const levels = math.MaxUint8
	channels := len(s.reach)
	below, above := make([]float64, channels), make([]float64, channels)
	var allBelow, all float64
	for c := range channels {
		below[c], above[c] = max(-s.low.numbers[c], 0), max(s.high.numbers[c], 0)
		allBelow, all = allBelow+below[c], all+below[c]+above[c]
	}
	share := 0.0 // of the levels that lie below zero
	if allBelow > 0 {
		share = min(max(math.Round(levels*allBelow/all), 1), levels-1) / levels
	}
	spans, effect := make([]float64, channels), 0.0
	for c := range channels {
		if spans[c] = below[c] + above[c]; s.padded && share > 0 { // padding needs one zero point
			spans[c] = max(below[c]/share, above[c]/(1-share))
		}
		effect += spans[c] * math.Sqrt(s.reach[c]) / float64(channels)
	}
	widest := slices.Max(spans)
	if widest < 0x1p-80 {
		widest = 1
	}
	g, room := new(Grid), headroom(s.count.numbers[0])
	for c, span := range spans {
		if fair := math.Sqrt(room) * effect / math.Sqrt(s.reach[c]); fair < widest {
			span = max(span, fair, widest*0x1p-30)
		} else {
			span = widest
		}
		span *= room
		zero := share
		if !s.padded {
			zero = (below[c] + share*(span-below[c]-above[c])) / span
		}
		g.Steps, g.Zeros = append(g.Steps, float32(span/levels)), append(g.Zeros, uint8(math.Round(zero*levels)))
		g.Means = append(g.Means, float32(s.sum.numbers[c]/s.count.numbers[0]))
	}
	return g
}

// headroom is how far to stretch a range that was seen in so many values. Clipping costs
// far more than rounding, and the fewer the values, the further new ones will stray.
func headroom(values float64) float64 {
	const plenty, least, most = 50_000, 1.05, 4
	return min(max(math.Pow(plenty/values, 0.25), least), most)
}

func (g *Grid) parameters(b *ir.Builder, in input) (steps, zeros *ir.Value) {
	steps, zeros = along(b, g.Steps, in.axis, in.x.Rank()), along(b, g.Zeros, in.axis, in.x.Rank())
	if g.hasOneZero() {
		zeros = b.Tensor(tensor.Scalar(g.Zeros[0]))
	}
	return steps, zeros
}

func (g *Grid) levels(b *ir.Builder, in input) *ir.Value {
	// The largest level is that of the largest value, so a pool can read bytes too.
	if pool, ok := ir.DefinedBy[ir.Pool](in.x); ok && pool.Op == dnn.MaxPool && in.axis == 1 && len(in.x.Def.Results) == 1 {
		return b.Emit(pool, ir.Type{DType: tensor.Uint8, Shape: in.x.Shape}, g.levels(b, input{in.x.Def.Args[0], in.axis}))
	}
	steps, zeros := g.parameters(b, in)
	return b.Quantize(in.x, steps, zeros, tensor.Uint8)
}
