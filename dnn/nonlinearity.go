package dnn

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/shale-go/shale/dnn/internal/formula"
	"github.com/shale-go/shale/tensile/expr"
)

// A Nonlinearity is a function of one number, with its parameters. The zero value is the identity.
type Nonlinearity struct {
	Op                 ActivationOp
	Alpha, Beta, Gamma float64
}

// An ActivationOp is the kind of a [Nonlinearity]. The first ten have MIOpen's numbers.
type ActivationOp uint8

const (
	// Identity is x.
	Identity ActivationOp = iota
	// Logistic is 1 / (1 + exp(−x)).
	Logistic
	// Tanh is Beta · tanh(Alpha · x). Where either is 0, it means 1.
	Tanh
	// ReLU is max(x, 0).
	ReLU
	// Softplus is log(1 + exp(x)).
	Softplus
	// Abs is |x|.
	Abs
	// Power is (Alpha + Beta · x) to the power Gamma.
	Power
	// ClippedReLU is min(max(x, 0), Alpha).
	ClippedReLU
	// LeakyReLU is x if that is positive, and otherwise Alpha · x.
	LeakyReLU
	// ELU is x if that is positive, and otherwise Alpha · (exp(x) − 1).
	ELU
	// GELU is x times the standard normal distribution function of x.
	GELU
	// GELUTanh is the approximation of GELU through tanh.
	GELUTanh
	// SiLU is x / (1 + exp(−x)).
	SiLU
	// HardSwish is x · min(max(x/6 + 1/2, 0), 1).
	HardSwish
	// PReLU is LeakyReLU with a tensor, [ActivationDesc.Slope], in the place of Alpha.
	PReLU
)

var activationNames = [...]string{
	"identity", "logistic", "tanh", "relu", "softplus", "abs", "power", "clipped-relu", "leaky-relu", "elu",
	"gelu", "gelu-tanh", "silu", "hard-swish", "prelu",
}

// String returns a name such as "leaky-relu".
func (op ActivationOp) String() string {
	if op > PReLU {
		return fmt.Sprintf("activation(%d)", uint8(op))
	}
	return activationNames[op]
}

// at returns f and its derivative at x, and gets its parameters from scalar. At a
// corner the derivative is that of the flatter side.
func (f Nonlinearity) at(x expr.Expr, scalar func(float64) expr.Expr) (y, slope expr.Expr) {
	one := like(x, 1)
	switch f.Op {
	case Logistic:
		return expr.Sigmoid(x), logisticSlope(x)
	case Tanh:
		if t := expr.Tanh(x); cmp.Or(f.Alpha, 1) == 1 && cmp.Or(f.Beta, 1) == 1 {
			return t, expr.Sub(one, square(t))
		}
		alpha, beta := scalar(cmp.Or(f.Alpha, 1)), scalar(cmp.Or(f.Beta, 1))
		t := expr.Tanh(expr.Mul(alpha, x))
		return expr.Mul(beta, t), expr.Mul(expr.Mul(alpha, beta), expr.Sub(one, square(t)))
	case ReLU:
		return expr.ReLU(x), orZero(isPositive(x), one)
	case Softplus:
		return expr.Add(expr.ReLU(x), expr.Log1p(expr.Exp(expr.Neg(expr.Abs(x))))), expr.Sigmoid(x)
	case Abs:
		return expr.Abs(x), sign(x)
	case Power:
		base := expr.Add(expr.Mul(scalar(f.Beta), x), scalar(f.Alpha))
		if f.Gamma == 0 {
			return one, like(x, 0)
		}
		return raised(base, f.Gamma, scalar), expr.Mul(scalar(f.Beta*f.Gamma), raised(base, f.Gamma-1, scalar))
	case ClippedReLU:
		ceiling := scalar(f.Alpha)
		return expr.Min(expr.ReLU(x), ceiling), orZero(expr.And(isPositive(x), expr.Less(x, ceiling)), one)
	case LeakyReLU:
		return leaky(x, scalar(f.Alpha))
	case ELU:
		alpha := scalar(f.Alpha)
		return expr.Select(isPositive(x), x, expr.Mul(alpha, expr.Expm1(x))), expr.Select(isPositive(x), one, expr.Mul(alpha, expr.Exp(x)))
	case GELU:
		// The CPU knows the derivative in this form, and has a cheaper one for it.
		distribution := expr.Mul(expr.Add(expr.Erf(expr.Mul(x, like(x, 1/math.Sqrt2))), one), like(x, 0.5))
		density := expr.Mul(expr.Exp(expr.Mul(square(x), like(x, -0.5))), like(x, 1/math.Sqrt(2*math.Pi)))
		return expr.GELU(x), expr.Add(expr.Mul(x, density), distribution)
	case GELUTanh:
		// It is x · logistic(u), where u = a·x + b·x³.
		a := 2 * math.Sqrt(2/math.Pi)
		b := 0.044715 * a
		u := expr.Mul(x, expr.Add(expr.Mul(square(x), like(x, b)), like(x, a)))
		bounded := expr.Min(square(x), like(x, 1e4)) // past that the gate is flat, and 0·Inf would be NaN
		return expr.GELUTanh(x), gatedSlope(x, u, expr.Add(expr.Mul(bounded, like(x, 3*b)), like(x, a)))
	case SiLU:
		return expr.Mul(x, expr.Sigmoid(x)), gatedSlope(x, x, one)
	case HardSwish:
		gate := expr.Min(expr.ReLU(expr.Add(expr.Mul(x, like(x, 1.0/6)), like(x, 0.5))), one)
		inner := orZero(expr.Less(expr.Abs(x), like(x, 3)), expr.Mul(x, like(x, 1.0/6)))
		return expr.Mul(x, gate), expr.Add(gate, inner)
	}
	return x, one
}

