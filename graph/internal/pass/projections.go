package pass

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
)

// A projection is x·w + bias, for a constant matrix and an optional constant vector.
type projection struct{ x, w, bias, product, result *ir.Value }

// maxProjections bounds a merged weight, all of which is in host memory at once while it loads.
const maxProjections = 8

// mergeProjections makes one product of those that project the same value, as
// Q, K and V do, and leaves each a slice of it. It spares one that a Map reads,
// since that Map can be its epilogue, and could not be a slice's.
func mergeProjections(g *ir.Graph) {
	readers := make(map[*ir.Value][]*ir.Instr)
	for _, in := range g.Instrs {
		for _, arg := range in.Args {
			readers[arg] = append(readers[arg], in)
		}
	}
	byInput := make(map[*ir.Value][]projection)
	for _, in := range g.Instrs {
		if p, ok := projectionAt(in, readers); ok {
			byInput[p.x] = append(byInput[p.x], p)
		}
	}
	groups := make(map[*ir.Value][]projection)
	for _, all := range byInput {
		for group := range slices.Chunk(all, maxProjections) {
			for _, p := range group {
				if len(group) > 1 {
					groups[p.result] = group
				}
			}
		}
	}
	if len(groups) == 0 {
		return
	}
	// Weights may be defined as late as the last projection, and are needed by the first.
	hoistConstants(g)
	parts := make(map[*ir.Value]*ir.Value)
	g.Rewrite(func(b *ir.Builder, in *ir.Instr) *ir.Value {
		if group := groups[in.Result()]; group != nil && parts[in.Result()] == nil {
			// Its own product has the input as earlier merges left it.
			own := slices.IndexFunc(group, func(p projection) bool { return p.result == in.Result() })
			merge(b, group[own].product.Def.Args[0], group, parts)
		}
		return parts[in.Result()]
	})
}

func projectionAt(in *ir.Instr, readers map[*ir.Value][]*ir.Instr) (p projection, ok bool) {
	if len(in.Results) != 1 || !isProduct(in.Result()) || in.Args[0].Constant || !in.Args[1].Constant || in.Args[1].Rank() != 2 || in.Args[1].IsQuantized() {
		return p, false
	}
	p = projection{x: in.Args[0], w: in.Args[1], product: in.Result(), result: in.Result()}
	if next := readers[p.product]; len(next) == 1 && len(next[0].Results) == 1 {
		sum := next[0].Result()
		_, bias := withConstant(sum, expr.Add)
		if bias != nil && sum.Equal(p.product.Type) && bias.DType == sum.DType && bias.Len() == p.w.Dim(1) && bias.Dim(-1) == bias.Len() {
			p.bias, p.result = bias, sum
		}
	}
	return p, !slices.ContainsFunc(readers[p.result], func(reader *ir.Instr) bool {
		return len(reader.Results) == 0 || isMap(reader.Result()) // nor an output, which would be copied
	})
}

func hoistConstants(g *ir.Graph) {
	var constants, others []*ir.Instr
	for _, in := range g.Instrs {
		if len(in.Results) > 0 && in.Result().Constant {
			constants = append(constants, in)
		} else {
			others = append(others, in)
		}
	}
	g.Instrs = slices.Concat(constants, others)
}

// merge builds a group's one product, where its first member is, and notes the part that stands for each.
func merge(b *ir.Builder, x *ir.Value, group []projection, parts map[*ir.Value]*ir.Value) {
	var weights, biases []*ir.Value
	b.Nodes = nil
	for _, p := range group {
		width := p.w.Dim(1)
		bias := b.Broadcast(b.Scalar(p.w.DType, 0), width)
		if b.Nodes = slices.Concat(b.Nodes, p.product.Def.Nodes); p.bias != nil {
			bias = b.Reshape(p.bias, width)
		}
		weights, biases = append(weights, p.w), append(biases, bias)
	}
	y := b.MatMul(x, b.Concat(1, weights...))
	if slices.ContainsFunc(group, func(p projection) bool { return p.bias != nil }) {
		y = b.Binary(expr.Add, y, b.Concat(0, biases...))
	}
	start := sym.Zero
	for _, p := range group {
		parts[p.result] = b.Slice(y, y.Rank()-1, start, p.w.Dim(1), sym.One)
		start = sym.Add(start, p.w.Dim(1))
	}
}
