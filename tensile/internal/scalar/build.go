package scalar

import (
	"fmt"

	"github.com/shale-go/shale/tensile/tensor"
)

// Invalid returns an expression that carries an error.
func Invalid(format string, args ...any) Expr {
	return Make(Node{Invalid: fmt.Sprintf(format, args...)})
}

// Leaf returns the Arg or Result of the given number, for elements of type t.
func Leaf(op Op, index int, t tensor.DType) Expr {
	if index < 0 || t.Size() == 0 {
		return Invalid("%s%d cannot have type %v", op.Def().Name, index, t)
	}
	return Make(Node{Op: op, Type: t.Compute(), Index: index})
}

// Const returns v, of type from, as a constant of type t's compute type.
func Const(t tensor.DType, v Value, from tensor.DType) Expr {
	if t.Size() == 0 {
		return Invalid("a constant cannot have type %v", t)
	}
	return Make(Node{Op: OpConst, Type: t.Compute(), Value: v.Convert(from, t.Compute())})
}

// Float returns the constant x in type t's compute type.
func Float(t tensor.DType, x float64) Expr { return Const(t, ValueOf(x), tensor.Float64) }

// Int returns the constant x in type t's compute type.
func Int(t tensor.DType, x int64) Expr { return Const(t, ValueOf(x), tensor.Int64) }

// Cast returns x rounded to type t, and held in t's compute type.
func Cast(x Expr, t tensor.DType) Expr {
	n := Root(x)
	switch {
	case n.Invalid != "":
		return Invalid("%s", n.Invalid)
	case t.Size() == 0 || n.Type.IsComplex() && !t.IsComplex():
		return Invalid("%v cannot be cast to %v", n.Type, t)
	case n.Type == t || n.Op == OpCast && n.To == t:
		return x
	case n.Op == OpConst && !t.IsNarrow():
		return Const(t, n.Value.Convert(n.Type, t), t)
	}
	return Make(Node{Op: OpCast, Type: t.Compute(), To: t, Args: [3]Expr{x}})
}

// Apply returns op applied to args, or an invalid expression if their types don't suit it.
func Apply(op Op, args ...Expr) Expr {
	def := op.Def()
	for _, arg := range args {
		if why := Root(arg).Invalid; why != "" {
			return Invalid("%s", why)
		}
	}
	n, values := Node{Op: op}, args
	copy(n.Args[:], args)
	if op == OpSelect {
		if args[0].Type() != tensor.Bool {
			return Invalid("select's condition is %v, not bool", args[0].Type())
		}
		values = args[1:]
	}
	t := values[0].Type()
	for _, arg := range values[1:] {
		if arg.Type() != t {
			return Invalid("%s mixes %v and %v; cast one of them", def.Name, t, arg.Type())
		}
	}
	if !def.accepts(t) {
		return Invalid("%s is not defined for %v", def.Name, t)
	}
	n.Type = t
	if def.result != nil {
		n.Type = def.result(t)
	}
	return Make(n)
}
