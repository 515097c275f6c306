package cpu

import (
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
)

// An interval is [first, end).
type interval struct{ first, end int }

func (r interval) len() int { return r.end - r.first }

// head returns at most the first n of r, and tail what follows them.
func (r interval) head(n int) interval { return interval{r.first, min(r.first+n, r.end)} }
func (r interval) tail(n int) interval { return interval{r.first + n, r.end} }

// A rectangle is the state of one task's walk over its part of a product.
type rectangle struct {
	*contraction
	at            [maxOperands]cursor // index 0 of this batch of each operand
	tiles, panels interval
	k             interval
	blocks        int            // in k
	memory        unsafe.Pointer // scratch space
}

func (p *contraction) do(c *call, task int, scratch unsafe.Pointer) {
	f := p.form
	var r rectangle
	r.contraction, r.memory = p, scratch
	for piece, end := share(nest.Count(f.Batch)*p.down*p.across, p.tasks, task); piece < end; piece++ {
		r.tiles, r.panels = p.piece(piece)
		locateBatch(f, c, piece/(p.down*p.across), &r.at)
		if p.isBounded() {
			r.clip()
		}
		step := r.panels.len()
		if p.streamsB() && p.packA == nil && f.K.Size > p.blockK {
			step = 1 // finish each panel before the next, which follows it in memory
		}
		if p.lap > 0 {
			step = min(step, p.lap)
		}
		all := r.panels
		for i, count := 0, ceilDiv(all.len(), max(step, 1)); i < count; i++ {
			part := i
			if p.lap > 0 && c.turns%2 == 1 {
				part = count - 1 - i
			}
			if r.panels = all.tail(part * step).head(step); !r.compute(c, p) {
				return
			}
		}
	}
}

// streamsB reports whether B is read once, from panels, so that memory sets the pace.
func (p *contraction) streamsB() bool {
	return p.tiles == 1 && p.form.Panel != 0 && p.packB == nil && p.form.Quantized == nil
}

// locateBatch points at index 0 of each operand, in one entry of the batch.
func locateBatch(f *nest.Contraction, c *call, batch int, at *[maxOperands]cursor) {
	for i := range f.Operands {
		at[i] = cursor{origin: c.origins[i]}
	}
	if f.Exchanged {
		at[nest.A], at[nest.B] = at[nest.B], at[nest.A]
	}
	for i := len(f.Batch) - 1; batch > 0; i, batch = i-1, batch/f.Batch[i].Size {
		for j := range f.Operands {
			at[j].offset += batch % f.Batch[i].Size * f.Batch[i].Strides[j]
		}
	}
}

// piece returns the tiles and panels of a rectangle, counting through the whole batch.
func (p *contraction) piece(i int) (tiles, panels interval) {
	tiles.first, tiles.end = share(p.tiles, p.down, i/p.across%p.down)
	panels.first, panels.end = share(p.panels, p.across, i%p.across)
	return tiles, panels
}

// rows returns the rows that tiles cover.
func (p *contraction) rows(tiles interval) interval {
	start := func(tile int) int { return tile*(p.height-1) + min(tile, p.tall) }
	return interval{start(tiles.first), start(tiles.end)}
}

// cols returns the columns that panels cover.
func (p *contraction) cols(panels interval) interval {
	return interval{panels.first * p.shape.cols(), min(panels.end*p.shape.cols(), p.form.N.Size)}
}

// compute reports whether it got to the end, and was not cancelled.
func (r *rectangle) compute(c *call, p *contraction) bool {
	for k := (interval{0, r.form.K.Size}); k.first == 0 || k.len() > 0; k = k.tail(r.blocks * r.blockK) {
		r.k, r.blocks = r.nextBlocks(k)
		b, panel := r.slabOfB()
		if r.flip != nil {
			r.computeStarts(b, panel)
		}
		for tiles := r.tiles; tiles.len() > 0; tiles = tiles.tail(r.blockTiles) {
			var a view
			var ok bool
			if rows := r.rows(tiles.head(r.blockTiles)); p.pairs == nil {
				a = r.blockOfA(rows)
			} else if a, ok = r.pairedBlockOfA(c, p, rows); !ok {
				return false
			}
			for panels := r.panels; panels.len() > 0; panels = panels.tail(r.blockPanels) {
				if c.cancelled() {
					return false
				}
				b := view{unsafe.Add(b.first, (panels.first-r.panels.first)*panel), b.row}
				if r.isBounded() {
					r.multiplyBounded(a, b, panel, tiles.head(r.blockTiles), panels.head(r.blockPanels))
				} else {
					r.multiply(r.finals, a, b, panel, tiles.head(r.blockTiles), panels.head(r.blockPanels))
				}
			}
		}
	}
	return true
}

// outputAt returns where operand i of the epilogue is, at a row and column of C.
func (r *rectangle) outputAt(i, row, col int) cursor {
	if r.levelling != nil && i == len(r.output)-1 {
		return cursor{unsafe.Pointer(&r.notesOfB().factors[0]), col}
	}
	return epilogueAt(r.form, r.output, &r.at, i, row, col)
}

func epilogueAt(f *nest.Contraction, output []port, operands *[maxOperands]cursor, i, row, col int) cursor {
	p, at := &output[i], operands[nest.C]
	if i > 0 {
		at = operands[f.FirstInput+i-1]
	}
	if p.source != problem.Scalar {
		at.offset += row*p.row + col*p.col
	}
	return at
}

