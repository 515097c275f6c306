// Package expr builds scalar expressions: the body of a Map, a step of a
// Reduce, or the epilogue of a Contraction. Fusing two operations is composing
// their expressions, with [Substitute].
//
// Arithmetic happens in compute types (see [tensor.DType.Compute]), and nothing
// converts by itself: the operands of a function must have one type. A mistake
// gives an expression whose Err says what was wrong, and so does everything
// built from it.
//
// Every function gives the same result on every device, up to the rounding of
// floats: a product may be fused with the sum that follows it, and the
// transcendental functions are within a few units in the last place.
package expr

import (
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// An Expr is an immutable scalar expression. Equal expressions are ==. Its
// methods are Type, Err and String.
type Expr = scalar.Expr

// Arg is the current element of a problem's input i, whose elements have type t.
func Arg(i int, t tensor.DType) Expr { return scalar.Leaf(scalar.OpArg, i, t) }

// Result is a value that the problem itself computes, of type t's compute type:
// pass i of a Reduce or, with i = 0, what a Contraction or a Window gives its epilogue.
func Result(i int, t tensor.DType) Expr { return scalar.Leaf(scalar.OpResult, i, t) }

// Float is the constant x, in t's compute type.
func Float(t tensor.DType, x float64) Expr { return scalar.Float(t, x) }

// Int is the constant x, in t's compute type.
func Int(t tensor.DType, x int64) Expr { return scalar.Int(t, x) }

// Const is the constant x, in the compute type of T.
func Const[T tensor.Element](x T) Expr {
	return scalar.Const(tensor.DTypeOf[T](), scalar.ValueOf(x), tensor.DTypeOf[T]())
}

// Cast rounds x to type t; the result has t's compute type. Floats round to
// nearest even, and reach the half types through float32. Integers wrap. A float
// becomes an integer by truncation, saturating at the limits of t's compute
// type, with NaN as 0. Whatever is not zero is true.
//
// A number too large for a narrow float becomes its infinity, or else its NaN, or
// else its largest value. Float8E8M0 drops the sign, and rounds ties up.
func Cast(x Expr, t tensor.DType) Expr { return scalar.Cast(x, t) }

// Substitute replaces each Arg(i) in e by args[i], and each Result(i) by
// results[i], all at once. A leaf whose replacement is missing or unset stays.
func Substitute(e Expr, args, results []Expr) Expr {
	return scalar.Rewrite(e, func(x Expr) Expr {
		switch n := scalar.Root(x); {
		case n.Op == scalar.OpArg && n.Index < len(args):
			return args[n.Index]
		case n.Op == scalar.OpResult && n.Index < len(results):
			return results[n.Index]
		}
		return Expr{}
	})
}

// Operands returns the expressions that e is computed from: none for a constant, an Arg or a
// Result. To tell e's function, apply one to them and compare. Functions such as [GELU] are
// composed of others, in a way that may change.
func Operands(e Expr) []Expr {
	n := scalar.Root(e)
	return n.Operands()
}

// AsFloat returns e's value, if it is a constant of a real floating-point type.
func AsFloat(e Expr) (x float64, ok bool) {
	n := scalar.Root(e)
	if n.Op != scalar.OpConst || !n.Type.IsFloat() {
		return 0, false
	}
	if single, ok := n.Value.Any(n.Type).(float32); ok {
		return float64(single), true
	}
	return n.Value.Any(n.Type).(float64), true
}
