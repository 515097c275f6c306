package cpu

import (
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
)

// A halfPlane is the rows and columns at which corner + row·down + column·across is not negative.
type halfPlane struct{ corner, down, across int }

// boundIn returns which of ports is a problem.Bound, or 0, which is an output, if none is.
func boundIn(ports []port) int {
	return max(slices.IndexFunc(ports, func(p port) bool { return p.source == problem.Bound }), 0)
}

func (p *port) halfPlane(at cursor) halfPlane {
	return halfPlane{at.offset + int(*(*int64)(at.origin)), p.row, p.col}
}

func (h halfPlane) transposed() halfPlane { return halfPlane{h.corner, h.across, h.down} }

// holds reports whether the whole of a rectangle is inside.
func (h halfPlane) holds(rows, cols interval) bool {
	return h.corner+min(rows.first*h.down, (rows.end-1)*h.down)+min(cols.first*h.across, (cols.end-1)*h.across) >= 0
}

// columns returns those of cols that are inside in any of rows.
func (h halfPlane) columns(rows, cols interval) interval {
	most := h.corner + max(rows.first*h.down, (rows.end-1)*h.down)
	switch {
	case most < 0 && h.across <= 0:
		return interval{}
	case most < 0:
		cols.first = max(cols.first, ceilDiv(-most, h.across))
	case h.across == -1: // a division is slow
		cols.end = min(cols.end, most+1)
	case h.across < 0:
		cols.end = min(cols.end, most/-h.across+1)
	}
	return cols
}

// runBounded computes those of rows × cols elements that are inside the bound.
func (b *block) runBounded(at []cursor, rows, cols int, scratch unsafe.Pointer) {
	inside := b.boundPort.halfPlane(at[b.bound])
	if inside.holds(interval{0, rows}, interval{0, cols}) {
		b.runWhole(at, rows, cols, scratch)
		return
	}
	if b.kernel != nil && b.kernel.code != nil && b.stages == nil {
		b.runRagged(at, inside, rows, cols, scratch)
		return
	}
	var moved [maxOperands]cursor
	for row := range rows {
		part := inside.columns(interval{row, row + 1}, interval{0, cols})
		if part.len() <= 0 {
			continue
		}
		for i := range b.ports {
			p := &b.ports[i]
			moved[i] = cursor{at[i].origin, at[i].offset + row*p.row + part.first*p.col}
		}
		b.runWhole(moved[:len(b.ports)], 1, part.len(), scratch)
	}
}

// runRagged is runBounded for code that reads its operands where they are. A row is short, so little is done for each.
func (b *block) runRagged(at []cursor, inside halfPlane, rows, cols int, scratch unsafe.Pointer) {
	var args rowsArgs
	var grids [maxOperands]grid
	args.rows, args.scratch, args.bufferStride = 1, scratch, bufferStride(cols)
	for i := range b.ports {
		grids[i] = b.strided(at, i, 0, 0)
	}
	for row := range rows {
		part := inside.columns(interval{row, row + 1}, interval{0, cols})
		if args.cols = part.len(); args.cols <= 0 {
			continue
		}
		for i := range grids[:len(b.ports)] {
			args.views[i].first = unsafe.Add(grids[i].first, row*grids[i].row+part.first*grids[i].col)
		}
		b.kernel.code.Call(unsafe.Pointer(&args))
	}
}

func (r *rectangle) inside() halfPlane {
	i := r.epilogue.bound
	return r.epilogue.boundPort.halfPlane(r.outputAt(i, 0, 0))
}

func (p *contraction) isBounded() bool { return p.epilogue != nil && p.epilogue.bound != 0 }

// panelsInside returns those of panels in which any of tiles has work.
func (r *rectangle) panelsInside(tiles, panels interval) interval {
	cols := r.inside().columns(r.rows(tiles), r.cols(panels))
	if cols.len() <= 0 {
		return interval{}
	}
	return interval{cols.first / r.shape.cols(), ceilDiv(cols.end, r.shape.cols())}
}

