package pass

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// requantize simplifies the quantisation of what was dequantised and then only added
// or clipped. Its division goes into the scales, and if it just undoes the
// dequantisation, both go.
func requantize(b *ir.Builder, in *ir.Instr) *ir.Value {
	v := in.Result()
	steps, zero := levelOf(v)
	x, scale := binary(steps, expr.Div)
	if x == nil || steps.DType != tensor.Float32 || !x.Equal(steps.Type) || !x.Equal(ir.Type{DType: tensor.Float32, Shape: v.Shape}) {
		return nil
	}
	if x.Constant || !isRescalable(b, x, maxRescaled) || !isOrdinary(b, scale) {
		return nil
	}
	q, ok := dequantizedOf(x)
	if ok && q.levels.DType == v.DType && isSameNumber(b, q.scale, scale) && isSameNumber(b, q.zero, zero) {
		return q.levels
	}
	return b.Level(rescaled(b, x, scale), zero, v.DType)
}

func isSameNumber(b *ir.Builder, p, q *ir.Value) bool {
	first := numbers(b, p)
	return len(first) == 1 && slices.Equal(first, numbers(b, q))
}

// maxRescaled bounds how deep the search for scales goes.
const maxRescaled = 6

// isHomogeneous reports whether scaling all the arguments of v by a positive number scales v by it.
func isHomogeneous(v *ir.Value) bool {
	return unary(v, expr.ReLU) != nil || slices.ContainsFunc([]func(x, y expr.Expr) expr.Expr{expr.Add, expr.Sub, expr.Max, expr.Min},
		func(f func(x, y expr.Expr) expr.Expr) bool { x, _ := binary(v, f); return x != nil })
}

// isRescalable reports whether v can be divided by changing only constants.
func isRescalable(b *ir.Builder, v *ir.Value, depth int) bool {
	if v.DType != tensor.Float32 || v.Constant {
		return v.DType == tensor.Float32
	}
	if steps, scale := scaleOf(v); steps != nil {
		return isOrdinary(b, scale)
	}
	return depth > 0 && v.Uses == 1 && isHomogeneous(v) &&
		!slices.ContainsFunc(v.Def.Args, func(arg *ir.Value) bool { return !isRescalable(b, arg, depth-1) })
}

// rescaled builds v/divisor, where v is rescalable.
func rescaled(b *ir.Builder, v, divisor *ir.Value) *ir.Value {
	if v.Constant {
		return b.Binary(expr.Div, v, divisor)
	}
	steps, scale := scaleOf(v)
	if steps == nil {
		args := make([]*ir.Value, len(v.Def.Args))
		for i, arg := range v.Def.Args {
			args[i] = rescaled(b, arg, divisor)
		}
		made := b.Map(v.DType, v.Def.Out, args...)
		made.Def.Nodes = v.Def.Nodes
		return made
	}
	if levels, zero := centreOf(steps); levels != nil {
		steps = b.Centre(levels, zero) // its own, so that it fuses, and each reader loads bytes
	}
	return b.Scale(steps, b.Binary(expr.Div, b.Cast(scale, tensor.Float32), divisor), v.DType)
}
