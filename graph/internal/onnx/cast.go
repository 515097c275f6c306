package onnx

import (
	"math"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

var casts = family{
	"BitCast":  bitCast,
	"Cast":     func(n *node) *ir.Value { return n.convert(n.in(0), n.dtype("to")) },
	"CastLike": func(n *node) *ir.Value { return n.convert(n.in(0), n.in(1).DType) },
}

// largestFloat8 has the limits to which casts saturate.
var largestFloat8 = map[tensor.DType]float64{
	tensor.Float8E4M3FN: 448, tensor.Float8E4M3FNUZ: 240, tensor.Float8E5M2: 57344, tensor.Float8E5M2FNUZ: 57344,
}

// convert is a cast that heeds the attributes saturate and round_mode.
func (n *node) convert(x *ir.Value, to tensor.DType) *ir.Value {
	largest, saturates := largestFloat8[to], n.int("saturate", 1) != 0
	switch {
	case to == tensor.Float8E8M0:
		return n.compute(to, func(f *formula) expr.Expr { return n.powerOfTwo(expr.Abs(f.as(tensor.Float32, x)), saturates) })
	case largest != 0 && saturates:
		return n.compute(to, func(f *formula) expr.Expr {
			value := f.as(tensor.Float32, x)
			return clamp(value, like(value, -largest), like(value, largest))
		})
	}
	return n.Cast(x, to)
}

// powerOfTwo rounds x to one that Float8E8M0 has.
func (n *node) powerOfTwo(x expr.Expr, saturates bool) expr.Expr {
	least, largest := like(x, 0x1p-127), like(x, 0x1p127)
	if saturates {
		x = clamp(x, least, largest)
	} else {
		x = expr.Select(within(x, least, largest), x, like(x, math.NaN()))
	}
	nearest := expr.Cast(x, tensor.Float8E8M0)
	switch n.choice("round_mode", "up", "down", "nearest") {
	case "up":
		return expr.Select(expr.Less(nearest, x), scaled(nearest, 2), nearest)
	case "down":
		return expr.Select(expr.Less(x, nearest), scaled(nearest, 0.5), nearest)
	}
	return nearest
}

func isSigned(t tensor.DType) bool {
	return t == tensor.Int2 || t == tensor.Int4 || t >= tensor.Int8 && t <= tensor.Int64
}

func bitCast(n *node) *ir.Value {
	x, to := n.in(0), n.dtype("to")
	if to.Bits() != x.DType.Bits() {
		n.Fail(tensor.ErrDType, "%v and %v differ in width", x.DType, to)
	}
	as := func(t tensor.DType, v *ir.Value) *ir.Value {
		return n.Emit(ir.Reinterpret{}, ir.Type{DType: t, Shape: v.Shape}, v)
	}
	if to.Bits() >= 8 {
		return as(to, x)
	}
	// The rest of each element's byte holds its sign if it is a signed integer, and else zeros.
	if to.IsInteger() {
		return n.Cast(as(tensor.Uint8, x), to)
	}
	return as(to, n.Cast(as(tensor.Uint8, x), tensor.Uint4))
}
