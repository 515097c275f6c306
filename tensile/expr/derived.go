package expr

import (
	"math"

	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// like is the constant c in x's type.
func like(x Expr, c float64) Expr {
	if x.Err() != nil {
		return x
	}
	return Float(x.Type(), c)
}

// IsNaN is whether x is not a number.
func IsNaN(x Expr) Expr { return Not(Equal(x, x)) }

// Conj is the complex conjugate of x, which is x itself if x is real.
func Conj(x Expr) Expr {
	if !x.Type().IsComplex() {
		return x
	}
	return Complex(Real(x), Neg(Imag(x)))
}

// ReLU is Max(x, 0).
func ReLU(x Expr) Expr { return Max(x, like(x, 0)) }

// Saturate is x limited to the range of the integer type t, and cast to it.
// Saturate(Round(x), t) is the t that is nearest to x.
func Saturate(x Expr, t tensor.DType) Expr {
	if !t.IsInteger() {
		return scalar.Invalid("saturate needs an integer type, not %v", t)
	}
	low, count := 0.0, math.Ldexp(1, t.Bits())
	if t == tensor.Int2 || t == tensor.Int4 || t >= tensor.Int8 && t <= tensor.Int64 {
		low = -count / 2
	}
	return Cast(Min(Max(x, like(x, low)), like(x, low+count-1)), t)
}

// Sigmoid is the logistic function, 1 / (1 + Exp(−x)).
func Sigmoid(x Expr) Expr { return Div(like(x, 1), Add(like(x, 1), Exp(Neg(x)))) }

// GELU is x times the standard normal distribution function of x.
func GELU(x Expr) Expr {
	return Mul(Mul(x, like(x, 0.5)), Add(Erf(Mul(x, like(x, 1/math.Sqrt2))), like(x, 1)))
}

// GELUTanh is the approximation of GELU through Tanh.
func GELUTanh(x Expr) Expr {
	scale := math.Sqrt(2 / math.Pi)
	inner := Mul(x, Add(Mul(Mul(x, x), like(x, 0.044715*scale)), like(x, scale)))
	// (1 + tanh(u)) / 2 is sigmoid(2u), which doesn't cancel for negative u.
	return Mul(x, Sigmoid(Add(inner, inner)))
}
