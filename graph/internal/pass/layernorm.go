package pass

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
)

// recognizeLayerNorm finds x / sqrt(mean(x²) + ε), which is RMS normalisation, and
// layer normalisation if x is y − mean(y). The scale and bias fuse in later.
func recognizeLayerNorm(b *ir.Builder, in *ir.Instr) *ir.Value {
	x, padded := overRoot(in.Result())
	variance, constant := withConstant(padded, expr.Add)
	squares := meanOf(variance)
	if x == nil || squareOf(squares) != x {
		return nil
	}
	epsilon, ok := constant.Uniform()
	kept, reduced := splitAxes(x.Shape, variance.Shape)
	if !ok || !(epsilon >= 0) || len(reduced) == 0 || !x.DType.IsFloat() || !in.Result().Equal(x.Type) {
		return nil
	}
	op := ir.LayerNorm{Axis: len(kept), Epsilon: epsilon, RMS: true}
	b.Nodes = nodesOf(squares, variance, padded, in.Result())
	if y, mean := binary(x, expr.Sub); y != nil && meanOf(mean) == y && mean.Equal(variance.Type) && y.Equal(x.Type) {
		x, op.RMS, b.Nodes = y, false, slices.Concat(nodesOf(mean, x), b.Nodes)
	}
	order := slices.Concat(kept, reduced)
	rows := b.Transpose(x, order...)
	return b.Transpose(b.Emit(op, rows.Type, rows), ir.Inverse(order)...)
}

// overRoot returns x and y if v is x/√y, in any of its spellings.
func overRoot(v *ir.Value) (x, y *ir.Value) {
	if x, root := binary(v, expr.Div); x != nil {
		return x, unary(root, expr.Sqrt)
	}
	x, factor := binary(v, expr.Mul)
	if y = inverseRootOf(factor); y == nil {
		return factor, inverseRootOf(x)
	}
	return x, y
}

// inverseRootOf returns y if v is 1/√y.
func inverseRootOf(v *ir.Value) *ir.Value {
	if one, root := binary(v, expr.Div); isAll(one, 1) {
		return unary(root, expr.Sqrt)
	}
	if y, power := binary(v, expr.Pow); isAll(power, -0.5) {
		return y
	}
	return unary(unary(v, func(x expr.Expr) expr.Expr { return expr.Div(expr.Float(x.Type(), 1), x) }), expr.Sqrt)
}

// meanOf returns x if v is a mean of x.
func meanOf(v *ir.Value) (x *ir.Value) {
	if !is[ir.Reduce](v) || !v.Def.Op.(ir.Reduce).Mean {
		return nil
	}
	return v.Def.Args[0]
}

// splitAxes tells the axes that a reduction kept from those that it reduced. It
// returns none if only a run could tell.
func splitAxes(before, after []sym.Dim) (kept, reduced []int) {
	for axis, d := range after {
		switch d {
		case before[axis]:
			kept = append(kept, axis)
		case sym.One:
			reduced = append(reduced, axis)
		default:
			return nil, nil
		}
	}
	return kept, reduced
}
