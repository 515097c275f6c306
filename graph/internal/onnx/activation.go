package onnx

import (
	"math"
	"strings"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

var activations = family{
	"Celu":            configured(celu),
	"Elu":             byName,
	"Gelu":            configured(gelu),
	"HardSigmoid":     byName,
	"HardSwish":       byName,
	"LeakyRelu":       byName,
	"Mish":            unary(func(x expr.Expr) expr.Expr { return expr.Mul(x, expr.Tanh(softplus(x))) }),
	"PRelu":           prelu,
	"Relu":            byName,
	"Selu":            configured(selu),
	"Shrink":          configured(shrink),
	"Sigmoid":         byName,
	"Softplus":        byName,
	"Softsign":        byName,
	"Swish":           swish(1),
	"Tanh":            byName,
	"ThresholdedRelu": byName,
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

// swish takes the default of its attribute alpha.
func swish(alpha float64) importer {
	return configured(func(n *node, x expr.Expr) expr.Expr {
		return expr.Mul(x, expr.Sigmoid(scaled(x, n.float("alpha", alpha))))
	})
}

func softsign(x expr.Expr) expr.Expr { return expr.Div(x, expr.Add(like(x, 1), expr.Abs(x))) }

func hardSwish(x expr.Expr) expr.Expr { return expr.Mul(x, ramp(x, 1.0/6, 0.5)) }

func shrink(n *node, x expr.Expr) expr.Expr {
	if t := x.Type(); t.IsInteger() { // its bias and threshold are still floats
		return expr.Cast(shrink(n, expr.Cast(x, tensor.Float64)), t)
	}
	bias, threshold := like(x, n.float("bias", 0)), n.float("lambd", 0.5)
	above := expr.Select(expr.Less(like(x, threshold), x), expr.Sub(x, bias), like(x, 0))
	return expr.Select(expr.Less(x, like(x, -threshold)), expr.Add(x, bias), above)
}

// namedActivation returns an activation that an attribute names. It takes the
// parameters that it has from the front of alphas and betas, while those last.
func (n *node) namedActivation(name string, alphas, betas *[]float32) func(x expr.Expr) expr.Expr {
	take := func(list *[]float32, otherwise float64) float64 {
		if len(*list) > 0 {
			otherwise, *list = float64((*list)[0]), (*list)[1:]
		}
		return otherwise
	}
	if f, ok := plainActivations[strings.ToLower(name)]; ok {
		return f
	}
	form, ok := parametricActivations[strings.ToLower(name)]
	if !ok {
		n.unsupported("the activation %q", name)
	}
	alpha, beta := take(alphas, form.defaults[0]), 0.0
	if len(form.defaults) > 1 {
		beta = take(betas, form.defaults[1])
	}
	return func(x expr.Expr) expr.Expr { return form.apply(x, alpha, beta) }
}

var plainActivations = map[string]func(x expr.Expr) expr.Expr{
	"relu": expr.ReLU, "sigmoid": expr.Sigmoid, "softplus": softplus, "softsign": softsign, "tanh": expr.Tanh, "hardswish": hardSwish,
}

var parametricActivations = map[string]struct {
	defaults []float64
	apply    func(x expr.Expr, a, b float64) expr.Expr
}{
	"affine":          {[]float64{1, 0}, func(x expr.Expr, a, b float64) expr.Expr { return plus(scaled(x, a), b) }},
	"clip":            {[]float64{math.Inf(-1), math.Inf(1)}, func(x expr.Expr, a, b float64) expr.Expr { return clamp(x, like(x, a), like(x, b)) }},
	"elu":             {[]float64{1}, func(x expr.Expr, a, _ float64) expr.Expr { return elu(x, a) }},
	"hardsigmoid":     {[]float64{0.2, 0.5}, ramp},
	"leakyrelu":       {[]float64{0.01}, func(x expr.Expr, a, _ float64) expr.Expr { return leaky(x, like(x, a)) }},
	"scaledtanh":      {[]float64{1, 1}, func(x expr.Expr, a, b float64) expr.Expr { return scaled(expr.Tanh(scaled(x, b)), a) }},
	"thresholdedrelu": {[]float64{1}, func(x expr.Expr, a, _ float64) expr.Expr { return onlyIf(expr.Less(like(x, a), x), x) }},
}

// byName imports an operator that is one of those, with the attributes alpha and beta.
func byName(n *node) *ir.Value {
	return n.Unary(n.namedActivation(n.proto.OpType, new(n.floatList("alpha")), new(n.floatList("beta"))), n.in(0))
}
