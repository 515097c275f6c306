package conv

import "github.com/shale-go/shale/tensile/problem"

// depthwise slides each channel's own filter over it, many channels at a time.
// It applies to real numbers, where each result comes from one channel.
var depthwise = Solver{
	Name: "depthwise", Exact: true,
	applies: func(p *Problem) bool {
		summed, _ := p.channels()
		return summed == 1 && !p.Sum.IsComplex() && (p.Direction != Weights || p.Axes < problem.MaxSpatial)
	},
	cost: func(p *Problem, m machine) float64 {
		_, made := p.channels()
		return windowCost(p, m, p.Groups*made)
	},
	correlate: slide,
	gradient: func(r *Recipe, g gradient) {
		g.x = r.channelsLast(g.x)
		slide(r, g.exchanged().alongChannels())
	},
}

// windowCost returns the cost of a Window that makes so many of p's channels.
func windowCost(p *Problem, m machine, made int) float64 {
	summed, _ := p.channels()
	cost := m.window*p.positions()*float64(p.tapCount()*summed+6)*lanes(made) + m.step*float64(product(p.classes()))
	if p.Direction == Weights && !m.lanesOnly {
		cost *= p.positions() // each thread would make a whole sum
	}
	return cost
}

// slide computes a correlation that sums over one channel, as a Window.
func slide(r *Recipe, c correlation) {
	made := c.y.dim(-1)
	x := c.x.at(-1, 0).move(1, -1)
	x = r.joined(x.repeat(len(x.axes), made), -2, -1)
	w := r.joined(c.w.at(-2, 0).move(0, -2), -2, -1)
	y := c.y.view(func(y ref) ref { return y.move(1, -2) })
	fits := y.joins(-2, -1)
	if alongChannels := x.stride(-1) == 0 || x.stride(-1) == 1; alongChannels && x.dim(-1) > 1 {
		if fits = y.isDenseAlong(-2); w.stride(-1) != 1 {
			w = r.dense(w)
		}
	}
	r.through(y, x.dtype, fits, func(y output) {
		y = y.view(func(v ref) ref { return v.join(-2, -1) })
		r.then(problem.Window{
			Y: y.layout(), X: x.layout(), Slides: c.slides, Op: problem.WeightedSum, Weights: w.layout(), Epilogue: y.fused(x.dtype),
		}, append([]ref{y.ref, x, w}, y.inputs...)...)
	})
}
