package tensor_test

import (
	"math"
	"testing"

	"github.com/shale-go/shale/tensile/tensor"
)

func TestEveryF16(t *testing.T) {
	checkHalf(t, 10, 15, func(x float32) uint16 { return tensor.NewF16(x).Bits }, func(b uint16) float32 { return tensor.F16{Bits: b}.Float32() })
}

func TestEveryBF16(t *testing.T) {
	checkHalf(t, 7, 127, func(x float32) uint16 { return tensor.NewBF16(x).Bits }, func(b uint16) float32 { return tensor.BF16{Bits: b}.Float32() })
}

// checkHalf tries every value of a format, and the floats at and beside every midpoint.
func checkHalf(t *testing.T, fractionBits, bias int, narrow func(float32) uint16, widen func(uint16) float32) {
	value := func(bits uint16) float64 {
		exponent, fraction := int(bits)>>fractionBits, int(bits)%(1<<fractionBits)
		if exponent > 0 {
			fraction += 1 << fractionBits
		}
		return math.Ldexp(float64(fraction), max(exponent, 1)-bias-fractionBits)
	}
	rounds := func(x float32, want uint16) {
		if narrow(x) != want || narrow(-x) != want|0x8000 {
			t.Fatalf("±%v round to %#x and %#x, want ±%#x", x, narrow(x), narrow(-x), want)
		}
	}
	infinity, far := uint16(2*bias+1)<<fractionBits, float32(math.Inf(1))
	for bits := range infinity {
		x, middle := float32(value(bits)), float32((value(bits)+value(bits+1))/2)
		if widen(bits) != x || math.Float32bits(widen(bits|0x8000)) != math.Float32bits(-x) {
			t.Fatalf("±%#x are %v and %v, want ±%v", bits, widen(bits), widen(bits|0x8000), x)
		}
		rounds(x, bits)
		rounds(math.Nextafter32(middle, 0), bits)
		rounds(middle, bits+bits%2)
		rounds(math.Nextafter32(middle, far), bits+1)
	}
	rounds(math.MaxFloat32, infinity)
	rounds(far, infinity)
	rounds(widen(infinity), infinity)
	for bits := infinity + 1; bits < 0x8000; bits++ {
		if !math.IsNaN(float64(widen(bits))) {
			t.Fatalf("%#x is %v, not NaN", bits, widen(bits))
		}
	}
	for _, nan := range []uint32{0x7f800001, 0x7fc00000, 0xffffffff} {
		if got := narrow(math.Float32frombits(nan)); got&0x7fff <= infinity {
			t.Errorf("the NaN %#x became %#x", nan, got)
		}
	}
}
