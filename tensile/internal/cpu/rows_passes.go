package cpu

import (
	"math"

	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
)

// startFetching points, for each input that is fetched ahead, at what the current row should ask for.
func (r *rowsEmitter) startFetching() {
	r.fetches = make([]vec.Word, len(r.operands))
	for i, op := range r.operands {
		if op.ahead != 0 && len(r.loops) > 1 {
			r.fetches[i] = r.CopyWord(r.pointers[i])
		}
	}
}

// fetch prefetches a loop's share of what so many vectors will read. All the loops along a
// row take part, so that memory is busy while any of them computes.
func (r *rowsEmitter) fetch(loop *rowLoop, vectors int) {
	for i, op := range r.operands {
		if op.ahead == 0 {
			continue
		}
		at, bytes := r.element(r.pointers[i], r.column, op.dtype, 0), vectors*r.lanes*op.dtype.Size()
		if r.fetches[i] != 0 {
			at, bytes = vec.At(r.fetches[i], 0), int(math.Ceil(float64(bytes)*loop.share))
			r.AddConst(r.fetches[i], bytes)
			at.Offset = -bytes
		}
		at.Offset += int(op.ahead)
		for line := 0; line < bytes; line, at.Offset = line+cacheLine, at.Offset+cacheLine {
			r.Prefetch(at, fetchLevel)
		}
	}
}

// round makes the passes that can join the given one, and leaves their results in every lane.
func (r *rowsEmitter) round(first int, loop *rowLoop) {
	passes := r.passes[first:][:nest.Round(r.passes, first)]
	sums := make([][]vec.Vec, len(passes))
	for i, p := range passes {
		r.hoist(p.Value)
		for range min(loop.width, mostSums) {
			sums[i] = append(sums[i], r.Copy(r.constant(scalar.Root(p.Identity))))
		}
	}
	r.along(loop, func(b *batch, part vec.Part) {
		for i, p := range passes {
			r.accumulate(b, part, p, sums[i], r.buffers[first+i])
		}
	})
	for i, p := range passes {
		if buffer := r.buffers[first+i]; buffer != 0 {
			r.buffered[p.Value] = buffer
		}
		r.uniform[scalar.Leaf(scalar.OpResult, first+i, p.Value.Type())] = r.total(p, sums[i])
	}
}

// combiner returns the vector operation that p combines with.
func combiner(p nest.Pass) scalar.Op {
	t := p.Value.Type()
	return scalar.Root(scalar.Vectorise(scalar.Apply(p.Op, scalar.Leaf(scalar.OpArg, 0, t), scalar.Leaf(scalar.OpArg, 1, t)))).Op
}

// accumulate adds a batch of p's values to its sums. If there is a buffer, it leaves them there.
func (r *rowsEmitter) accumulate(b *batch, part vec.Part, p nest.Pass, sums []vec.Vec, buffer vec.Word) {
	t, op := p.Value.Type(), combiner(p)
	if n := scalar.Root(p.Value); op == scalar.OpAdd && n.Op == scalar.OpMul && buffer == 0 && part == vec.All && r.buffered[p.Value] == 0 {
		for i, x := range b.eval(n.Args[0]) {
			r.AddProduct(t, sums[i%len(sums)], x, b.eval(n.Args[1])[i])
		}
		return
	}
	for i, x := range b.eval(p.Value) {
		if buffer != 0 {
			r.Store(r.lane, r.element(buffer, r.column, r.lane, i), x, vec.All)
		}
		sum := sums[i%len(sums)]
		r.Set(sum, r.Apply(op, t, sum, r.Keep(r.lane, part, x, r.constant(scalar.Root(p.Identity)))))
	}
}

// total combines all the lanes of p's sums, into every lane.
func (r *rowsEmitter) total(p nest.Pass, sums []vec.Vec) vec.Vec {
	t, op := p.Value.Type(), combiner(p)
	for ; len(sums) > 1; sums = sums[2:] {
		sums = append(sums, r.Apply(op, t, sums[0], sums[1]))
	}
	sum := sums[0]
	for bytes := r.lane.Size(); bytes < r.lanes*r.lane.Size(); bytes *= 2 {
		even, odd := r.Exchange(sum, sum, bytes)
		sum = r.Apply(op, t, even, odd)
	}
	return sum
}
