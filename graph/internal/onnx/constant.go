package onnx

import (
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// constants are the operators that make a tensor from attributes and sizes.
var constants = family{
	"Constant":        constant,
	"ConstantOfShape": constantOfShape,
	"EyeLike":         eyeLike,
	"Range":           rangeOf,
}

func constant(n *node) *ir.Value {
	switch {
	case n.has("value") && n.need("value").Tensor != nil:
		return n.stored(n.need("value").Tensor)
	case n.has("value_float"):
		return n.Scalar(tensor.Float32, n.float("value_float", 0))
	case n.has("value_int"):
		return n.Tensor(tensor.Scalar(first(n.need("value_int").Ints)))
	case n.has("value_floats"):
		return n.Tensor(tensor.From(n.need("value_floats").Floats))
	case n.has("value_ints"):
		return n.Tensor(tensor.From(n.need("value_ints").Ints))
	}
	n.unsupported("a constant that is not a dense tensor of numbers")
	return nil
}

func constantOfShape(n *node) *ir.Value {
	value := n.Scalar(tensor.Float32, 0)
	if a := n.attribute("value"); a != nil && a.Tensor != nil {
		value = n.stored(a.Tensor)
		n.Same(value.Len(), sym.One, "its value has %v elements, and must have %v")
	}
	return n.Broadcast(n.Reshape(value), n.lengths(n.neededSizes(0, "shape"))...)
}

func eyeLike(n *node) *ir.Value {
	x := n.exactly(0, 2)
	return n.compute(n.dtypeOr("dtype", x.DType), func(f *formula) expr.Expr {
		return expr.Equal(expr.Sub(f.read(n.positions(x, 1)), f.read(n.positions(x, 0))), expr.Const(int64(n.int("k", 0))))
	})
}

func rangeOf(n *node) *ir.Value {
	start, limit, delta := n.scalar(0), n.scalar(1), n.scalar(2)
	n.SameType(start, limit, delta)
	t := start.DType
	var count sym.Dim
	if t.IsFloat() {
		steps := expr.Ceil(expr.Div(expr.Sub(expr.Arg(1, t), expr.Arg(0, t)), expr.Arg(2, t)))
		count = n.Ints(n.fold(n.Map(tensor.Int64, expr.Cast(steps, tensor.Int64), start, limit, delta)))[0]
	} else {
		from, to, step := n.Ints(start)[0], n.Ints(limit)[0], n.Ints(delta)[0]
		count = stepsBetween(n, from, to, step)
		if from == sym.Zero && step == sym.One {
			return n.Cast(n.Iota(count), t)
		}
	}
	position := expr.Cast(expr.Arg(0, tensor.Int64), t)
	value := expr.Add(expr.Arg(1, t), expr.Mul(position, expr.Arg(2, t)))
	return n.Map(t, value, n.Iota(sym.Max(count, sym.Zero)), start, delta)
}

// stepsBetween counts the positions from start up to, but without, end.
func stepsBetween(n *node, start, end, step sym.Dim) sym.Dim {
	n.Require(sym.Not(sym.Equal(step, sym.Zero)), "its step is 0")
	forwards := sym.CeilDiv(sym.Sub(end, start), step)
	backwards := sym.CeilDiv(sym.Sub(start, end), sym.Neg(step))
	return sym.Max(sym.Select(sym.Less(step, sym.Zero), backwards, forwards), sym.Zero)
}
