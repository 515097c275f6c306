package conv

import (
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
)

// A winograd nests a toomCook algorithm for three taps along two axes. It transforms
// tiles of the image, and the filter; multiplies them at each point of the tile, which
// sums over the channels; and transforms the products back. A tile of 4×4 results
// takes 36 multiplications for each pair of channels, where the definition takes 144.
//
// The gradient of the weights uses the same matrices: Gᵀ·Σ((A·y) ⊙ (Bᵀ·d)).
type winograd struct {
	line        toomCook
	transformed form
}

// winogradSolver takes zero, and then pairs of opposite points. Those near 1 round best.
func winogradSolver(name string, points ...float64) *Solver {
	w := &winograd{line: newToomCook(points, 3)}
	w.transformed.make = w.transformFilter
	return &Solver{
		Name: name, panelsSuffice: true,
		applies: func(p *Problem) bool { return p.suitsWinograd() && p.Sum.IsFloat() },
		cost:    w.cost, correlate: w.correlate, gradient: w.gradient,
	}
}

func (g *Geometry) suitsWinograd() bool {
	fits := func(s problem.Slide) bool { return s.Stride == 1 && (s.Taps == 1 || s.Taps == 3 && s.Dilation == 1) }
	return g.DType.IsFloat() && g.Axes <= 2 && g.every(fits) && g.tapCount() > 1
}

// along returns the algorithm for an axis of so many taps.
func (w *winograd) along(taps int) toomCook {
	if taps == 1 {
		return unit
	}
	return w.line
}

func (t toomCook) points() int  { return len(t.a) }
func (t toomCook) outputs() int { return len(t.a[0]) }

func (w *winograd) cost(p *Problem, m machine) float64 {
	tiles, points := float64(p.Y.Dim(0)), float64(p.Groups)
	for i, s := range p.Slides() {
		line := w.along(s.Taps)
		tiles, points = tiles*float64(ceilDiv(p.Y.Dim(2+i), line.outputs())), points*float64(line.points())
	}
	summed, made := p.channels()
	cost := m.wide * m.product(float64(summed), made, int(tiles))
	if p.Direction != Weights {
		n := mergeable(p.Groups, summed, made)
		points, summed, made = points/float64(n), n*summed, n*made
		cost = m.wide * m.product(tiles, made, summed)
	}
	// A Filter's transformed weights are several times its own, so they must repay their memory too.
	perWeight := m.keep / float64(p.Groups) // a filter in groups is small beside its neighbours'
	if !p.Packed {
		perWeight = 4 * m.move
	}
	cost += perWeight * float64(summed) * lanes(made)
	return points*(cost+1.5*m.move*tiles*(lanes(summed)+lanes(made))) + 3*m.step
}

func (w *winograd) tilingOf(filter ref) tiling {
	return tiling{w.along(filter.dim(1)), w.along(filter.dim(2))}
}

// filterTiles views [group, height, width, C, K] as a tile for each group and each of C.
func filterTiles(w ref) ref { return w.move(-2, 1).repeat(1, 1) }

// filterMatrices views the tiles of a filter as [point, group, C, K].
func filterMatrices(tiles ref) ref { return tiles.at(1, 0).join(2, 3).move(2, 0) }

// mergeable returns how many groups together are still no wider than one vector.
func mergeable(groups, summed, made int) int {
	n := max(int(lanes(1))/max(summed, made, 1), 1)
	for groups%n != 0 {
		n--
	}
	return n
}

// mergeGroups returns w with fewer, wider groups, whose matrices have the old ones
// along their diagonals. The zeros between them take lanes that would be idle.
func (r *Recipe) mergeGroups(w ref) ref {
	n := mergeable(w.dim(0), w.dim(-2), w.dim(-1))
	if n == 1 {
		return w
	}
	merged := r.temporary(w.dtype, w.dim(0)/n, w.dim(1), w.dim(2), n*w.dim(-2), n*w.dim(-1))
	r.zero(output{ref: merged}, w.dtype)
	diagonal := axis{n, w.dim(-2)*merged.stride(-2) + w.dim(-1)}
	blocks := merged.slice(-2, 0, w.dim(-2), 1).slice(-1, 0, w.dim(-1), 1).replace(1, 1, diagonal)
	r.copy(output{ref: blocks}, w.split(0, merged.dim(0)))
	return merged
}

func (w *winograd) transformFilter(r *Recipe, filter ref) ref {
	filter = r.mergeGroups(planarFilter(filter))
	t := w.tilingOf(filter)
	tiles := t.tiles(r, filter.dtype, filter.dim(0), 1, filter.dim(-2), filter.dim(-1))
	r.scoped(func() {
		if filter.stride(-1) != 1 {
			filter = r.dense(filter)
		}
		r.transform(output{ref: tiles}, filterTiles(filter), t.each(func(l toomCook) []expr.Expr { return l.g.times(filter.dtype) }))
	})
	return filterMatrices(tiles)
}

func (w *winograd) correlate(r *Recipe, c correlation) {
	const leastTiles = 48 // or the weights would be fetched for too little work
	c = c.planar()
	t, filter := w.tilingOf(c.w), r.weights(c, &w.transformed)
	groups := filter.dim(1)
	back := t.each(func(l toomCook) []expr.Expr { return l.a.transposedTimes(c.x.dtype) })
	c.x = r.channelsLast(c.x)
	for _, band := range c.bands(t.band(r, c.w, leastTiles), t[0].outputs()) {
		r.scoped(func() {
			products := t.covering(r, c.x.dtype, band.y.ref, groups*filter.dim(-1))
			r.multiply(output{ref: matrices(products, groups)}, matrices(t.cutImage(r, band.x, band.y.ref, band.slides), groups), filter)
			y := band.y.view(func(y ref) ref { return y.move(1, -2) })
			r.through(y, c.x.dtype, y.isDenseAlong(-2), func(y output) {
				r.transform(y.view(func(y ref) ref { return y.join(-2, -1) }), products, back)
			})
		})
	}
}

func (w *winograd) gradient(r *Recipe, g gradient) {
	const leastTiles = 192 // or the sums would be fetched for too little work
	c := correlation{x: g.x, y: output{ref: g.y}, slides: g.slides}.planar()
	g = gradient{r.channelsLast(c.x), r.channelsLast(c.y.ref), g.w.view(planarFilter), c.slides}
	t, groups, dtype := w.tilingOf(g.w.ref), g.w.dim(0), g.x.dtype
	// Vectors go along whichever channels the result has closer together.
	out, turned := g.w, g.w.closer(-2, -1)
	if turned {
		out = out.view(func(w ref) ref { return w.move(-1, -2) })
	}
	sums := t.tiles(r, dtype, groups, 1, out.dim(-2), out.dim(-1))
	for i, band := range g.bands(t.band(r, g.w.ref, leastTiles), t[0].outputs()) {
		r.scoped(func() {
			a := t.cutImage(r, band.x, band.y, band.slides)
			b := t.cut(r, band.y, band.y, unpadded(band.slides), func(l toomCook) (int, []expr.Expr) { return l.outputs(), l.a.times(dtype) })
			if turned {
				a, b = b, a
			}
			to := output{ref: filterMatrices(sums)}
			if i > 0 {
				to = accumulator(to.ref)
			}
			r.multiply(to, matrices(a, groups).move(-1, -2), matrices(b, groups))
		})
	}
	r.through(out, dtype, out.isDenseAlong(-1), func(out output) {
		r.transform(out.view(filterTiles), sums, t.each(func(l toomCook) []expr.Expr { return l.g.transposedTimes(dtype) }))
	})
}
