package scalar

import (
	"math"
	"slices"

	"github.com/shale-go/shale/tensile/tensor"
)

// float32Forms are the vector forms of the transcendental functions. Their
// coefficients are minimax fits in relative error, unless a comment says otherwise.
var float32Forms = map[Op]func(x Expr) Expr{
	OpExp: exp, OpExpm1: expm1, OpLog: log, OpLog1p: log1p, OpTanh: tanh, OpErf: erf, OpDecay: decay,
}

func f32(x float64) Expr       { return Float(tensor.Float32, x) }
func i32(x int64) Expr         { return Int(tensor.Int32, x) }
func add(x, y Expr) Expr       { return Apply(OpAdd, x, y) }
func sub(x, y Expr) Expr       { return Apply(OpSub, x, y) }
func mul(x, y Expr) Expr       { return Apply(OpMul, x, y) }
func div(x, y Expr) Expr       { return Apply(OpDiv, x, y) }
func mulAdd(x, y, z Expr) Expr { return Apply(OpMulAdd, x, y, z) }

func clamp(x Expr, low, high float64) Expr {
	return Apply(OpAtMost, Apply(OpAtLeast, x, f32(low)), f32(high))
}

// polynomial evaluates the coefficients, lowest first, at x.
func polynomial(x Expr, coefficients ...float64) Expr {
	last := len(coefficients) - 1
	p := f32(coefficients[last])
	for _, c := range slices.Backward(coefficients[:last]) {
		p = mulAdd(p, x, f32(c))
	}
	return p
}

// ln 2 in two parts, the first of which times any exponent is exact.
const ln2High, ln2Low = 0.693359375, math.Ln2 - 0.693359375

// expTail is (eʳ − 1 − r) / r², for r within ±½·ln 2.
var expTail = []float64{0.49999997, 0.16666543, 0.0416672, 0.008366541, 0.0013882525}

// reduceExp writes eˣ as 2ⁿ·eʳ. It returns r, and an int32 whose low bits are n + bias.
func reduceExp(x Expr, bias float64) (biased, r Expr) {
	shifter := f32(0x1.8p23 + bias) // adding it leaves the nearest whole number in the low bits
	shifted := mulAdd(x, f32(math.Log2E), shifter)
	whole := sub(shifted, shifter)
	return Apply(OpToBits, shifted), mulAdd(whole, f32(-ln2Low), mulAdd(whole, f32(-ln2High), x))
}

// nearExp is eʳ, and nearExpm1 one less, for r within ±½·ln 2.
func nearExp(r Expr) Expr   { return polynomial(r, slices.Concat([]float64{1, 1}, expTail)...) }
func nearExpm1(r Expr) Expr { return mulAdd(polynomial(r, expTail...), mul(r, r), r) }

// powerOfTwo is 2ⁿ, given n + 127 in the low nine bits: 0 for an n of −127, and infinite for 128.
func powerOfTwo(biased Expr) Expr { return Apply(OpFromBits, Apply(OpShiftLeft, biased, i32(23))) }

func exp(x Expr) Expr {
	// Scaling in two steps reaches the subnormals and infinity. At the lower bound
	// both factors are 0, so a masked score costs no slow underflow.
	n, r := reduceExp(clamp(x, -176, 89), 2*127)
	half := Apply(OpShiftRight, n, i32(1))
	return mul(mul(nearExp(r), powerOfTwo(half)), powerOfTwo(sub(n, half)))
}

// reduceRoughly is reduceExp in fewer instructions, and returns 2ⁿ. Its ln 2 is in one part, which
// costs a thirtieth of a unit in the last place for each power of two.
func reduceRoughly(x Expr) (scale, r Expr) {
	const shifter = 0x1.8p23 + 127
	shifted := mulAdd(x, f32(math.Log2E), f32(shifter))
	return powerOfTwo(Apply(OpToBits, shifted)), mulAdd(sub(shifted, f32(shifter)), f32(-math.Ln2), x)
}

