package onnx

import (
	"math"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// quantizers work on small numbers that stand for (number − zero point) · scale.
var quantizers = family{
	"ConvInteger":           func(n *node) *ir.Value { return n.integerConv(0, 2, 1, 3) },
	"DequantizeLinear":      dequantizeLinear,
	"DynamicQuantizeLinear": dynamicQuantizeLinear,
	"MatMulInteger":         func(n *node) *ir.Value { return n.integerMatMul(0, 2, 1, 3) },
	"QLinearConv":           qLinearConv,
	"QLinearMatMul":         qLinearMatMul,
	"QuantizeLinear":        quantizeLinear,
}

// rounded converts x to a type, and if that is an integer one, to the nearest value that it has.
func (n *node) rounded(x *ir.Value, dtype tensor.DType) *ir.Value {
	if !dtype.IsInteger() || !x.DType.IsFloat() {
		return n.Cast(x, dtype)
	}
	return n.Level(x, nil, dtype)
}

// quantize gives the dtype that is nearest to so many steps from the zero point, which may be nil.
func (n *node) quantize(steps, zero *ir.Value, dtype tensor.DType) *ir.Value {
	if dtype.IsFloat() && dtype.IsNarrow() {
		if zero != nil {
			steps = n.Binary(expr.Add, n.Cast(steps, tensor.Float32), n.widened(zero))
		}
		return n.convert(steps, dtype)
	}
	if !dtype.IsInteger() {
		n.Fail(tensor.ErrDType, "it cannot quantise to %v", dtype)
	}
	return n.Level(steps, zero, dtype)
}

// parameter shapes an input that holds scales or zero points so that it broadcasts
// over x. It has one for all of x, or one for each position or block along an axis.
func (n *node) parameter(i int, x *ir.Value, axis int) *ir.Value {
	v := n.optional(i)
	if v == nil {
		return nil
	}
	if v.Len() == sym.One {
		return n.Reshape(v)
	}
	axis = n.resolve(axis, x.Rank())
	if n.int("block_size", 0) != 0 {
		block := sym.Const(n.positive("block_size", 0))
		v = n.shaped(v, "a tensor of scales or zero points", ir.With(x.Shape, axis, sym.CeilDiv(x.Shape[axis], block))...)
		return n.repeated(v, axis, block, x.Shape[axis])
	}
	if v.Rank() == 1 {
		v = n.Unsqueeze(v, 1, x.Rank()-axis-1)
	}
	n.Broadcast(v, x.Shape...) // only to check that it does
	return v
}

// repeated has each element of v so many times along an axis, up to a length.
func (n *node) repeated(v *ir.Value, axis int, times, length sym.Dim) *ir.Value {
	v = n.Unsqueeze(v, axis+1, 1)
	v = n.mergeAxes(n.Broadcast(v, ir.With(v.Shape, axis+1, sym.Min(times, length))...), axis, axis+2)
	return n.part(v, axis, sym.Zero, length)
}

func quantizeLinear(n *node) *ir.Value {
	x, dtype, axis := n.in(0), tensor.Uint8, n.int("axis", 1)
	precision := n.dtypeOr("precision", n.in(1).DType)
	scale, zero := n.parameter(1, x, axis), n.parameter(2, x, axis)
	if zero != nil {
		dtype = zero.DType
	}
	if !precision.IsFloat() {
		precision = tensor.Float64
	} else if precision.IsNarrow() {
		precision = tensor.Float32
	}
	steps := n.compute(precision, func(f *formula) expr.Expr { return expr.Div(f.as(precision, x), f.as(precision, scale)) })
	return n.quantize(steps, zero, n.dtypeOr("output_dtype", dtype))
}

func dequantizeLinear(n *node) *ir.Value {
	x, axis := n.in(0), n.int("axis", 1)
	dtype := n.dtypeOr("output_dtype", n.in(1).DType)
	y := n.Dequantize(x, n.parameter(1, x, axis), n.parameter(2, x, axis), dtype)
	if m, ok := n.blocksOf(axis); ok {
		return n.quantizedWeight(y, m)
	}
	return y
}

func dynamicQuantizeLinear(n *node) *ir.Value {
	y, scale, zero := n.quantizeToRange(n.floats(0))
	n.setOutput(1, scale)
	n.setOutput(2, zero)
	return y
}

// quantizeToRange spreads uint8 over x's values, and zero.
func (n *node) quantizeToRange(x *ir.Value) (y, scale, zero *ir.Value) {
	x = n.widened(x)
	below, above := n.Unary(expr.ReLU, n.Unary(expr.Neg, n.overAll(problem.Min, x))), n.Unary(expr.ReLU, n.overAll(problem.Max, x))
	scale = n.Binary(func(below, above expr.Expr) expr.Expr {
		span := expr.Add(below, above)
		return expr.Select(expr.Equal(span, like(span, 0)), like(span, 1), expr.Div(span, like(span, math.MaxUint8)))
	}, below, above)
	zero = n.quantize(n.Binary(expr.Div, below, scale), nil, tensor.Uint8)
	return n.quantize(n.Binary(expr.Div, x, scale), zero, tensor.Uint8), scale, zero
}

// integerMatMul multiplies two of the inputs exactly, given where they and their zero points are.
func (n *node) integerMatMul(a, aZero, b, bZero int) *ir.Value {
	x, y := n.ranked(a, 1), n.ranked(b, 1)
	return n.matMul(n.Centre(x, n.parameter(aZero, x, -2)), n.Centre(y, n.parameter(bZero, y, -1)))
}

// integerConv is like integerMatMul.
func (n *node) integerConv(image, imageZero, filters, filterZero int) *ir.Value {
	x := n.ranked(image, 3)
	w := n.exactly(filters, x.Rank())
	x, w = n.Centre(x, n.parameter(imageZero, x, 1)), n.Centre(w, n.parameter(filterZero, w, 0))
	return n.Conv(x, w, n.convSlides(x, w), n.positive("group", 1))
}

// requantize finishes a QLinear product, given the axes of its sums along which the two scales may vary.
func (n *node) requantize(sums *ir.Value, firstAxis, secondAxis int) *ir.Value {
	scales := make([]*ir.Value, 0, 3)
	for _, at := range [][2]int{{1, firstAxis}, {4, secondAxis}, {6, firstAxis}} {
		n.floats(at[0])
		scales = append(scales, n.Cast(n.parameter(at[0], sums, at[1]), tensor.Float32))
	}
	factor := n.Binary(expr.Div, n.Binary(expr.Mul, scales[0], scales[1]), scales[2])
	dtype := n.in(7).DType
	return n.quantize(n.Scale(sums, factor, tensor.Float32), n.parameter(7, sums, firstAxis), dtype)
}

func qLinearMatMul(n *node) *ir.Value { return n.requantize(n.integerMatMul(0, 2, 3, 5), -2, -1) }

func qLinearConv(n *node) *ir.Value {
	return n.requantize(n.withBias(n.integerConv(0, 2, 3, 5), n.optional(8)), 1, 1)
}
