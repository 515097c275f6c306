package pass

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/fold"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// These matchers undo the builders in ir/quantize.go, for levels of eight bits.

func isBytes(v *ir.Value) bool { return v.DType == tensor.Int8 || v.DType == tensor.Uint8 }

// A quantized is bytes that stand for (levels − zero) · scale. Zero may be nil.
type quantized struct{ levels, zero, scale *ir.Value }

// centreOf returns the levels and the zero point, if v is a Centre of bytes.
func centreOf(v *ir.Value) (levels, zero *ir.Value) {
	if levels, zero = binary(v, expr.Sub); levels == nil {
		levels = castOf(v)
	}
	if levels == nil || !isBytes(levels) || v.DType != tensor.Int32 || !slices.Equal(levels.Shape, v.Shape) || zero != nil && zero.DType != levels.DType {
		return nil, nil
	}
	return levels, zero
}

// scaleOf returns the steps and the scale, if v is a Scale of int32 that computes in float32.
func scaleOf(v *ir.Value) (steps, scale *ir.Value) {
	if !isMap(v) || len(v.Def.Args) != 2 || v.DType.Compute() != tensor.Float32 {
		return nil, nil
	}
	steps, scale = v.Def.Args[0], v.Def.Args[1]
	if steps.DType != tensor.Int32 || !slices.Equal(steps.Shape, v.Shape) || v.Def.Out != ir.ScaleExpr(v.DType, steps, scale) {
		return nil, nil
	}
	return steps, scale
}

// dequantizedOf returns what v is a Dequantize of.
func dequantizedOf(v *ir.Value) (q quantized, ok bool) {
	steps, scale := scaleOf(v)
	levels, zero := centreOf(steps)
	return quantized{levels, zero, scale}, levels != nil
}

// levelOf returns the steps and the zero point, if v is a Level in bytes.
func levelOf(v *ir.Value) (steps, zero *ir.Value) {
	if !isMap(v) || !isBytes(v) || len(v.Def.Args) == 0 || len(v.Def.Args) > 2 || v.Def.Out != ir.LevelExpr(v.DType, v.Def.Args...) {
		return nil, nil
	}
	if len(v.Def.Args) == 2 {
		zero = v.Def.Args[1]
	}
	return v.Def.Args[0], zero
}

// variesOnlyAlong reports whether the parameter p, which may be nil, of a tensor of
// some rank has one value along every other axis than these.
func variesOnlyAlong(p *ir.Value, rank int, axes ...int) bool {
	for axis := 0; p != nil && axis < rank; axis++ {
		if p.Dim(axis-rank) != sym.One && !slices.Contains(axes, axis) {
			return false
		}
	}
	return true
}

// byTensor reports whether q has one scale and one zero point.
func (q quantized) byTensor() bool {
	return q.scale.Len() == sym.One && (q.zero == nil || q.zero.Len() == sym.One)
}

// numbers returns the elements of a parameter, or nil unless it is constant. An absent one is 0.
func numbers(b *ir.Builder, p *ir.Value) []float64 {
	if p == nil {
		return []float64{0}
	}
	if floats, ok := p.Floats(); ok || !p.Constant {
		return floats
	}
	floats, err := fold.Numbers(p)
	b.Must(err)
	return floats
}

// every reports whether a parameter is known, and all its elements pass a test.
func every(b *ir.Builder, p *ir.Value, test func(x float64) bool) bool {
	all := numbers(b, p)
	return all != nil && !slices.ContainsFunc(all, func(x float64) bool { return !test(x) })
}

func isZero(b *ir.Builder, p *ir.Value) bool {
	return every(b, p, func(x float64) bool { return x == 0 })
}

// isOrdinary reports whether a scale is known to be positive, and far from overflow and underflow.
func isOrdinary(b *ir.Builder, scale *ir.Value) bool {
	return every(b, scale, func(x float64) bool { return 1e-18 < x && x < 1e18 })
}
