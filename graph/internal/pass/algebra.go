package pass

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// simplifyMap removes a Map that changes nothing, and computes no element of one
// twice. It keeps every result but the sign of a zero: x·0 stays, as x may be NaN.
func simplifyMap(b *ir.Builder, in *ir.Instr) *ir.Value {
	v := in.Result()
	if !isMap(v) {
		return nil
	}
	if x := unchanged(v); x != nil && x.DType == v.DType {
		return broadcast(b, unbroadcast(x), v.Shape)
	}
	if isTrueOfPositions(v) {
		return broadcast(b, b.Tensor(tensor.Scalar(true)), v.Shape)
	}
	if !slices.ContainsFunc(in.Args, is[ir.Broadcast]) {
		return nil
	}
	args, shape := slices.Clone(in.Args), ir.Ones(v.Rank())
	for i := range args {
		args[i] = unbroadcast(args[i])
		for axis := -args[i].Rank(); axis < 0; axis++ {
			if args[i].Dim(axis) != sym.One {
				shape[v.Rank()+axis] = v.Dim(axis)
			}
		}
	}
	return broadcast(b, remake(b, in, shape, args...), v.Shape)
}

// identities lists the functions f for which f(x, c) is x.
var identities = []struct {
	f        func(x, y expr.Expr) expr.Expr
	c        float64
	commutes bool
}{
	{expr.Add, 0, true}, {expr.Sub, 0, false}, {expr.Mul, 1, true}, {expr.Div, 1, false}, {expr.Or, 0, true},
}

// unchanged returns the value whose elements v has, or nil.
func unchanged(v *ir.Value) *ir.Value {
	for _, identity := range identities {
		if x := besides(v, identity.f, identity.c, identity.commutes); x != nil {
			return x
		}
	}
	if x := besides(v, expr.And, 1, true); x != nil && v.DType == tensor.Bool {
		return x
	}
	for _, undoesItself := range []func(expr.Expr) expr.Expr{expr.Neg, expr.Not} {
		if x := unary(unary(v, undoesItself), undoesItself); x != nil {
			return x
		}
	}
	if wide := castOf(v); castOf(wide) != nil && holdsAll(wide.DType, v.DType) {
		return castOf(wide)
	}
	switch cond, x, y := selectOf(v); {
	case isAll(cond, 1):
		return x
	case isAll(cond, 0):
		return y
	}
	return unary(v, func(x expr.Expr) expr.Expr { return x })
}

// besides returns x if v is f(x, c).
func besides(v *ir.Value, f func(x, y expr.Expr) expr.Expr, c float64, commutes bool) *ir.Value {
	switch x, y := binary(v, f); {
	case isAll(y, c):
		return x
	case commutes && isAll(x, c):
		return y
	}
	return nil
}

// holdsAll reports whether every value of the narrow type is one of the wide type.
func holdsAll(wide, narrow tensor.DType) bool {
	sameKind := wide.IsFloat() && narrow.IsFloat() || wide.IsInteger() && narrow.IsInteger()
	return !wide.IsNarrow() && !narrow.IsNarrow() && (narrow == tensor.Bool || sameKind && wide.Size() > narrow.Size())
}

// isTrueOfPositions reports whether v is positions ≥ 0, which is how PyTorch makes a mask that hides nothing.
func isTrueOfPositions(v *ir.Value) bool {
	positions, zero := binary(v, func(x, y expr.Expr) expr.Expr { return expr.LessEqual(y, x) })
	return isAll(zero, 0) && is[ir.Iota](positions.Source())
}
