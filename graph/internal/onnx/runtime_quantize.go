package onnx

import (
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// runtimeQuantizers are what ONNX Runtime's quantisation tools leave in a model.
var runtimeQuantizers = family{
	"com.microsoft.DequantizeLinear":         dequantizeLinear,
	"com.microsoft.DynamicQuantizeLSTM":      dynamicQuantizeLSTM,
	"com.microsoft.DynamicQuantizeMatMul":    dynamicQuantizeMatMul,
	"com.microsoft.GatherBlockQuantized":     gatherBlockQuantized,
	"com.microsoft.MatMulIntegerToFloat":     matMulIntegerToFloat,
	"com.microsoft.MatMulNBits":              matMulNBits,
	"com.microsoft.QGemm":                    qGemm,
	"com.microsoft.QLinearAdd":               qLinear(2, binary(expr.Add, sym.Add)),
	"com.microsoft.QLinearAveragePool":       qLinear(1, inEitherOrder(averagePool)),
	"com.microsoft.QLinearConcat":            qLinearConcat,
	"com.microsoft.QLinearGlobalAveragePool": qLinear(1, inEitherOrder(global((*node).Mean))),
	"com.microsoft.QLinearLeakyRelu":         qLinear(1, leakyRelu),
	"com.microsoft.QLinearMul":               qLinear(2, binary(expr.Mul, sym.Mul)),
	"com.microsoft.QLinearSigmoid":           qLinear(1, unary(expr.Sigmoid)),
	"com.microsoft.QLinearSoftmax":           qLinear(1, alongRows(softmax(false))),
	"com.microsoft.QLinearWhere":             qLinearWhere,
	"com.microsoft.QuantizeLinear":           quantizeLinear,
}

// standard returns a node of the standard domain with n's attributes, and other inputs.
func (n *node) standard(inputs ...*ir.Value) *node {
	inner := *n
	inner.inputs, inner.opset = inputs, n.int("opset", 21)
	return &inner
}

// dequantized is the input at i, whose scale and zero point follow it.
func (n *node) dequantized(i int) *ir.Value {
	return dequantizeLinear(n.standard(n.in(i), n.scalar(i+1), n.optional(i+2)))
}

// quantized gives y the scale at i, and the zero point that follows it.
func (n *node) quantized(y *ir.Value, i int, dtype tensor.DType) *ir.Value {
	return n.quantize(n.Binary(expr.Div, y, n.scalar(i)), n.parameter(i+1, y, 1), dtype)
}

// qLinear does an operator of so many inputs on the floats that they stand for.
func qLinear(count int, operator importer) importer {
	return func(n *node) *ir.Value {
		inputs := make([]*ir.Value, count)
		for i := range inputs {
			inputs[i] = n.dequantized(3 * i)
		}
		return n.quantized(operator(n.standard(inputs...)), 3*count, n.in(0).DType)
	}
}

func qLinearConcat(n *node) *ir.Value {
	parts := []*ir.Value{n.dequantized(2)}
	for i := 5; i < len(n.inputs); i += 3 {
		parts = append(parts, n.dequantized(i))
	}
	return n.quantized(n.Concat(n.axis(1, parts[0].Rank()), parts...), 0, n.in(2).DType)
}

func qLinearWhere(n *node) *ir.Value {
	return n.quantized(n.Where(n.in(0), n.dequantized(1), n.dequantized(4)), 7, n.in(1).DType)
}

func leakyRelu(n *node) *ir.Value {
	alpha := []float32{float32(n.float("alpha", 0.01))}
	return n.Unary(n.namedActivation("LeakyRelu", &alpha, new([]float32)), n.in(0))
}

// inEitherOrder gives a pooling the attribute channels_last.
func inEitherOrder(pool importer) importer {
	return func(n *node) *ir.Value {
		if !n.flag("channels_last") {
			return pool(n)
		}
		last := n.ranked(0, 3).Rank() - 1
		return n.MoveAxis(pool(n.standard(n.MoveAxis(n.in(0), last, 1))), 1, last)
	}
}

// rescaled turns a product's integer sums into floats. The scale of its columns is the input at i.
func (n *node) rescaled(sums, scale *ir.Value, i int) *ir.Value {
	dtype := n.floats(i).DType
	factor := n.Binary(expr.Mul, n.widened(scale), n.widened(n.parameter(i, sums, -1)))
	return n.Scale(sums, factor, dtype)
}

func matMulIntegerToFloat(n *node) *ir.Value {
	sums := n.integerMatMul(0, 4, 1, 5)
	return n.plusOptional(n.rescaled(sums, n.parameter(2, sums, -1), 3), n.optional(6))
}

func dynamicQuantizeMatMul(n *node) *ir.Value {
	x, scale, zero := n.quantizeToRange(n.floats(0))
	sums := n.standard(x, zero, n.in(1), n.optional(3)).integerMatMul(0, 1, 2, 3)
	return n.plusOptional(n.rescaled(sums, scale, 2), n.optional(4))
}

// dynamicQuantizeLSTM is an LSTM in floats. Its two matrices are transposed levels, with a scale for each direction or column.
func dynamicQuantizeLSTM(n *node) *ir.Value {
	inputs := make([]*ir.Value, 8)
	for i := range inputs {
		inputs[i] = n.optional(i)
	}
	for i, scaleAt := range []int{8, 10} {
		levels := n.exactly(1+i, 3)
		parameter := func(v *ir.Value) *ir.Value {
			return n.Broadcast(n.Reshape(v, levels.Dim(0), sym.One, n.quotient(v.Len(), levels.Dim(0))), levels.Shape...)
		}
		weights := n.Dequantize(levels, parameter(n.floats(scaleAt)), parameter(n.in(scaleAt+1)), n.floats(0).DType)
		inputs[1+i] = n.Transpose(weights, 0, 2, 1)
	}
	return recurrences["LSTM"](n.standard(inputs...))
}

func qGemm(n *node) *ir.Value {
	sums := n.standard(n.matrix(0, "transA"), n.optional(2), n.matrix(3, "transB"), n.optional(5)).integerMatMul(0, 1, 2, 3)
	y := n.rescaled(n.plusOptional(sums, n.optional(6)), n.times(n.scalar(1), n.float("alpha", 1)), 4)
	if n.optional(7) == nil {
		return y
	}
	return n.quantized(y, 7, n.in(8).DType)
}

// matMulNBits multiplies by weights of a few bits, which have a scale for each block of a column.
func matMulNBits(n *node) *ir.Value {
	if n.optional(4) != nil {
		n.unsupported("the input g_idx")
	}
	if n.flag("weight_prepacked") {
		n.unsupported("weights that are prepacked for CUDA")
	}
	m := blocked{zeros: n.optional(3), axis: 1, block: n.positive("block_size", 0)}
	depth, columns := sym.Const(n.positive("K", 0)), sym.Const(n.positive("N", 0))
	blocks := sym.CeilDiv(depth, sym.Const(m.block))
	matrix := func(v *ir.Value, width sym.Dim) *ir.Value {
		n.Same(v.Len(), sym.Mul(columns, width), "it has %v levels, scales or zero points, and needs %v")
		return n.Reshape(v, columns, width)
	}
	m.levels = n.leading(matrix(n.levelsOf(1, columns, m.zeros == nil), sym.Mul(blocks, sym.Const(m.block))), depth)
	if m.scales = matrix(n.floats(2), blocks); m.zeros != nil && m.zeros.DType.IsFloat() {
		m.zeros = matrix(m.zeros, blocks)
	} else if m.zeros != nil {
		m.zeros = n.leading(n.levelsOf(3, columns, false), blocks)
	}
	return n.plusOptional(n.matMul(n.ranked(0, 1), n.Transpose(n.dequantizeBlocks(m), 1, 0)), n.optional(5))
}
