package cpu

import (
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
)

// fetcher returns what prefetches so many vectors of the next row of each far input. The
// second loop along a row does that, since it has nothing else to ask of memory.
func (r *rowsEmitter) fetcher(first int) func(vectors int) {
	var next [maxOperands]vec.Word
	for i, op := range r.operands {
		if op.far && i >= len(r.values) && first > 0 && first == nest.Round(r.passes, 0) {
			_, row := r.viewFields(unsafe.Offsetof(rowsArgs{}.views), i)
			next[i] = r.LoadWord(row)
			r.AddWord(next[i], r.pointers[i])
		}
	}
	return func(vectors int) {
		for i, op := range r.operands {
			for v := 0; v < vectors && next[i] != 0; v += max(cacheLine/(r.lanes*op.dtype.Size()), 1) {
				r.Prefetch(r.element(next[i], r.column, op.dtype, v), 2)
			}
		}
	}
}

// round makes the passes that can join the given one, and leaves their results in every lane.
func (r *rowsEmitter) round(first int) {
	passes := r.passes[first:][:nest.Round(r.passes, first)]
	sums := make([][]vec.Vec, len(passes))
	for i, p := range passes {
		r.hoist(p.Value)
		for range r.unroll {
			sums[i] = append(sums[i], r.Copy(r.constant(scalar.Root(p.Identity))))
		}
	}
	r.along(first, func(b *batch, part vec.Part) {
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
			r.AddProduct(t, sums[i], x, b.eval(n.Args[1])[i])
		}
		return
	}
	for i, x := range b.eval(p.Value) {
		if buffer != 0 {
			r.Store(r.lane, r.element(buffer, r.column, r.lane, i), x, vec.All)
		}
		r.Set(sums[i], r.Apply(op, t, sums[i], r.Keep(r.lane, part, x, r.constant(scalar.Root(p.Identity)))))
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
