package pass

import (
	"math"
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// The matchers in this file take a nil value and return nil, so that a pattern
// is a run of calls with one test at its end.

// is reports whether v is the result of an O.
func is[O ir.Op](v *ir.Value) bool {
	if v == nil {
		return false
	}
	_, ok := ir.DefinedBy[O](v)
	return ok
}

func isMap(v *ir.Value) bool { return is[ir.Map](v) }

// isProduct reports whether v is a product of float matrices of its own type.
func isProduct(v *ir.Value) bool {
	return is[ir.MatMul](v) && v.DType.IsFloat() && v.Def.Args[0].DType == v.DType && v.Def.Args[1].DType == v.DType
}

// isAll reports whether every element of v is known to be c.
func isAll(v *ir.Value, c float64) bool {
	if v == nil {
		return false
	}
	x, ok := v.Uniform()
	return ok && x == c
}

// unary returns x if v is f(x).
func unary(v *ir.Value, f func(x expr.Expr) expr.Expr) (x *ir.Value) {
	if !isMap(v) || len(v.Def.Args) != 1 {
		return nil
	}
	if x = v.Def.Args[0]; v.Def.Out != f(expr.Arg(0, x.DType)) {
		return nil
	}
	return x
}

// binary returns x and y if v is f(x, y).
func binary(v *ir.Value, f func(x, y expr.Expr) expr.Expr) (x, y *ir.Value) {
	if !isMap(v) || len(v.Def.Args) != 2 {
		return nil, nil
	}
	if x, y = v.Def.Args[0], v.Def.Args[1]; v.Def.Out != f(expr.Arg(0, x.DType), expr.Arg(1, y.DType)) {
		return nil, nil
	}
	return x, y
}

// selectOf returns cond, x and y if v is Where(cond, x, y).
func selectOf(v *ir.Value) (cond, x, y *ir.Value) {
	if !isMap(v) || len(v.Def.Args) != 3 || v.Def.Out != expr.Select(expr.Arg(0, tensor.Bool), expr.Arg(1, v.DType), expr.Arg(2, v.DType)) {
		return nil, nil, nil
	}
	return v.Def.Args[0], v.Def.Args[1], v.Def.Args[2]
}

// squareOf returns x if v is x².
func squareOf(v *ir.Value) *ir.Value {
	if x, y := binary(v, expr.Mul); x != nil && x == y {
		return x
	}
	return unary(v, func(x expr.Expr) expr.Expr { return expr.Mul(x, x) })
}

// scaledOf returns x and c if v is c·x, or x/(1/c), for floats of one shape and a c of moderate size.
func scaledOf(v *ir.Value) (x *ir.Value, c float64) {
	x, factor := binary(v, expr.Mul)
	divided, divisor := binary(v, expr.Div)
	switch {
	case x != nil:
		if _, ok := factor.Uniform(); !ok {
			x, factor = factor, x
		}
		c, _ = factor.Uniform()
	case divided != nil:
		c, _ = divisor.Uniform()
		x, c = divided, 1/c
	}
	if x == nil || !x.DType.IsFloat() || !x.Equal(v.Type) || !(1e-9 < math.Abs(c) && math.Abs(c) < 1e9) {
		return nil, 0
	}
	return x, c
}

// unbroadcast returns the value that v repeats, or v.
func unbroadcast(v *ir.Value) *ir.Value {
	if is[ir.Broadcast](v) {
		return v.Def.Args[0]
	}
	return v
}

// withConstant returns x and c if v is f(x, c) or f(c, x), and c is constant.
func withConstant(v *ir.Value, f func(x, y expr.Expr) expr.Expr) (x, c *ir.Value) {
	switch x, c = binary(v, f); {
	case x == nil || c.Constant:
		return x, c
	case x.Constant:
		return c, x
	}
	return nil, nil
}

// nodesOf lists the nodes that the values came from.
func nodesOf(values ...*ir.Value) []ir.Node {
	var nodes []ir.Node
	for _, v := range values {
		nodes = slices.Concat(nodes, v.Def.Nodes)
	}
	return nodes
}

func isContraction(in *ir.Instr) bool {
	switch in.Op.(type) {
	case ir.MatMul, ir.Conv, ir.ConvTranspose:
		return true
	}
	return false
}

// castOf returns x if v is x, converted.
func castOf(v *ir.Value) *ir.Value {
	return unary(v, func(x expr.Expr) expr.Expr { return expr.Cast(x, v.DType) })
}