// multiply adds the current block of k to one block of C. After the last it applies the
// epilogue, by finals unless that is nil.
func (r *rectangle) multiply(finals *tileSet, a, b view, panel int, tiles, panels interval) {
	rows, cols := r.rows(tiles), r.cols(panels)
	var args tileArgs // a literal would be built and then copied, which small products notice
	sums := r.describe(&args, a, b, rows, cols)
	switch args.panel = panel; {
	case finals != nil && r.k.end == r.form.K.Size:
		r.runTiles(finals, &args, tiles, panels)
		return
	case r.partials != nil:
		r.runTiles(r.partials, &args, tiles, panels)
	default:
		portableProduct(r.sum, &args, rows.len(), cols.len(), r.shape.cols())
	}
	r.finish(sums, rows, cols)
}

// describe sets args for a block of C, and returns where its sums are kept.
func (r *rectangle) describe(args *tileArgs, a, b view, rows, cols interval) unsafe.Pointer {
	size := r.sum.Size()
	sums := view{unsafe.Add(r.memory, r.sums), r.sumsRow * size}
	if r.form.K.Size > r.blockK {
		sums.first = unsafe.Add(sums.first, (rows.first-r.rows(r.tiles).first)*sums.row+(cols.first-r.cols(r.panels).first)*size)
	} else if !r.keepsSums() {
		sums = view{}
	}
	args.a, args.b, args.k, args.partial, args.resume = a, b, ceilDiv(min(r.k.len(), r.blockK), r.depth()), sums, r.k.first
	args.beside, args.entryStrides = r.beside, r.blockStrides
	if r.turned {
		args.aStep = r.form.K.Strides[nest.A] * size
		args.aAhead = args.aStep * args.k
	}
	return sums.first
}

// finish applies the epilogue block to sums, if they are complete.
func (r *rectangle) finish(sums unsafe.Pointer, rows, cols interval) {
	if r.k.end < r.form.K.Size {
		return
	}
	var at [maxOperands]cursor
	for i := range r.output {
		at[i] = r.outputAt(i, rows.first, cols.first)
	}
	at[len(r.output)] = cursor{origin: sums}
	r.epilogue.run(at[:], rows.len(), cols.len(), r.memory)
}

// runTiles covers a block with up to four calls: tall tiles and short ones, whole panels and a ragged one.
func (r *rectangle) runTiles(set *tileSet, args *tileArgs, tiles, panels interval) {
	a, b, sums, whole := args.a.first, args.b.first, args.partial.first, r.form.N.Size/r.shape.cols()
	r.aimPrefetch(args, tiles, panels)
	ahead := args.ahead
	for short, down := range [2]interval{{tiles.first, min(tiles.end, r.tall)}, {max(tiles.first, r.tall), tiles.end}} {
		for ragged, across := range [2]interval{{panels.first, min(panels.end, whole)}, {max(panels.first, whole), panels.end}} {
			if down.len() <= 0 || across.len() <= 0 {
				continue
			}
			row, col := r.rows(down).first, r.cols(across).first
			skippedRows, skippedPanels := row-r.rows(tiles).first, across.first-panels.first
			args.down, args.across, args.tail = down.len()*r.blocks, across.len(), r.form.N.Size%r.shape.lanes
			args.a.first, args.b.first = unsafe.Add(a, skippedRows*args.a.row), unsafe.Add(b, skippedPanels*args.panel)
			args.ahead = ahead + (down.first-tiles.first)*args.aheadTile
			if sums != nil {
				args.partial.first = unsafe.Add(sums, skippedRows*args.partial.row+skippedPanels*r.shape.cols()*r.sum.Size())
			}
			if r.flip != nil {
				args.start = r.startOf(across.first)
			} else if r.pairs != nil {
				args.start, args.groups, args.rest = r.pairedStart(across.first), args.k/pairedSteps, args.k%pairedSteps
			}
			args.views[0] = args.partial
			for i := 0; i < len(r.output) && set != r.partials; i++ {
				if r.output[i].source == problem.Bound {
					continue
				}
				at, size := r.outputAt(i, row, col), r.output[i].dtype.Size()
				args.views[i] = view{at.plus(0, size), r.output[i].row * size}
			}
			set[short][ragged].Call(unsafe.Pointer(args))
		}
	}
}

// aimPrefetch points the tiles at the block of B that comes next, so that weights
// stream in from memory while this block is multiplied.
func (r *rectangle) aimPrefetch(args *tileArgs, tiles, panels interval) {
	if r.far {
		args.ahead = args.k * args.b.row
	}
	if r.prefetches == 0 || r.packB == nil && r.form.Panel == 0 {
		return
	}
	trip := kUnroll * args.b.row / r.prefetches
	if r.streamsB() { // the hardware does the rest, but not across pages
		args.ahead, args.aheadStep = page, trip
		return
	}
	args.ahead = panels.len() * args.panel
	if panels.end == r.panels.end {
		args.ahead = (r.panels.first - panels.first) * args.panel
		if tiles.end == r.tiles.end && r.k.end < r.form.K.Size && r.packB == nil {
			args.ahead += args.k * args.b.row
		} else if tiles.end == r.tiles.end {
			args.ahead = panels.len() * args.panel
		}
	}
	args.aheadStep = min(ceilDiv(trip, tiles.len()), cacheLine)
	args.aheadTile = args.aheadStep * r.prefetches * (args.k / kUnroll)
}
