package conv

import (
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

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
