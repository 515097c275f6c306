package pass

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile/expr"
)

// The matchers in this file take a nil value and return nil, so that a pattern
// is a run of calls with one test at its end.

func isMap(v *ir.Value) bool {
	_, ok := ir.DefinedBy[ir.Map](v)
	return ok
}

// unary returns x if v is f(x).
func unary(v *ir.Value, f func(x expr.Expr) expr.Expr) (x *ir.Value) {
	if v == nil || !isMap(v) || len(v.Def.Args) != 1 {
		return nil
	}
	if x = v.Def.Args[0]; v.Def.Out != f(expr.Arg(0, x.DType)) {
		return nil
	}
	return x
}

// binary returns x and y if v is f(x, y).
func binary(v *ir.Value, f func(x, y expr.Expr) expr.Expr) (x, y *ir.Value) {
	if v == nil || !isMap(v) || len(v.Def.Args) != 2 {
		return nil, nil
	}
	if x, y = v.Def.Args[0], v.Def.Args[1]; v.Def.Out != f(expr.Arg(0, x.DType), expr.Arg(1, y.DType)) {
		return nil, nil
	}
	return x, y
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
