package scalar

import (
	"math"

	"github.com/shale-go/shale/tensile/tensor"
)

// The narrow types have no instructions of their own on any device. They are
// bytes, with an expression that decodes one and another that encodes one.

// A minifloat is a sign, an exponent and a mantissa. Its fields but the first two are codes.
type minifloat struct {
	mantissa, bias         int64
	largest, overflow, nan int64
}

// unsignedZero is the NaN of the formats that have no negative zero, as it takes that code.
const unsignedZero = 0x80

var minifloats = map[tensor.DType]minifloat{
	tensor.Float8E4M3FN:   {3, 7, 0x7e, 0x7f, 0x7f},
	tensor.Float8E4M3FNUZ: {3, 8, 0x7f, unsignedZero, unsignedZero},
	tensor.Float8E5M2:     {2, 15, 0x7b, 0x7c, 0x7e},
	tensor.Float8E5M2FNUZ: {2, 16, 0x7f, unsignedZero, unsignedZero},
	tensor.Float4E2M1:     {1, 1, 0x7, 0x7, 0x8},
}

// The layout of a float32.
const (
	singleMantissa = 23
	singleBias     = 127
	singleInfinity = 0xff << singleMantissa
)

// Carrier returns the type as which kernels move elements of type t.
func Carrier(t tensor.DType) tensor.DType {
	switch {
	case t == tensor.Int4 || t == tensor.Int2:
		return tensor.Int8
	case t.IsNarrow():
		return tensor.Uint8
	}
	return t
}

func shiftedLeft(x Expr, n int64) Expr  { return Apply(OpShiftLeft, x, i32(n)) }
func shiftedRight(x Expr, n int64) Expr { return Apply(OpShiftRight, x, i32(n)) }
func isBelow(x Expr, n int64) Expr      { return Apply(OpLess, x, i32(n)) }
func isCode(x Expr, n int64) Expr       { return Apply(OpEqual, x, i32(n)) }

// Decode returns the number that a byte of the narrow type t stands for.
func Decode(code Expr, t tensor.DType) Expr {
	nan := f32(math.NaN())
	switch {
	case t.IsInteger():
		return code
	case t == tensor.Float8E8M0:
		bits := Apply(OpMax, shiftedLeft(code, singleMantissa), i32(1<<(singleMantissa-1))) // the least is subnormal
		return Apply(OpSelect, isCode(code, 0xff), nan, Apply(OpFromBits, bits))
	}
	f, sign := minifloats[t], int64(1)<<(t.Bits()-1)
	size := Apply(OpAnd, code, i32(sign-1))
	normal := Apply(OpFromBits, add(shiftedLeft(size, singleMantissa-f.mantissa), i32(f.rebias())))
	x := Apply(OpSelect, isBelow(size, 1<<f.mantissa), Apply(OpMul, Cast(size, tensor.Float32), f32(f.least())), normal)
	if f.overflow != f.nan && f.overflow > f.largest {
		nan = Apply(OpSelect, isCode(size, f.overflow), f32(math.Inf(1)), nan)
	}
	x = Apply(OpSelect, isBelow(size, f.largest+1), x, nan)
	x = Apply(OpSelect, isBelow(code, sign), x, Apply(OpNeg, x))
	if f.nan == unsignedZero {
		return Apply(OpSelect, isCode(code, f.nan), nan, x)
	}
	return x
}

// Encode returns the byte of the narrow type t that a cast of x gives.
func Encode(x Expr, t tensor.DType) Expr {
	x = Cast(x, t.Compute())
	if spare := int64(32 - t.Bits()); Carrier(t) == tensor.Int8 {
		return shiftedRight(shiftedLeft(x, spare), spare)
	} else if t.IsInteger() {
		return Apply(OpAnd, x, i32(1<<t.Bits()-1))
	}
	bits := Apply(OpToBits, x)
	size := Apply(OpAnd, bits, i32(math.MaxInt32))
	if t == tensor.Float8E8M0 {
		const half = 1 << (singleMantissa - 1)
		code := shiftedRight(add(Apply(OpMin, size, i32(singleInfinity)), i32(half)), singleMantissa)
		return Apply(OpSelect, isBelow(size, half+half/2), i32(0), code)
	}
	f, sign := minifloats[t], int64(1)<<(t.Bits()-1)
	dropped := singleMantissa - f.mantissa
	toEven := add(i32(1<<(dropped-1)-1-f.rebias()), Apply(OpAnd, shiftedRight(size, dropped), i32(1)))
	subnormal := Cast(Apply(OpRound, Apply(OpMul, Apply(OpAbs, x), f32(1/f.least()))), tensor.Int32)
	code := Apply(OpSelect, isBelow(size, f.rebias()+1<<singleMantissa), subnormal, shiftedRight(add(size, toEven), dropped))
	code = Apply(OpSelect, isBelow(code, f.largest+1), code, i32(f.overflow))
	negative := isBelow(bits, 0)
	if f.nan == unsignedZero {
		negative = Apply(OpAnd, negative, Apply(OpNot, isCode(code, 0)))
	}
	code = Apply(OpSelect, negative, Apply(OpOr, code, i32(sign)), code)
	return Apply(OpSelect, isBelow(size, singleInfinity+1), code, i32(f.nan))
}

// rebias is what a float32's bits have more than the same number's exponent would in f.
func (f minifloat) rebias() int64 { return (singleBias - f.bias) << singleMantissa }

// least is the smallest positive number.
func (f minifloat) least() float64 { return math.Ldexp(1, int(1-f.bias-f.mantissa)) }