// clip shrinks the rectangle to what reaches inside the bound, so that the rest is not even packed.
func (r *rectangle) clip() {
	rows := r.inside().transposed().columns(r.cols(r.panels), r.rows(r.tiles))
	r.panels = r.panelsInside(r.tiles, r.panels)
	for r.tiles.len() > 0 && r.rows(r.tiles.head(1)).end <= rows.first {
		r.tiles.first++
	}
	for r.tiles.len() > 0 && r.rows(r.tiles.tail(r.tiles.len()-1)).first >= rows.end {
		r.tiles.end--
	}
}

// boundedTiles are what a bounded product has beside its partials.
type boundedTiles struct {
	inside *tileSet // finals for where the bound cuts nothing off, or nil
	// narrow has partials for part of a panel: tall and short, of 1 vector and so on.
	narrow  [2][]*jit.Code
	colSize int // bytes of B, as tiles read it
}

func (p *contraction) chooseBoundedCode(key tileKey) {
	ports := slices.Clone(p.output)
	ports[boundIn(ports)] = port{dtype: p.sum}
	if !slices.ContainsFunc(ports, func(p port) bool { return p.isStaged() }) {
		p.bounded.inside = p.tileSet(key, p.form.Value, ports)
	}
	if p.depth() > 1 {
		return
	}
	key.setEpilogue(scalar.Leaf(scalar.OpResult, 0, p.sum), []port{{dtype: p.sum, col: 1}})
	p.bounded.colSize = key.b.Size()
	for short, tiles := range [2]int{p.tall, p.tiles - p.tall} {
		for vectors := 1; tiles > 0 && vectors < p.shape.vectors && vectors*p.shape.lanes < p.form.N.Size; vectors++ {
			p.bounded.narrow[short] = append(p.bounded.narrow[short], tileFamilyFor(&key).code(tileVariant{p.height - short, vectors, false}))
		}
	}
}

// multiplyBounded is multiply, for the tiles that reach inside the bound.
func (r *rectangle) multiplyBounded(a, b view, panel int, tiles, panels interval) {
	inside := r.inside()
	if inside.holds(r.rows(tiles), r.cols(panels)) {
		r.multiply(r.bounded.inside, a, b, panel, tiles, panels)
		return
	}
	for tiles.len() > 0 {
		tile := tiles.head(1)
		rows := r.rows(tile)
		for some := r.panelsInside(tile, panels); some.len() > 0; {
			run, b := some.head(0), view{unsafe.Add(b.first, (some.first-panels.first)*panel), b.row}
			for run.end < some.end && inside.holds(rows, r.cols(interval{run.end, run.end + 1})) {
				run.end++
			}
			if run.len() > 0 {
				r.multiply(r.bounded.inside, a, b, panel, tile, run)
			} else if run.end++; !r.multiplyNarrow(a, b, tile, r.cols(run)) {
				r.multiply(nil, a, b, panel, tile, run)
			}
			some.first = run.end
		}
		if tiles = tiles.tail(1); tiles.len() > 0 && a.first != nil {
			a.first = unsafe.Add(a.first, rows.len()*a.row)
		}
	}
}

// multiplyNarrow takes only those vectors of one tile that reach inside the bound, if there is code for so many.
func (r *rectangle) multiplyNarrow(a, b view, tile, panel interval) bool {
	rows, lanes := r.rows(tile), r.shape.lanes
	cols, codes := r.inside().columns(rows, panel), r.bounded.narrow[r.height-rows.len()]
	cols = interval{cols.first - cols.first%lanes, roundUp(cols.end, lanes)}
	vectors := cols.len() / lanes
	if cols.end > panel.end || vectors > len(codes) || codes[vectors-1] == nil || r.k.len() == 0 {
		return false
	}
	var args tileArgs
	b.first = unsafe.Add(b.first, (cols.first-panel.first)*r.bounded.colSize)
	sums := r.describe(&args, a, b, rows, cols)
	args.down, args.across, args.views[0] = 1, 1, args.partial
	codes[vectors-1].Call(unsafe.Pointer(&args))
	r.finish(sums, rows, cols)
	return true
}
