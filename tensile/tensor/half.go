package tensor

import (
	"math"
	"strconv"
)

// F16 is an IEEE 754 half-precision number. It is a struct so that an untyped
// constant cannot be taken for a bit pattern.
type F16 struct{ Bits uint16 }

// BF16 is a bfloat16 number: the upper half of a float32.
type BF16 struct{ Bits uint16 }

// NewF16 rounds x to the nearest half-precision number, ties to even.
func NewF16(x float32) F16 {
	const (
		infinity       = 0x7f800000
		overflow       = 0x47800000 // 2^16
		smallestNormal = 0x38800000 // 2^-14
		rebias         = (127 - 15) << 23
	)
	sign := uint16(math.Float32bits(x)>>16) & 0x8000
	abs := math.Float32bits(x) &^ (1 << 31)
	switch {
	case abs > infinity:
		return F16{sign | 0x7e00 | uint16(abs>>13)&0x3ff}
	case abs >= overflow:
		return F16{sign | 0x7c00}
	case abs < smallestNormal:
		// Next to 0.5 a float32 counts in steps of 2^-24, as subnormal halves do.
		return F16{sign | uint16(math.Float32bits(math.Float32frombits(abs)+0.5))}
	}
	return F16{sign | uint16(shiftToEven(abs-rebias, 13))}
}

// NewBF16 rounds x to the nearest bfloat16 number, ties to even.
func NewBF16(x float32) BF16 {
	if math.IsNaN(float64(x)) {
		return BF16{uint16(math.Float32bits(x)>>16) | 0x40}
	}
	return BF16{uint16(shiftToEven(math.Float32bits(x), 16))}
}

// shiftToEven drops the low n bits of x, rounding to nearest even.
func shiftToEven(x uint32, n int) uint32 {
	return (x + 1<<(n-1) - 1 + x>>n&1) >> n
}

// Float32 returns h exactly.
func (h F16) Float32() float32 {
	sign := uint32(h.Bits&0x8000) << 16
	abs := uint32(h.Bits & 0x7fff)
	switch {
	case abs >= 0x7c00:
		return math.Float32frombits(sign | 0x7f800000 | abs<<13)
	case abs < 0x0400:
		return math.Float32frombits(sign | math.Float32bits(float32(abs)*0x1p-24))
	}
	return math.Float32frombits(sign | (abs<<13 + (127-15)<<23))
}

// Float32 returns h exactly.
func (h BF16) Float32() float32 { return math.Float32frombits(uint32(h.Bits) << 16) }

// String returns h with enough digits to tell it from its neighbours.
func (h F16) String() string { return strconv.FormatFloat(float64(h.Float32()), 'g', 5, 32) }

// String returns h with enough digits to tell it from its neighbours.
func (h BF16) String() string { return strconv.FormatFloat(float64(h.Float32()), 'g', 4, 32) }