// isCostly reports whether f's derivative takes an exponential.
func (f Nonlinearity) isCostly() bool {
	return slices.Contains([]ActivationOp{Logistic, Tanh, Softplus, ELU, GELU, GELUTanh, SiLU}, f.Op)
}

// within is at, in a step.
func (f Nonlinearity) within(s *formula.Step, x expr.Expr) (y, slope expr.Expr) {
	return f.at(x, func(c float64) expr.Expr { return s.Scalar(x.Type(), c) })
}

// logisticSlope works on −|x|, so that it neither overflows nor cancels.
func logisticSlope(x expr.Expr) expr.Expr {
	e := expr.Exp(expr.Neg(expr.Abs(x)))
	return expr.Div(e, square(expr.Add(e, like(x, 1))))
}

// gatedSlope is the derivative of x · logistic(u), given u's.
func gatedSlope(x, u, du expr.Expr) expr.Expr {
	gate := expr.Sigmoid(u)
	bend := expr.Mul(gate, expr.Sub(like(x, 1), gate))
	if du == like(x, 1) {
		return expr.Add(expr.Mul(x, bend), gate)
	}
	return expr.Add(expr.Mul(expr.Mul(x, bend), du), gate)
}

func leaky(x, alpha expr.Expr) (y, slope expr.Expr) {
	slope = expr.Select(isPositive(x), like(x, 1), alpha)
	return expr.Mul(x, slope), slope
}

// raised is x to a power. Small whole powers are products, which are much faster.
func raised(x expr.Expr, power float64, scalar func(float64) expr.Expr) expr.Expr {
	if power < 0 || power > 4 || power != math.Trunc(power) {
		return expr.Pow(x, scalar(power))
	}
	y := like(x, 1)
	for range int(power) {
		y = expr.Mul(y, x)
	}
	return y
}

// flags adds f to a line. The names of the parameters' flags begin with prefix.
func (f Nonlinearity) flags(l line, mode, prefix string) line {
	if f.Op == Tanh {
		f.Alpha, f.Beta = cmp.Or(f.Alpha, 1), cmp.Or(f.Beta, 1)
	}
	return l.with(mode, f.Op, prefix+"alpha", f.Alpha, prefix+"beta", f.Beta, prefix+"gamma", f.Gamma)
}
