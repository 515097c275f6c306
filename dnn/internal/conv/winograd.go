package conv

import (
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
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
		Name:    name,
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
	cost := m.wide * m.product(tiles, made, summed)
	if p.Direction == Weights {
		cost = m.wide * m.product(float64(summed), made, int(tiles))
	}
	if !p.Packed {
		cost += 4 * m.move * float64(summed) * lanes(made)
	}
	return points*(cost+1.5*m.move*tiles*(lanes(summed)+lanes(made))) + 3*m.step
}

// A tiling is the algorithms down and across one image.
type tiling [2]toomCook

// each returns the expressions of one of the matrices, down and across.
func (t tiling) each(values func(toomCook) []expr.Expr) [2][]expr.Expr {
	return [2][]expr.Expr{values(t[0]), values(t[1])}
}

// transform takes refs as problem.Transform takes layouts.
func (r *Recipe) transform(y output, x ref, lines [2][]expr.Expr, slides ...problem.Slide) {
	r.then(problem.Transform{
		Y: y.layout(), X: x.layout(), Down: lines[0], Across: lines[1], Slides: slides, Epilogue: y.fused(x.dtype),
	}, append([]ref{y.ref, x}, y.inputs...)...)
}

// tiles reserves [batch, down, across, height, width, channels], in which each point of the tile has a matrix.
func (t tiling) tiles(r *Recipe, dtype tensor.DType, batch, down, across, channels int) ref {
	// An odd number of cache lines from one point to the next keeps them in different sets.
	line := 64 / dtype.Compute().Size()
	size := batch * down * across * channels
	v := r.temporary(dtype.Compute(), t[0].points(), t[1].points(), (ceilDiv(size, line)|1)*line)
	return v.slice(-1, 0, size, 1).split(-1, batch).split(-1, down).split(-1, across).move(0, -2).move(0, -2)
}

// matrices views the tiles of images as [point, group, tile, channels].
func matrices(tiles ref, groups int) ref {
	return tiles.join(3, 4).join(0, 2).split(-1, groups).move(0, -2)
}

// cut transforms the tiles of x that lie under the tiles of y, and are as large as the lines take.
func (t tiling) cut(r *Recipe, x, y ref, pads []problem.Slide, side func(toomCook) (int, []expr.Expr)) ref {
	var lines [2][]expr.Expr
	slides := make([]problem.Slide, 2)
	for i, line := range t {
		slides[i] = problem.Slide{Stride: line.outputs(), Pad: pads[i].Pad}
		slides[i].Taps, lines[i] = side(line)
	}
	tiles := t.covering(r, x.dtype, y, x.dim(1)*x.dim(-1))
	r.transform(output{ref: tiles}, x.move(1, -2).join(-2, -1), lines, slides...)
	return tiles
}

// covering reserves the tiles that cover images y.
func (t tiling) covering(r *Recipe, dtype tensor.DType, y ref, channels int) ref {
	return t.tiles(r, dtype, y.dim(0), ceilDiv(y.dim(2), t[0].outputs()), ceilDiv(y.dim(3), t[1].outputs()), channels)
}

// cutImage returns Bᵀ·d for each tile d of x.
func (t tiling) cutImage(r *Recipe, x, y ref, slides []problem.Slide) ref {
	return t.cut(r, x, y, slides, func(l toomCook) (int, []expr.Expr) { return l.points(), l.bt.times(x.dtype) })
}

// band returns how many positions to transform at a time, for the filter w.
func (t tiling) band(r *Recipe, w ref, leastTiles int) int {
	bytes := t[0].points() * t[1].points() * w.dim(0) * (w.dim(-2) + w.dim(-1)) * w.dtype.Compute().Size()
	return max(r.machine.cache/2/bytes, leastTiles) * t[0].outputs() * t[1].outputs()
}

func (w *winograd) tilingOf(filter ref) tiling {
	return tiling{w.along(filter.dim(1)), w.along(filter.dim(2))}
}

// filterTiles views [group, height, width, C, K] as a tile for each group and each of C.
func filterTiles(w ref) ref { return w.move(-2, 1).repeat(1, 1) }

// filterMatrices views the tiles of a filter as [point, group, C, K].
func filterMatrices(tiles ref) ref { return tiles.at(1, 0).join(2, 3).move(2, 0) }

func (w *winograd) transformFilter(r *Recipe, filter ref) ref {
	filter = planarFilter(filter)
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
	t, groups, filter := w.tilingOf(c.w), c.w.dim(0), r.weights(c, &w.transformed)
	back := t.each(func(l toomCook) []expr.Expr { return l.a.transposedTimes(c.x.dtype) })
	c.x = r.channelsLast(c.x)
	for _, band := range c.bands(t.band(r, c.w, leastTiles), t[0].outputs()) {
		r.scoped(func() {
			products := t.covering(r, c.x.dtype, band.y.ref, groups*c.w.dim(-1))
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
