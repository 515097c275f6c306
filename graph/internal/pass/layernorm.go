package pass

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
)

// recognizeLayerNorm finds (x − mean(x)) / sqrt(mean((x − mean(x))²) + ε), as
// exporters spell it before opset 17. The scale and bias fuse in later.
func recognizeLayerNorm(b *ir.Builder, in *ir.Instr) *ir.Value {
	centered, deviation := binary(in.Result(), expr.Div)
	x, mean := binary(centered, expr.Sub)
	padded := unary(deviation, expr.Sqrt)
	variance, constant := withConstant(padded, expr.Add)
	squares := meanOf(variance)
	if x == nil || squares == nil || meanOf(mean) != x || squareOf(squares) != centered {
		return nil
	}
	epsilon, ok := constant.Scalar()
	axis := trailingAxes(x.Shape, mean.Shape)
	if !ok || epsilon < 0 || axis < 0 || !x.DType.IsFloat() || !variance.Equal(mean.Type) || !in.Result().Equal(x.Type) {
		return nil
	}
	b.Nodes = nodesOf(mean, centered, squares, variance, padded, deviation, in.Result())
	return b.LayerNorm(x, axis, epsilon)
}

// meanOf returns x if v is a mean of x.
func meanOf(v *ir.Value) (x *ir.Value) {
	if v == nil {
		return nil
	}
	if op, ok := ir.DefinedBy[ir.Reduce](v); !ok || !op.Mean {
		return nil
	}
	return v.Def.Args[0]
}

// squareOf returns x if v is x².
func squareOf(v *ir.Value) *ir.Value {
	if x, y := binary(v, expr.Mul); x != nil && x == y {
		return x
	}
	return unary(v, func(x expr.Expr) expr.Expr { return expr.Mul(x, x) })
}

// trailingAxes returns the axis from which on shape was reduced, or -1 if the
// axes reduced are not the last ones.
func trailingAxes(shape, reduced []sym.Dim) int {
	for axis := len(shape) - 1; axis >= 0 && reduced[axis] == sym.One; axis-- {
		if slices.Equal(shape[:axis], reduced[:axis]) {
			return axis
		}
	}
	return -1
}
