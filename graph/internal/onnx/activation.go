package onnx

import (
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

var activations = family{
	"Celu":            configured(celu),
	"Elu":             configured(func(n *node, x expr.Expr) expr.Expr { return elu(x, n.float("alpha", 1)) }),
	"Gelu":            configured(gelu),
	"HardSigmoid":     configured(func(n *node, x expr.Expr) expr.Expr { return ramp(x, n.float("alpha", 0.2), n.float("beta", 0.5)) }),
	"HardSwish":       unary(func(x expr.Expr) expr.Expr { return expr.Mul(x, ramp(x, 1.0/6, 0.5)) }),
	"LeakyRelu":       configured(func(n *node, x expr.Expr) expr.Expr { return leaky(x, like(x, n.float("alpha", 0.01))) }),
	"Mish":            unary(func(x expr.Expr) expr.Expr { return expr.Mul(x, expr.Tanh(softplus(x))) }),
	"PRelu":           prelu,
	"Relu":            unary(expr.ReLU),
	"Selu":            configured(selu),
	"Shrink":          configured(shrink),
	"Sigmoid":         unary(expr.Sigmoid),
	"Softplus":        unary(softplus),
	"Softsign":        unary(func(x expr.Expr) expr.Expr { return expr.Div(x, expr.Add(like(x, 1), expr.Abs(x))) }),
	"Swish":           configured(swish),
	"Tanh":            unary(expr.Tanh),
	"ThresholdedRelu": configured(thresholdedRelu),
}

func scaled(x expr.Expr, c float64) expr.Expr { return expr.Mul(x, like(x, c)) }

func leaky(x, slope expr.Expr) expr.Expr { return expr.Select(isNegative(x), expr.Mul(x, slope), x) }

func prelu(n *node) *ir.Value {
	x, slope := n.in(0), n.in(1)
	if n.opset < 7 && slope.Rank() == 1 && x.Rank() > 2 { // one for each channel
		slope = n.Unsqueeze(slope, 1, x.Rank()-2)
	}
	return n.Binary(leaky, x, slope)
}

func elu(x expr.Expr, alpha float64) expr.Expr {
	return expr.Select(isNegative(x), scaled(expr.Expm1(x), alpha), x)
}

func celu(n *node, x expr.Expr) expr.Expr {
	alpha := n.float("alpha", 1)
	return expr.Select(isNegative(x), scaled(expr.Expm1(scaled(x, 1/alpha)), alpha), x)
}

func selu(n *node, x expr.Expr) expr.Expr {
	return scaled(elu(x, n.float("alpha", 1.6732632423543772)), n.float("gamma", 1.0507009873554805))
}

func gelu(n *node, x expr.Expr) expr.Expr {
	if n.choice("approximate", "none", "tanh") == "tanh" {
		return expr.GELUTanh(x)
	}
	return expr.GELU(x)
}

// ramp is slope·x + offset, limited to [0, 1].
func ramp(x expr.Expr, slope, offset float64) expr.Expr {
	return expr.Min(expr.ReLU(expr.Add(scaled(x, slope), like(x, offset))), like(x, 1))
}

// softplus is log(1 + exp(x)), in a form that cannot overflow.
func softplus(x expr.Expr) expr.Expr {
	return expr.Add(expr.ReLU(x), expr.Log1p(expr.Exp(expr.Neg(expr.Abs(x)))))
}

func swish(n *node, x expr.Expr) expr.Expr {
	return expr.Mul(x, expr.Sigmoid(scaled(x, n.float("alpha", 1))))
}

func thresholdedRelu(n *node, x expr.Expr) expr.Expr {
	return expr.Select(expr.Less(like(x, n.float("alpha", 1)), x), x, like(x, 0))
}

func shrink(n *node, x expr.Expr) expr.Expr {
	if t := x.Type(); t.IsInteger() { // its bias and threshold are still floats
		return expr.Cast(shrink(n, expr.Cast(x, tensor.Float64)), t)
	}
	bias, threshold := like(x, n.float("bias", 0)), n.float("lambd", 0.5)
	above := expr.Select(expr.Less(like(x, threshold), x), expr.Sub(x, bias), like(x, 0))
	return expr.Select(expr.Less(x, like(x, -threshold)), expr.Add(x, bias), above)
}
