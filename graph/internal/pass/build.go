package pass

import (
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
)

// These build what a pass knows to fit, and so add no checks.

// remake is in, on other arguments and with a result of another shape.
func remake(b *ir.Builder, in *ir.Instr, shape []sym.Dim, args ...*ir.Value) *ir.Value {
	made := &ir.Instr{Op: in.Op, Args: args, In: in.In, Out: in.Out, Nodes: in.Nodes}
	return b.Add(made, ir.Type{DType: in.Result().DType, Shape: shape}).Result()
}

func broadcast(b *ir.Builder, x *ir.Value, shape []sym.Dim) *ir.Value {
	if t := (ir.Type{DType: x.DType, Shape: shape}); !x.Equal(t) {
		return b.Emit(ir.Broadcast{}, t, x)
	}
	return x
}
