package pass

import (
	"math"
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

var comparisons = []func(x, y expr.Expr) expr.Expr{
	expr.Less, expr.LessEqual, expr.Equal,
	func(x, y expr.Expr) expr.Expr { return expr.Less(y, x) },
	func(x, y expr.Expr) expr.Expr { return expr.LessEqual(y, x) },
}

// narrowMask compares in 32 bits the positions that a causal or padding mask
// compares in 64, for every pair of them. Limiting the other side to just beyond
// the positions changes no answer, and the large kernel gets vector instructions.
func narrowMask(b *ir.Builder, in *ir.Instr) *ir.Value {
	v := in.Result()
	for _, compare := range comparisons {
		x, y := binary(v, compare)
		if x == nil || x.DType != tensor.Int64 || !isSmaller(x.Type, v.Type) || !isSmaller(y.Type, v.Type) {
			continue
		}
		i := slices.IndexFunc(in.Args, func(arg *ir.Value) bool { return is[ir.Iota](arg.Source()) })
		if i < 0 {
			return nil
		}
		count := in.Args[i].Source().Len()
		b.Require(sym.Less(count, sym.Const(math.MaxInt32)), "a mask over %v positions is too long to optimise; compile without optimisation", count)
		wide := expr.Arg(0, tensor.Int64)
		limited := expr.Cast(expr.Min(expr.Max(wide, expr.Int(tensor.Int64, -1)), expr.Int(tensor.Int64, math.MaxInt32)), tensor.Int32)
		args := []*ir.Value{b.Map(tensor.Int32, limited, x), b.Map(tensor.Int32, limited, y)}
		narrow := compare(expr.Arg(0, tensor.Int32), expr.Arg(1, tensor.Int32))
		return b.Add(&ir.Instr{Op: ir.Map{}, Args: args, Out: narrow}, v.Type).Result()
	}
	return nil
}
