package pass

import (
	"github.com/shale-go/shale/graph/internal/exec"
	"github.com/shale-go/shale/graph/internal/ir"
)

// foldConstant makes a constant of what is computed from constants. Views of
// constants cost nothing, so they stay.
func foldConstant(b *ir.Builder, in *ir.Instr) *ir.Value {
	if v := in.Result(); v.Constant && computes(in) {
		return exec.Fold(b, v)
	}
	return nil
}

func computes(in *ir.Instr) bool {
	return isMap(in.Result()) || len(in.Args) > 0 && !in.Op.Traits().View
}
