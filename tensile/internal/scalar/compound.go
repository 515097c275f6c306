package scalar

import (
	"math"

	"github.com/shale-go/shale/tensile/tensor"
)

// A compoundForm is a vector form that is cheaper than the operations of its pattern, one by one.
type compoundForm struct {
	pattern Expr // of one input, which stands for any operand
	form    func(x Expr) Expr
}

// The patterns are written as package expr and dnn's activations write them.
var compoundForms = func() []compoundForm {
	x := Leaf(OpArg, 0, tensor.Float32)
	sigmoid := div(f32(1), add(f32(1), Apply(OpExp, Apply(OpNeg, x))))
	twiceNormal := add(Apply(OpErf, mul(x, f32(1/math.Sqrt2))), f32(1))
	density := mul(Apply(OpExp, mul(mul(x, x), f32(-0.5))), f32(1/math.Sqrt(2*math.Pi)))
	return []compoundForm{
		{sigmoid, func(x Expr) Expr { return div(f32(1), overLogistic(x)) }},
		{mul(x, sigmoid), func(x Expr) Expr { return div(x, overLogistic(x)) }},
		{mul(mul(x, f32(0.5)), twiceNormal), gelu},
		{add(mul(x, density), mul(twiceNormal, f32(0.5))), geluSlope},
	}
}()

// compound returns a form that is cheaper than x's operations one by one, if there is any, and its operand.
func compound(x Expr) (form func(Expr) Expr, operand Expr) {
	for _, c := range compoundForms {
		if operand, ok := match(c.pattern, x, Expr{}); ok {
			return c.form, operand
		}
	}
	if n := Root(x); n.Op == OpAnd && n.Type == tensor.Int32 && Root(n.Args[0]).Op == OpShiftRight {
		shift := Root(n.Args[0])
		if count := Root(shift.Args[1]); count.Op == OpConst && n.Args[1] == Const(n.Type, ValueOf(int32(uint32(math.MaxUint32)>>As[uint32](count.Value))), n.Type) {
			return func(x Expr) Expr { return Apply(OpShiftInZeros, x, shift.Args[1]) }, shift.Args[0]
		}
	}
	return nil, Expr{}
}

// match returns the operand that makes a pattern into x, which must be the given one if that is set.
// Terms and factors may come in either order.
func match(pattern, x, operand Expr) (_ Expr, ok bool) {
	p, n := Root(pattern), Root(x)
	switch {
	case p.Op == OpArg:
		return x, n.Type == p.Type && (operand == Expr{} || operand == x)
	case p.Op != n.Op || p.Op == OpConst:
		return operand, pattern == x
	case len(p.Operands()) == 1:
		return match(p.Args[0], n.Args[0], operand)
	}
	inOrder := func(first, second Expr) (Expr, bool) {
		if found, ok := match(p.Args[0], first, operand); ok {
			return match(p.Args[1], second, found)
		}
		return operand, false
	}
	if found, ok := inOrder(n.Args[0], n.Args[1]); ok || p.Op != OpAdd && p.Op != OpMul {
		return found, ok
	}
	return inOrder(n.Args[1], n.Args[0])
}

// overLogistic is 1 + e⁻ˣ. It is infinite where its reciprocal would be subnormal.
func overLogistic(x Expr) Expr {
	// As in reduceExp, but that r has the other sign: this way x need not be negated.
	const shifter = 0x1.8p23 + 127
	x = clamp(x, -89, 80)
	shifted := mulAdd(x, f32(-math.Log2E), f32(shifter))
	whole := sub(shifted, f32(shifter))
	r := mulAdd(whole, f32(ln2Low), mulAdd(whole, f32(ln2High), x))
	p := polynomial(r, 1, -1, expTail[0], -expTail[1], expTail[2], -expTail[3], expTail[4])
	return mulAdd(p, powerOfTwo(Apply(OpToBits, shifted)), f32(1))
}

// overTail is least·(1 + c₁x + c₂x² + …)¹⁶, whose reciprocal falls as a normal distribution's tail does.
// The coefficients that it is given are fits in absolute error.
func overTail(x Expr, least float64, coefficients ...float64) Expr {
	base := math.Pow(least, 1.0/16)
	for i := range coefficients {
		coefficients[i] *= base
	}
	excess := mul(polynomial(x, coefficients...), x)
	for range 3 { // squares of base + excess, without the rounding of that sum
		excess, base = mul(add(excess, f32(2*base)), excess), base*base
	}
	return mulAdd(add(excess, f32(2*base)), excess, f32(least))
}

// gelu is max(x, 0) − |x|·Φ(−|x|).
func gelu(x Expr) Expr {
	magnitude := Apply(OpAbs, Apply(OpAtMost, x, f32(10)))
	over := overTail(magnitude, 2, 0.0498681051, 0.0211341397, 0.00329764761, 1.21555754e-05, 6.51340853e-05, 5.43675806e-07, 5.44064457e-07)
	return sub(Apply(OpAtLeast, x, f32(0)), div(magnitude, over))
}

// geluSlope is gelu's derivative. At −|x| that is a tail too, once its one zero is divided out.
func geluSlope(x Expr) Expr {
	const zero = 0.751791588
	magnitude := Apply(OpAbs, x)
	over := overTail(magnitude, 2*zero, 0.0166004493, 0.0244279144, 0.00277554383, -0.000294846322, 0.000171174744, -1.93658021e-05, 1.90981943e-06)
	tail := div(sub(f32(zero), magnitude), over)
	return Apply(OpSelect, Apply(OpLess, x, f32(0)), tail, sub(f32(1), tail))
}
