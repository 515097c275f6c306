package onnx

import (
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// binaryOperators are the pointwise operators of several tensors. Those that
// exporters use on shapes also say what they do to sizes.
var binaryOperators = family{
	"Add":            binary(expr.Add, sym.Add),
	"And":            binary(expr.And, sym.And),
	"BitShift":       bitShift,
	"BitwiseAnd":     binary(expr.And, nil),
	"BitwiseOr":      binary(expr.Or, nil),
	"BitwiseXor":     binary(expr.Xor, nil),
	"Div":            binary(expr.Div, sym.TruncDiv),
	"Equal":          binary(expr.Equal, sym.Equal),
	"Greater":        binary(swapped(expr.Less), swapped(sym.Less)),
	"GreaterOrEqual": binary(swapped(expr.LessEqual), swapped(sym.LessEqual)),
	"Less":           binary(expr.Less, sym.Less),
	"LessOrEqual":    binary(expr.LessEqual, sym.LessEqual),
	"Max":            variadic(expr.Max, sym.Max),
	"Mean":           mean,
	"Min":            variadic(expr.Min, sym.Min),
	"Mod":            mod,
	"Mul":            binary(expr.Mul, sym.Mul),
	"Or":             binary(expr.Or, sym.Or),
	"Pow":            pow,
	"Sub":            binary(expr.Sub, sym.Sub),
	"Sum":            variadic(expr.Add, sym.Add),
	"Where":          func(n *node) *ir.Value { return n.Where(n.in(0), n.in(1), n.in(2)) },
	"Xor":            binary(expr.Xor, nil),
}

type (
	onElements = func(x, y expr.Expr) expr.Expr
	onSizes    = func(x, y sym.Dim) sym.Dim
)

func swapped[T any](f func(x, y T) T) func(x, y T) T { return func(x, y T) T { return f(y, x) } }

func binary(f onElements, fold onSizes) importer {
	return func(n *node) *ir.Value { return n.combine(f, fold, n.in(0), n.second()) }
}

func variadic(f onElements, fold onSizes) importer {
	return func(n *node) *ir.Value {
		result := n.in(0)
		for _, v := range n.all()[1:] {
			result = n.combine(f, fold, result, v)
		}
		return result
	}
}

// second returns the second input. Before opset 7, an attribute could say
// with which axis of the first it lines up.
func (n *node) second() *ir.Value {
	x, y := n.in(0), n.in(1)
	if n.flag("broadcast") && n.has("axis") {
		return n.Unsqueeze(y, y.Rank(), max(x.Rank()-y.Rank()-n.axis(0, x.Rank()), 0))
	}
	return y
}

// combine applies f to x and y, or fold if both follow from shapes.
func (n *node) combine(f onElements, fold onSizes, x, y *ir.Value) *ir.Value {
	n.SameType(x, y)
	if fold != nil && x.Ints != nil && y.Ints != nil {
		if t := f(expr.Arg(0, x.DType), expr.Arg(1, y.DType)); t.Err() == nil {
			if v := n.Fold(t.Type(), func(d []sym.Dim) sym.Dim { return fold(d[0], d[1]) }, x, y); v != nil {
				return v
			}
		}
	}
	return n.Binary(f, x, y)
}

func mean(n *node) *ir.Value {
	sum := variadic(expr.Add, nil)(n)
	return n.Binary(expr.Div, sum, n.Scalar(sum.DType, float64(len(n.inputs))))
}

func mod(n *node) *ir.Value {
	if n.flag("fmod") {
		return binary(expr.Rem, func(x, y sym.Dim) sym.Dim { return sym.Sub(x, sym.Mul(y, sym.TruncDiv(x, y))) })(n)
	}
	return binary(floorMod, sym.Mod)(n)
}

// floorMod is the remainder that has the sign of y.
func floorMod(x, y expr.Expr) expr.Expr {
	r := expr.Rem(x, y)
	wrongSign := expr.And(expr.Xor(isNegative(r), isNegative(y)), expr.Not(expr.Equal(r, like(r, 0))))
	return expr.Select(wrongSign, expr.Add(r, y), r)
}

func bitShift(n *node) *ir.Value {
	if n.need("direction"); n.choice("direction", "LEFT", "RIGHT") == "LEFT" {
		return binary(expr.ShiftLeft, nil)(n)
	}
	return binary(expr.ShiftRight, nil)(n)
}

// cheapPowers are those that need no logarithm.
var cheapPowers = map[float64]func(x expr.Expr) expr.Expr{
	1: func(x expr.Expr) expr.Expr { return x },
	2: square,
	3: func(x expr.Expr) expr.Expr { return expr.Mul(square(x), x) },
}

func square(x expr.Expr) expr.Expr { return expr.Mul(x, x) }

func pow(n *node) *ir.Value {
	x, y := n.in(0), n.second()
	if power, ok := y.Scalar(); ok && cheapPowers[power] != nil && y.Rank() <= x.Rank() {
		return n.Unary(cheapPowers[power], x)
	}
	common := x.DType.Compute()
	if x.DType.IsInteger() && y.DType.IsFloat() {
		common = tensor.Float64
	}
	return n.Binary(func(base, power expr.Expr) expr.Expr {
		return expr.Cast(expr.Pow(expr.Cast(base, common), expr.Cast(power, common)), base.Type())
	}, x, y)
}
