package ir

import (
	"math"

	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// A quantised tensor holds levels, which stand for (level − zero point) · scale. These
// builders make ordinary Maps, in the forms that the passes know. A zero point may be
// nil, and it and the scale are broadcast to the tensor.

// A product of two bytes' steps is at most MaxByteTerm, so a sum of MaxByteDepth of them fits in int32.
const (
	MaxByteTerm  = math.MaxUint8 * math.MaxUint8
	MaxByteDepth = math.MaxInt32 / MaxByteTerm
)

// Quantize returns the levels, of an integer type, that are nearest to x.
func (b *Builder) Quantize(x, scale, zero *Value, dtype tensor.DType) *Value {
	return b.Level(b.Binary(expr.Div, x, scale), zero, dtype)
}

// Level returns the level that is nearest to so many steps from the zero point.
func (b *Builder) Level(steps, zero *Value, dtype tensor.DType) *Value {
	if zero == nil {
		return b.Map(dtype, LevelExpr(dtype, steps), steps)
	}
	return b.Map(dtype, LevelExpr(dtype, steps, zero), steps, zero)
}

// LevelExpr is the expression of a Level whose arguments are the steps and any zero point.
func LevelExpr(dtype tensor.DType, args ...*Value) expr.Expr {
	level := expr.Round(expr.Arg(0, args[0].DType))
	if len(args) > 1 {
		level = expr.Add(level, expr.Cast(expr.Arg(1, args[1].DType), level.Type()))
	}
	return expr.Saturate(level, dtype)
}

// Dequantize returns the floats that levels stand for.
func (b *Builder) Dequantize(levels, scale, zero *Value, dtype tensor.DType) *Value {
	return b.Scale(b.Centre(levels, zero), scale, dtype)
}

// Centre returns how many steps each level is from the zero point, in their compute type.
func (b *Builder) Centre(levels, zero *Value) *Value {
	dtype := levels.DType.Compute()
	if zero == nil {
		return b.Cast(levels, dtype)
	}
	b.SameType(levels, zero)
	return b.Map(dtype, expr.Sub(expr.Arg(0, dtype), expr.Arg(1, dtype)), levels, zero)
}

// Scale returns steps times their scale, as floats.
func (b *Builder) Scale(steps, scale *Value, dtype tensor.DType) *Value {
	return b.Map(dtype, ScaleExpr(dtype, steps, scale), steps, scale)
}

// ScaleExpr is the expression of a Scale.
func ScaleExpr(dtype tensor.DType, steps, scale *Value) expr.Expr {
	wide := dtype.Compute()
	return expr.Cast(expr.Mul(expr.Cast(expr.Arg(0, steps.DType), wide), expr.Cast(expr.Arg(1, scale.DType), wide)), dtype)
}
