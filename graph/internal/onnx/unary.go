package onnx

import (
	"math"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
)

// unaryOperators are the pointwise operators of one tensor, activations apart.
var unaryOperators = family{
	"Abs":        alsoOnSizes(unary(expr.Abs), func(x sym.Dim) sym.Dim { return sym.Max(x, sym.Neg(x)) }),
	"Acos":       unary(expr.Acos),
	"Acosh":      unary(expr.Acosh),
	"Asin":       unary(expr.Asin),
	"Asinh":      unary(expr.Asinh),
	"Atan":       unary(expr.Atan),
	"Atanh":      unary(expr.Atanh),
	"BitwiseNot": unary(expr.Not),
	"Ceil":       unary(expr.Ceil),
	"Clip":       clip,
	"Cos":        unary(expr.Cos),
	"Cosh":       unary(expr.Cosh),
	"Erf":        unary(expr.Erf),
	"Exp":        unary(expr.Exp),
	"Floor":      unary(expr.Floor),
	"Identity":   func(n *node) *ir.Value { return n.anything(0) },
	"IsInf":      configured(isInf),
	"IsNaN":      unary(expr.IsNaN),
	"Log":        unary(expr.Log),
	"Neg":        alsoOnSizes(unary(expr.Neg), sym.Neg),
	"Not":        alsoOnSizes(unary(expr.Not), func(x sym.Dim) sym.Dim { return sym.Equal(x, sym.Zero) }),
	"Reciprocal": unary(func(x expr.Expr) expr.Expr { return expr.Div(like(x, 1), x) }),
	"Round":      unary(expr.Round),
	"Sign":       unary(sign),
	"Sin":        unary(expr.Sin),
	"Sinh":       unary(expr.Sinh),
	"Sqrt":       unary(expr.Sqrt),
	"Tan":        unary(expr.Tan),
}

func unary(f func(x expr.Expr) expr.Expr) importer {
	return func(n *node) *ir.Value { return n.Unary(f, n.in(0)) }
}

// configured is unary for a function that has attributes.
func configured(f func(n *node, x expr.Expr) expr.Expr) importer {
	return func(n *node) *ir.Value { return n.Unary(func(x expr.Expr) expr.Expr { return f(n, x) }, n.in(0)) }
}

// alsoOnSizes folds a unary operator, as f, where its input follows from shapes.
func alsoOnSizes(otherwise importer, f func(x sym.Dim) sym.Dim) importer {
	return func(n *node) *ir.Value {
		if v := n.Fold(n.in(0).DType, func(x []sym.Dim) sym.Dim { return f(x[0]) }, n.in(0)); v != nil {
			return v
		}
		return otherwise(n)
	}
}

// like is the constant c in x's type.
func like(x expr.Expr, c float64) expr.Expr { return expr.Float(x.Type(), c) }

func isNegative(x expr.Expr) expr.Expr { return expr.Less(x, like(x, 0)) }

func sign(x expr.Expr) expr.Expr {
	return expr.Select(expr.Less(like(x, 0), x), like(x, 1), expr.Select(isNegative(x), like(x, -1), x))
}

func isInf(n *node, x expr.Expr) expr.Expr {
	found := expr.Const(false)
	if n.int("detect_negative", 1) != 0 {
		found = expr.Equal(x, like(x, math.Inf(-1)))
	}
	if n.int("detect_positive", 1) != 0 {
		found = expr.Or(found, expr.Equal(x, like(x, math.Inf(1))))
	}
	return found
}

func clip(n *node) *ir.Value {
	x := n.in(0)
	for i, limit := range []struct {
		name  string
		apply func(x, y expr.Expr) expr.Expr
	}{{"min", expr.Max}, {"max", expr.Min}} {
		if n.optional(1+i) != nil {
			x = n.Binary(limit.apply, x, n.scalar(1+i))
		} else if n.has(limit.name) {
			x = n.Binary(limit.apply, x, n.Scalar(x.DType, n.float(limit.name, 0)))
		}
	}
	return x
}
