package pass

import (
	"math"
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// multiplyBytes makes a product of steps read the levels themselves, and corrects its sums:
//
//	Σ(x − zx)(w − zw) = Σx·w − zx·Σ(w − zw) − zw·Σx
//
// Sums wrap, so the result is the same even where a term overflows.
func multiplyBytes(b *ir.Builder, in *ir.Instr) *ir.Value {
	v := in.Result()
	if isMap(v) {
		return simplifyOffsets(b, v)
	}
	x, w, ok := centredFactors(v)
	if !ok || !isSameAlongSum(in, x.zero, w.zero) {
		return nil
	}
	if w.levels.Constant && w.levels.DType == tensor.Uint8 { // x86 multiplies unsigned bytes by signed ones
		w.levels, w.zero = flipped(b, w.levels), flipped(b, zeroOr(b, w.zero, tensor.Uint8))
	}
	xShifts, wShifts := !isZero(b, x.zero), !isZero(b, w.zero)
	op, weights := in.Op, w.levels
	if conv, ok := op.(ir.Conv); ok {
		if xShifts {
			x.levels, conv.Slides = padded(b, x, conv.Slides)
		}
		if op = conv; wShifts && conv.Groups > 1 { // whose Σx would cost as much as the product
			weights, wShifts = b.Cast(b.Centre(w.levels, w.zero), tensor.Int16), false
		}
	}
	sums := b.Emit(op, v.Type, x.levels, weights)
	if wShifts {
		sums = b.Binary(expr.Sub, sums, b.Binary(expr.Mul, sumsOfFirst(b, sums.Def), alongResult(b, in, w.zero)))
	}
	if xShifts {
		sums = b.Binary(expr.Add, sums, b.Unary(expr.Neg, b.Binary(expr.Mul, sumsOfSecond(b, in, w), x.zero)))
	}
	return sums
}

// centredFactors returns the operands of v, if it is a product of two Centres.
func centredFactors(v *ir.Value) (x, w quantized, ok bool) {
	if _, ok := depthOf(v); !ok {
		return x, w, false
	}
	x.levels, x.zero = centreOf(v.Def.Args[0])
	w.levels, w.zero = centreOf(v.Def.Args[1])
	return x, w, x.levels != nil && w.levels != nil
}

func zeroOr(b *ir.Builder, zero *ir.Value, dtype tensor.DType) *ir.Value {
	if zero == nil {
		return b.Scalar(dtype, 0)
	}
	return zero
}

// flipped returns bytes of the other sign, which are 128 more or less.
func flipped(b *ir.Builder, v *ir.Value) *ir.Value {
	if v.DType == tensor.Uint8 {
		return b.Map(tensor.Int8, toSigned(expr.Arg(0, v.DType)), v)
	}
	if x, ok := v.Scalar(); ok { // a literal, which later passes can compare
		return b.Reshape(b.Tensor(tensor.Scalar(uint8(x-math.MinInt8))), v.Shape...)
	}
	return b.Map(tensor.Uint8, expr.Sub(expr.Arg(0, v.DType), expr.Int(v.DType, math.MinInt8)), v)
}

func toSigned(x expr.Expr) expr.Expr { return expr.Add(x, expr.Int(tensor.Int8, math.MinInt8)) }

// padded surrounds an image with its zero point, since kernels pad with 0, and returns the slides that are left.
func padded(b *ir.Builder, x quantized, slides []ir.Slide) (*ir.Value, []ir.Slide) {
	image, slides := x.levels, slices.Clone(slides)
	for i, s := range slices.Backward(slides) {
		if s.IsPadded() {
			border := func(length sym.Dim) *ir.Value { return broadcast(b, x.zero, ir.With(image.Shape, 2+i, length)) }
			image, slides[i].Before, slides[i].After = b.Concat(2+i, border(s.Before), image, border(s.After)), sym.Zero, sym.Zero
		}
	}
	return image, slides
}

// total sums the first value, less any second, to a shape.
func total(b *ir.Builder, shape []sym.Dim, levels, zero *ir.Value) *ir.Value {
	op := ir.Reduce{Combiner: problem.Sum, Shape: levels.Shape}
	in := &ir.Instr{Op: op, Args: []*ir.Value{levels}, In: expr.Arg(0, tensor.Int32), Out: expr.Result(0, tensor.Int32)}
	if zero != nil {
		in.Args, in.In = append(in.Args, zero), expr.Sub(in.In, expr.Arg(1, tensor.Int32))
	}
	return b.Add(in, ir.Type{DType: tensor.Int32, Shape: shape}).Result()
}

// sumsOfFirst returns Σx for a product of bytes.
func sumsOfFirst(b *ir.Builder, product *ir.Instr) *ir.Value {
	x, w := product.Args[0], product.Args[1]
	if is[ir.MatMul](product.Result()) {
		return total(b, ir.With(x.Shape, x.Rank()-1, sym.One), x, nil)
	}
	t := ir.Type{DType: tensor.Int32, Shape: ir.With(product.Result().Shape, 1, sym.One)}
	return b.Emit(product.Op, t, x, byteOnes(b, ir.With(w.Shape, 0, sym.One)))
}

// sumsOfSecond returns Σ(w − zw).
func sumsOfSecond(b *ir.Builder, product *ir.Instr, w quantized) *ir.Value {
	rank := w.levels.Rank()
	if is[ir.MatMul](product.Result()) {
		return total(b, ir.With(w.levels.Shape, rank-2, sym.One), w.levels, w.zero)
	}
	return alongResult(b, product, total(b, ir.With(ir.Ones(rank), 0, w.levels.Dim(0)), w.levels, w.zero))
}

// simplifyOffsets leaves an epilogue one constant to add, and no zero point of 0.
func simplifyOffsets(b *ir.Builder, v *ir.Value) *ir.Value {
	if steps, zero := levelOf(v); zero != nil && isAll(zero, 0) && slices.Equal(steps.Shape, v.Shape) {
		return b.Level(steps, nil, v.DType)
	}
	if levels, zero := centreOf(v); zero != nil && isAll(zero, 0) {
		return b.Centre(levels, nil)
	}
	inner, second := withConstant(v, expr.Add)
	x, first := withConstant(inner, expr.Add)
	if x == nil || inner.Uses > 1 || slices.ContainsFunc([]*ir.Value{v, inner, x, first, second}, func(v *ir.Value) bool { return v.DType != tensor.Int32 }) {
		return nil
	}
	if sum := b.Binary(expr.Add, x, b.Binary(expr.Add, first, second)); sum.Equal(v.Type) {
		return sum
	}
	return nil
}
