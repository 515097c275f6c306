package cpu

import (
	"math"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A head is the state of one task's walk over some queries of one batch.
type head struct {
	*attention
	at     [maxOperands]cursor // index 0 of this batch of each operand
	part   interval            // of the queries
	memory unsafe.Pointer      // scratch space
	args   tileArgs
}

func (a *attention) do(c *call, task int, scratch unsafe.Pointer) {
	f := a.form
	var h head
	h.attention, h.memory = a, scratch
	for piece, end := share(nest.Count(f.Batch)*a.parts, a.tasks, task); piece < end; piece++ {
		h.part = a.part(piece)
		c.locate(h.at[:len(f.Operands)], f.Batch, piece/a.parts)
		if !h.compute(c) {
			return
		}
	}
}

// part returns the queries of a piece, counting through the whole batch.
func (a *attention) part(piece int) interval {
	if piece %= a.parts; a.form.Causal { // the longest first
		piece = a.parts - 1 - piece
	}
	return interval{piece * a.partRows, a.form.Queries.Size}.head(a.partRows)
}

// locate points at to each operand's place at the given step of axes.
func (c *call) locate(at []cursor, axes []nest.Axis, step int) {
	for i := range at {
		at[i] = cursor{origin: c.origins[i]}
	}
	for i := len(axes) - 1; step > 0; i, step = i-1, step/axes[i].Size {
		for j := range at {
			at[j].offset += step % axes[i].Size * axes[i].Strides[j]
		}
	}
}

// operand returns where an operand is, at a query and a key.
func (h *head) operand(i, query, key int) cursor {
	at := h.at[i]
	if h.form.Operands[i].Source != problem.Scalar {
		at.offset += query*h.form.Queries.Strides[i] + key*h.form.Keys.Strides[i]
	}
	return at
}

// buffer returns a place in scratch space: so many elements past the offset.
func (h *head) buffer(offset, elements int) cursor {
	return cursor{unsafe.Add(h.memory, offset), elements}
}

// compute reports whether it got to the end, and was not cancelled.
func (h *head) compute(c *call) bool {
	f, count := h.form, h.part.len()
	fill(h.sum, h.buffer(h.peaks, 0), count, lowest(h.sum))
	fill(h.sum, h.buffer(h.totals, 0), count, 0)
	if f.Seen(h.part.first) == 0 {
		fill(h.sum, h.buffer(h.sums, 0), count*h.sumsRow, 0)
	}
	for rest := (interval{0, f.Seen(h.part.end - 1)}); rest.len() > 0; rest = rest.tail(h.blockKeys) {
		if c.cancelled() {
			return false
		}
		keys := rest.head(h.blockKeys)
		var k panelView
		if h.dots == nil {
			k = h.keys.fetch(h.operand(nest.AttentionK, 0, keys.first), f.Depth.Size, h.scored(keys), h.memory)
		}
		v := h.values.fetch(h.operand(nest.AttentionV, 0, keys.first), keys.len(), f.Values.Size, h.memory)
		for rest := h.part; rest.len() > 0; rest = rest.tail(h.blockRows) {
			queries := rest.head(h.blockRows)
			if seen := keys.head(f.Seen(queries.end-1) - keys.first); seen.len() > 0 {
				h.score(queries, seen, k)
				h.add(queries, seen, v)
			}
		}
	}
	at := []cursor{h.operand(nest.AttentionO, h.part.first, 0), h.buffer(h.sums, 0), h.buffer(h.totals, 0)}
	h.finish.run(at, count, f.Values.Size, h.memory)
	return true
}

// scored returns how many scores are computed for the sake of keys: tiles end only with a panel, or the last key.
func (h *head) scored(keys interval) int {
	return min(roundUp(keys.len(), h.scoring.shape.cols()), h.form.Keys.Size-keys.first)
}

// rowsOfQ returns some queries, dense and in the compute type.
func (h *head) rowsOfQ(queries interval) view {
	f, size := h.form, h.sum.Size()
	from, packed := h.operand(nest.AttentionQ, queries.first, 0), h.buffer(h.queries, 0)
	switch {
	case f.Depth.Size == 0:
	case h.packQ == nil:
		return view{from.plus(0, size), f.Queries.Strides[nest.AttentionQ] * size}
	default:
		h.packQ.run([]cursor{packed, from}, queries.len(), f.Depth.Size, h.memory)
	}
	return view{packed.origin, f.Depth.Size * size}
}

// score leaves the scores of queries and keys in scratch space.
func (h *head) score(queries, keys interval, k panelView) {
	f, q, size := h.form, h.rowsOfQ(queries), h.sum.Size()
	var storage [maxOperands]cursor
	at := append(storage[:0], h.buffer(h.scores, 0))
	for i := f.FirstInput; i < len(f.Operands); i++ {
		at = append(at, h.operand(i, queries.first, keys.first))
	}
	if h.dots != nil {
		stored := f.Operands[nest.AttentionK].DType.Size()
		k := view{h.operand(nest.AttentionK, 0, keys.first).plus(0, stored), f.Keys.Strides[nest.AttentionK] * stored}
		h.dots.run(view{at[0].origin, h.scoresRow * size}, q, k, queries.len(), keys.len(), size)
	} else {
		h.args.k, h.args.resume = f.Depth.Size, 0
		h.scoring.run(&h.args, q, k, at, queries.len(), h.scored(keys))
	}
	if h.rescore != nil {
		h.rescore.run(append(at, at[0]), queries.len(), keys.len(), h.memory)
	}
	for i := 0; i < queries.len() && f.Causal; i++ {
		seen := max(f.Seen(queries.first+i)-keys.first, 0)
		if seen < keys.len() {
			fill(h.sum, h.buffer(h.scores, i*h.scoresRow+seen), keys.len()-seen, math.Inf(-1))
		}
	}
}

// add turns the scores into weights, and adds the weighted values to the queries' sums.
func (h *head) add(queries, keys interval, v panelView) {
	row, rows, size := queries.first-h.part.first, queries.len(), h.sum.Size()
	scores, sums := h.buffer(h.scores, 0), h.buffer(h.sums, row*h.sumsRow)
	peaks, totals := h.buffer(h.peaks, row), h.buffer(h.totals, row)
	newPeaks, newTotals := h.buffer(h.newPeaks, 0), h.buffer(h.newTotals, 0)
	if keys.first == 0 {
		newPeaks, newTotals = peaks, totals
	}
	h.peak.run([]cursor{newPeaks, scores, peaks}, rows, keys.len(), h.memory)
	h.weigh.run([]cursor{scores, newTotals, scores, newPeaks}, rows, keys.len(), h.memory)
	if keys.first > 0 {
		h.rescale.run([]cursor{sums, totals, peaks, sums, totals, peaks, newTotals, newPeaks}, rows, h.form.Values.Size, h.memory)
	}
	const longestSum = 128 // weights are positive, so a sum grows steadily, and its rounding with it
	for done := 0; done < keys.len(); done += longestSum {
		values := panelView{view{unsafe.Add(v.first, done*v.row), v.row}, v.next}
		h.args.k, h.args.resume = min(longestSum, keys.len()-done), keys.first+done
		h.summing.run(&h.args, view{scores.plus(done, size), h.scoresRow * size}, values, []cursor{sums}, rows, h.form.Values.Size)
	}
}

// lowest returns the least finite value of the compute type t.
func lowest(t tensor.DType) float64 {
	if t == tensor.Float32 {
		return -math.MaxFloat32
	}
	return -math.MaxFloat64
}

// fill sets n floats of the compute type t to x.
func fill(t tensor.DType, at cursor, n int, x float64) {
	if first := at.plus(0, t.Size()); t == tensor.Float32 {
		fillWith(first, n, float32(x))
	} else {
		fillWith(first, n, x)
	}
}

func fillWith[T any](first unsafe.Pointer, n int, x T) {
	row := unsafe.Slice((*T)(first), n)
	for i := range row {
		row[i] = x
	}
}
