package pass

import (
	"slices"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// delayDequantization lets views, joins and pooling work on bytes, and dequantises their
// result. That brings the dequantisation next to the product or the quantisation that
// can absorb it.
func delayDequantization(b *ir.Builder, in *ir.Instr) *ir.Value {
	if len(in.Args) == 0 {
		return nil
	}
	q, ok := dequantizedOf(in.Args[0])
	if !ok {
		return nil
	}
	v := in.Result()
	onLevels := func(levels ...*ir.Value) *ir.Value {
		return b.Emit(in.Op, ir.Type{DType: q.levels.DType, Shape: v.Shape}, levels...)
	}
	if op, ok := in.Op.(ir.Transpose); ok && !q.byTensor() {
		return b.Dequantize(onLevels(q.levels), transposed(b, q.scale, op), transposed(b, q.zero, op), v.DType)
	}
	if !q.byTensor() || q.scale.Rank() > 0 || q.zero != nil && q.zero.Rank() > 0 {
		return nil
	}
	switch op := in.Op.(type) {
	case ir.Reshape, ir.Transpose, ir.Slice:
		return b.Dequantize(onLevels(q.levels), q.scale, q.zero, v.DType)
	case ir.Concat:
		var parts []*ir.Value
		for _, arg := range in.Args {
			part, ok := dequantizedOf(arg)
			if !ok || part.levels.DType != q.levels.DType || !isSameNumber(b, part.scale, q.scale) || !isSameNumber(b, part.zero, q.zero) {
				return nil
			}
			parts = append(parts, part.levels)
		}
		return b.Dequantize(onLevels(parts...), q.scale, q.zero, v.DType)
	case ir.Pool:
		if op.Op != dnn.MaxPool {
			return averageLevels(b, op, q, v.Type)
		}
		if !slices.ContainsFunc(op.Slides, mayMissImage) && isOrdinary(b, q.scale) {
			return b.Dequantize(onLevels(q.levels), q.scale, q.zero, v.DType)
		}
	}
	return nil
}

func transposed(b *ir.Builder, p *ir.Value, op ir.Transpose) *ir.Value {
	if p == nil {
		return nil
	}
	return b.Transpose(b.Unsqueeze(p, 0, len(op.Perm)-p.Rank()), op.Perm...)
}

// mayMissImage reports whether a window might lie wholly in the padding, where no level is its maximum.
func mayMissImage(s ir.Slide) bool {
	most := int64(s.Taps - 1)
	return s.IsPadded() && (s.Dilation > 1 || !s.Before.Within(0, most) || !s.After.Within(0, most))
}

// averageLevels sums each window with a filter of ones, if all have the same divisor.
func averageLevels(b *ir.Builder, op ir.Pool, q quantized, t ir.Type) *ir.Value {
	shape := []sym.Dim{t.Dim(1), sym.One}
	for _, s := range op.Slides {
		shape = append(shape, sym.Const(s.Taps))
	}
	channels, fixed := t.Dim(1).Int()
	taps, _ := sym.Product(shape[2:]...).Int()
	if !fixed || channels == 0 || taps > ir.MaxByteDepth || op.Ceil || op.Op == dnn.AveragePool && slices.ContainsFunc(op.Slides, ir.Slide.IsPadded) {
		return nil
	}
	conv := ir.Conv{Slides: op.Slides, Groups: int(channels)}
	sums := b.Emit(conv, ir.Type{DType: tensor.Int32, Shape: t.Shape}, b.Centre(q.levels, q.zero), b.Centre(byteOnes(b, shape), nil))
	return b.Scale(sums, b.Binary(expr.Div, b.Cast(q.scale, tensor.Float32), b.Scalar(tensor.Float32, float64(taps))), t.DType)
}

func byteOnes(b *ir.Builder, shape []sym.Dim) *ir.Value {
	return broadcast(b, b.Tensor(tensor.Scalar(int8(1))), shape)
}
