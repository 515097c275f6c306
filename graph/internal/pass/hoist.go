package pass

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
)

// hoistAboveViews moves a Map of one input ahead of the reshapes and transposes
// that lead to it, so that it can fuse with what is computed before them. That
// is how attention's scaling of Q and K gets into their projections.
func hoistAboveViews(b *ir.Builder, in *ir.Instr) *ir.Value {
	if !isMap(in.Result()) || len(in.Args) != 1 || !slices.Equal(in.Args[0].Shape, in.Result().Shape) {
		return nil
	}
	var views []*ir.Instr
	source := in.Args[0]
	for len(views) < maxViews && source.Uses == 1 && isRearrangement(source.Def.Op) {
		views, source = append(views, source.Def), source.Def.Args[0]
	}
	if len(views) == 0 || source.Uses > 1 || !source.Def.Op.Traits().Out {
		return nil
	}
	dtype := in.Result().DType
	v := b.Map(dtype, in.Out, source)
	for _, view := range slices.Backward(views) {
		b.Nodes = view.Nodes
		v = b.Emit(view.Op, ir.Type{DType: dtype, Shape: view.Result().Shape}, v)
	}
	return v
}

// maxViews bounds the search, which keeps the pass linear.
const maxViews = 8

func isRearrangement(op ir.Op) bool {
	switch op.(type) {
	case ir.Reshape, ir.Transpose:
		return true
	}
	return false
}
