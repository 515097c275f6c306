package pass

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
)

// maxNesting bounds the Concats within one another that share one memory.
const maxNesting = 32

// placeParts tells each part of a Concat where in the result it belongs, so that
// it is computed there. Like an order, it is a wish: binding copies a part that
// lies elsewhere.
func placeParts(g *ir.Graph) {
	nesting := make(map[*ir.Value]int)
	for _, in := range slices.Backward(g.Instrs) {
		op, ok := in.Op.(ir.Concat)
		if !ok || nesting[in.Result()] == maxNesting {
			continue
		}
		start := sym.Zero
		for _, part := range in.Args {
			if writesAnywhere(part.Def.Op, op.Axis) {
				part.Part, nesting[part] = &ir.Part{Of: in.Result(), Start: start}, nesting[in.Result()]+1
			}
			start = sym.Add(start, part.Shape[op.Axis])
		}
	}
}

// writesAnywhere reports whether op can store a result that is a slice along an axis of something larger.
func writesAnywhere(op ir.Op, axis int) bool {
	switch op.(type) {
	case ir.Map, ir.MatMul, ir.Concat, ir.Gather, ir.Softmax, ir.LayerNorm:
		return true
	case ir.Conv, ir.Pool:
		return axis < 2 // their positions must be evenly spaced
	}
	return false
}
