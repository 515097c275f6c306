package cpu

import (
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
)

// combiner returns the vector operation that p combines with.
func combiner(p nest.Pass) scalar.Op {
	t := p.Value.Type()
	return scalar.Root(scalar.Vectorise(scalar.Apply(p.Op, scalar.Leaf(scalar.OpArg, 0, t), scalar.Leaf(scalar.OpArg, 1, t)))).Op
}

// accumulate adds p's values to its sums, in turns. If some lanes do not count, keep puts p's identity in those.
func (b *batch) accumulate(p nest.Pass, sums []vec.Vec, keep func(vector int, x vec.Vec) vec.Vec) {
	t, op := p.Value.Type(), combiner(p)
	if n := scalar.Root(p.Value); op == scalar.OpAdd && n.Op == scalar.OpMul && keep == nil && b.values[p.Value] == nil {
		for i, x := range b.eval(n.Args[0]) {
			b.AddProduct(t, sums[i%len(sums)], x, b.eval(n.Args[1])[i])
		}
		return
	}
	for i, x := range b.eval(p.Value) {
		if keep != nil {
			x = keep(i, x)
		}
		b.Set(sums[i%len(sums)], b.Apply(op, t, sums[i%len(sums)], x))
	}
}

// total combines all the lanes of p's sums, into every lane.
func (e emitter) total(p nest.Pass, sums []vec.Vec) vec.Vec {
	t, op := p.Value.Type(), combiner(p)
	for ; len(sums) > 1; sums = sums[2:] {
		sums = append(sums, e.Apply(op, t, sums[0], sums[1]))
	}
	sum := sums[0]
	for bytes := e.lane.Size(); bytes < e.lanes*e.lane.Size(); bytes *= 2 {
		even, odd := e.Exchange(sum, sum, bytes)
		sum = e.Apply(op, t, even, odd)
	}
	return sum
}
