package pass

import (
	"github.com/shale-go/shale/graph/internal/fold"
	"github.com/shale-go/shale/graph/internal/ir"
)

// foldConstant makes a constant of what is computed from constants. Views of
// constants cost nothing, so they stay.
func foldConstant(b *ir.Builder, in *ir.Instr) *ir.Value {
	v := in.Result()
	if !v.Constant || !computes(in) {
		return nil
	}
	if x := castOf(v); x != nil && x.IsQuantized() && v.DType.IsFloat() && !v.DType.IsNarrow() {
		return b.Converted(x, v.DType)
	}
	return fold.Constant(b, v)
}

func computes(in *ir.Instr) bool {
	return isMap(in.Result()) || len(in.Args) > 0 && !in.Op.Traits().View
}
