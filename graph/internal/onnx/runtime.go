package onnx

import (
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// runtimeFusions are what ONNX Runtime's optimiser leaves in a model, attention
// apart. They are spelled out again, and fused as anything else is.
var runtimeFusions = family{
	"SimplifiedLayerNormalization": rmsNorm,

	"com.microsoft.BiasAdd":                          func(n *node) *ir.Value { return n.plusOptional(n.biased(), n.in(2)) },
	"com.microsoft.BiasGelu":                         func(n *node) *ir.Value { return n.Unary(expr.GELU, n.biased()) },
	"com.microsoft.BiasSplitGelu":                    biasSplitGelu,
	"com.microsoft.EmbedLayerNormalization":          embedLayerNorm,
	"com.microsoft.FastGelu":                         func(n *node) *ir.Value { return n.Unary(expr.GELUTanh, n.biased()) },
	"com.microsoft.FusedConv":                        fusedConv,
	"com.microsoft.FusedGemm":                        fusedGemm,
	"com.microsoft.FusedMatMul":                      fusedMatMul,
	"com.microsoft.Gelu":                             unary(expr.GELU),
	"com.microsoft.GemmFastGelu":                     gemmFastGelu,
	"com.microsoft.QuickGelu":                        swish(1.702),
	"com.microsoft.SkipLayerNormalization":           skipLayerNorm,
	"com.microsoft.SkipSimplifiedLayerNormalization": skipRMSNorm,
}

// biased is the first input, plus the second if there is one.
func (n *node) biased() *ir.Value { return n.plusOptional(n.in(0), n.optional(1)) }

func biasSplitGelu(n *node) *ir.Value {
	half := n.quotient(n.ranked(0, 1).Dim(-1), sym.Const(2))
	parts := n.cut(n.biased(), n.in(0).Rank()-1, half, half)
	return n.Binary(expr.Mul, parts[0], n.Unary(expr.GELU, parts[1]))
}

func gemmFastGelu(n *node) *ir.Value {
	return n.Unary(expr.GELUTanh, n.plusOptional(n.matMul(n.ranked(0, 1), n.ranked(1, 1)), n.optional(2)))
}

func fusedMatMul(n *node) *ir.Value {
	operand := func(i int, name string) *ir.Value {
		x := n.ranked(i, 1)
		if n.flag("transBatch"+name) && x.Rank() > 2 {
			x = n.MoveAxis(x, 0, x.Rank()-2)
		}
		if n.flag("trans"+name) && x.Rank() > 1 {
			x = n.MoveAxis(x, x.Rank()-1, x.Rank()-2)
		}
		return x
	}
	return n.times(n.matMul(operand(0, "A"), operand(1, "B")), n.float("alpha", 1))
}

// activated applies the attribute "activation", if there is one.
func (n *node) activated(x *ir.Value, parameters ...float32) *ir.Value {
	if !n.has("activation") {
		return x
	}
	name := first(n.need("activation").Strings)
	return n.Unary(n.namedActivation(name, new(parameters), new(parameters[min(1, len(parameters)):])), x)
}

func fusedConv(n *node) *ir.Value {
	return n.activated(n.plusOptional(conv(n), n.optional(3)), n.floatList("activation_params")...)
}

func fusedGemm(n *node) *ir.Value {
	return n.activated(gemm(n), append(n.floatList("activation_alpha"), n.floatList("activation_beta")...)...)
}

// runtimeEpsilon is the attribute epsilon, with the default that these operators have.
func (n *node) runtimeEpsilon() float64 { return n.float("epsilon", 1e-12) }

// skipSum adds the first two inputs and a bias, which may be nil.
func (n *node) skipSum(bias *ir.Value) *ir.Value {
	sum := n.plusOptional(n.plusOptional(n.ranked(0, 1), bias), n.in(1))
	n.setOutput(3, sum)
	return sum
}

func skipLayerNorm(n *node) *ir.Value {
	x := n.skipSum(n.optional(4))
	n.giveMoments(x, x.Rank()-1, n.runtimeEpsilon())
	return n.affine(x.DType, n.LayerNorm(x, x.Rank()-1, n.runtimeEpsilon()), n.in(2), n.optional(3))
}

func skipRMSNorm(n *node) *ir.Value {
	x := n.skipSum(n.optional(3))
	y, factor := n.unitRMS(x, x.Rank()-1, n.runtimeEpsilon())
	n.setOutput(1, n.filled(tensor.Float32, 0, factor.Shape...))
	n.setOutput(2, n.Cast(factor, tensor.Float32))
	return n.affine(x.DType, y, n.in(2), nil)
}

func embedLayerNorm(n *node) *ir.Value {
	ids, positions := n.exactly(0, 2), n.optional(8)
	if positions == nil {
		positions = n.Iota(ids.Dim(1))
	}
	sum := n.plusOptional(n.Take(n.exactly(2, 2), 0, ids), n.Take(n.exactly(3, 2), 0, positions))
	if n.optional(1) != nil {
		sum = n.plusOptional(sum, n.Take(n.exactly(4, 2), 0, n.in(1)))
	}
	lengths := n.filled(tensor.Int32, 0, ids.Dim(0))
	if n.optional(7) != nil {
		present := n.Cast(n.Cast(n.shaped(n.in(7), "the mask", ids.Shape...), tensor.Bool), tensor.Int32)
		lengths = n.Squeeze(n.Reduce(problem.Sum, present, rowShape(present, 1)), 1)
	}
	n.setOutput(1, lengths)
	n.setOutput(2, sum)
	return n.affine(sum.DType, n.LayerNorm(sum, 2, n.runtimeEpsilon()), n.in(5), n.optional(6))
}
