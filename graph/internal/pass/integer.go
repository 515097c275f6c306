package pass

import (
	"math"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// multiplyIntegers turns a product of dequantised operands into a product of their steps,
// whose sums are then scaled. A bias that is a whole number of steps joins the sums.
func multiplyIntegers(b *ir.Builder, in *ir.Instr) *ir.Value {
	v := in.Result()
	if isMap(v) {
		return addWholeBias(b, v)
	}
	depth, ok := depthOf(v)
	if !ok || !depth.Within(0, ir.MaxByteDepth) {
		return nil
	}
	x, xOK := dequantizedOf(in.Args[0])
	w, wOK := dequantizedOf(in.Args[1])
	if !xOK || !wOK || !isSameAlongSum(in, x.scale, w.scale) || !isSameAlongSum(in, x.zero, w.zero) {
		return nil
	}
	sums := b.Emit(in.Op, ir.Type{DType: tensor.Int32, Shape: v.Shape}, b.Centre(x.levels, x.zero), b.Centre(w.levels, w.zero))
	scale := b.Binary(expr.Mul, b.Cast(x.scale, tensor.Float32), b.Cast(alongResult(b, in, w.scale), tensor.Float32))
	return b.Scale(sums, scale, v.DType)
}

// depthOf returns how many terms each sum has, if v is a MatMul or a Conv.
func depthOf(v *ir.Value) (sym.Dim, bool) {
	switch v.Def.Op.(type) {
	case ir.MatMul:
		return v.Def.Args[1].Dim(-2), true
	case ir.Conv:
		return sym.Product(v.Def.Args[1].Shape[1:]...), true
	}
	return sym.Zero, false
}

// isSameAlongSum reports whether parameters of a product's two operands can be taken out of its sums.
func isSameAlongSum(product *ir.Instr, first, second *ir.Value) bool {
	if rank := product.Result().Rank(); is[ir.Conv](product.Result()) {
		return variesOnlyAlong(first, rank) && variesOnlyAlong(second, rank, 0)
	}
	return (first == nil || first.Dim(-1) == sym.One) && (second == nil || second.Dim(-2) == sym.One)
}

// alongResult shapes such a parameter of the second operand so that it broadcasts over the product.
func alongResult(b *ir.Builder, product *ir.Instr, p *ir.Value) *ir.Value {
	if is[ir.MatMul](product.Result()) {
		return p
	}
	return b.Reshape(p, ir.With(ir.Ones(product.Result().Rank()-1), 0, p.Len())...)
}

// addWholeBias turns sums·scale + bias into (sums + bias/scale)·scale, where the quotient is
// whole, as quantisers make it. Results then round as those of QLinearConv do.
func addWholeBias(b *ir.Builder, v *ir.Value) *ir.Value {
	scaled, bias := withConstant(v, expr.Add)
	sums, scale := scaleOf(scaled)
	if sums == nil || scaled.Uses > 1 || !scaled.Equal(v.Type) || bias.DType != tensor.Float32 || !scale.Constant {
		return nil
	}
	depth, _ := depthOf(sums)
	terms, fixed := depth.Int()
	if _, _, ok := centredFactors(sums); !ok || !fixed {
		return nil
	}
	steps, room := b.Binary(expr.Div, bias, scale), float64(math.MaxInt32-terms*ir.MaxByteTerm)
	isWhole := func(x float64) bool { return math.Abs(x) < room && math.Abs(x-math.Round(x)) <= 0x1p-21*math.Abs(x) }
	if !every(b, steps, isWhole) {
		return nil
	}
	return b.Scale(b.Binary(expr.Add, sums, b.Level(steps, nil, tensor.Int32)), scale, v.DType)
}