// decay takes two thirds of the instructions of exp, and loses precision only where the result is tiny.
func decay(x Expr) Expr {
	scale, r := reduceRoughly(Apply(OpAtLeast, x, f32(-88)))
	return mul(nearExp(r), scale)
}

func expm1(x Expr) Expr {
	n, r := reduceExp(clamp(x, -20, 89), 126)
	half := powerOfTwo(n) // 2ⁿ itself may overflow where the result doesn't
	y := mulAdd(nearExpm1(r), half, sub(half, f32(0.5)))
	return Apply(OpSelect, Apply(OpLess, Apply(OpAbs, x), f32(0x1p-25)), x, add(y, y))
}

func tanh(x Expr) Expr {
	magnitude := Apply(OpAtMost, Apply(OpAbs, x), f32(10))
	scale, r := reduceRoughly(add(magnitude, magnitude)) // the quotient damps what that loses
	e := mulAdd(nearExpm1(r), scale, sub(scale, f32(1))) // e^2x − 1
	return withSignOf(x, div(e, add(e, f32(2))))
}

// withSignOf gives the sign of x to a value that is not negative.
func withSignOf(x, magnitude Expr) Expr {
	sign := Apply(OpAnd, Apply(OpToBits, x), i32(math.MinInt32))
	return Apply(OpFromBits, Apply(OpOr, Apply(OpToBits, magnitude), sign))
}

func erf(x Expr) Expr {
	magnitude := Apply(OpAbs, x)
	near := mul(x, polynomial(mul(x, x), 1.1283791, -0.37612537, 0.112826854, -0.026820168, 0.0051312703, -0.000756217, 6.527341e-05))
	// Further out, 1 − erf is the eighth power of the reciprocal of a polynomial.
	q := div(f32(1), polynomial(Apply(OpAtMost, magnitude, f32(5)),
		1.0221105, 0.05165967, 0.2405579, -0.11261362, 0.07454978, -0.019006636, 0.0028766787))
	q = mul(mul(q, q), mul(q, q))
	far := withSignOf(x, mulAdd(Apply(OpNeg, q), q, f32(1)))
	return Apply(OpSelect, Apply(OpLess, magnitude, f32(1.2)), near, far)
}

func log(x Expr) Expr {
	// x is 2ⁿ·m with m between √½ and √2, and log m is 2·atanh((m−1)/(m+1)), by its series.
	rootHalf := i32(int64(math.Float32bits(1 / math.Sqrt2)))
	subnormal := Apply(OpLess, x, f32(0x1p-126))
	bits := sub(Apply(OpToBits, Apply(OpSelect, subnormal, mul(x, f32(0x1p23)), x)), rootHalf)
	n := sub(Apply(OpToFloat, Apply(OpShiftRight, bits, i32(23))), Apply(OpSelect, subnormal, f32(23), f32(0)))
	m := Apply(OpFromBits, add(Apply(OpAnd, bits, i32(1<<23-1)), rootHalf))
	s := div(sub(m, f32(1)), add(m, f32(1)))
	y := mul(s, polynomial(mul(s, s), 2, 2.0/3, 2.0/5, 2.0/7, 2.0/9))
	y = mulAdd(n, f32(ln2High), mulAdd(n, f32(ln2Low), y))

	y = Apply(OpSelect, Apply(OpLess, x, f32(math.Inf(1))), y, x)
	y = Apply(OpSelect, Apply(OpLess, x, f32(0)), f32(math.NaN()), y)
	return Apply(OpSelect, Apply(OpEqual, x, f32(0)), f32(math.Inf(-1)), y)
}

func log1p(x Expr) Expr {
	// The quotient makes up for what rounding 1 + x lost.
	u := add(x, f32(1))
	y := mul(log(u), div(x, sub(u, f32(1))))
	exact := Apply(OpOr, Apply(OpEqual, u, f32(1)), Apply(OpEqual, x, f32(math.Inf(1))))
	return Apply(OpSelect, exact, x, y)
}
