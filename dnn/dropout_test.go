package dnn

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/shale-go/shale/tensile/tensor"
)

// maskOf returns the mask that the CPU draws for so many elements.
func maskOf(t testing.TB, n int, rate float64, seed, offset uint64) []bool {
	x, mask := tensor.New(f32, n), make([]bool, n)
	plan, err := NewDropout(nil, DropoutDesc{X: x.Layout, Y: x.Layout, Rate: rate, Mask: tensor.Dense(tensor.Bool, n)})
	check(t, err)
	check(t, plan.Forward(nil, DropoutArgs{X: x, Y: x, Mask: tensor.From(mask), Seed: seed, Offset: offset}))
	return mask
}

// Every device, type and layout must draw one mask.
func TestDropout(t *testing.T) {
	runCases(t, 1, inEachStyle(3, func(i int, s style) primitiveCase {
		d := DropoutDesc{X: s.of(2, 5, 37), Y: s.of(2, 5, 37), Rate: []float64{0.3, 0, 1}[i], Mask: s.lay(tensor.Uint8, 2, 5, 37)}
		mask := maskOf(t, d.X.Len(), d.Rate, 7, 1<<40)
		return newCase(fmt.Sprint(d.Rate), NewDropout, d, DropoutArgs{Seed: 7, Offset: 1 << 40}, func(in grids) grids {
			y, kept := newGrid(len(mask)), newGrid(len(mask))
			for i, x := range in["X"].data {
				if d.Rate == 0 || d.Rate < 1 && mask[i] {
					y.data[i], kept.data[i] = x/(1-d.Rate), 1
				}
			}
			return grids{"Y": y, "Mask": kept}
		})
	}))
}

// Saved seeds rely on the generator, so it is written out again here.
func TestDropoutDrawsDoNotChange(t *testing.T) {
	murmur := func(x uint32) uint32 {
		x = (x ^ x>>16) * 0x85ebca6b
		x = (x ^ x>>13) * 0xc2b2ae35
		return x ^ x>>16
	}
	const seed, scrambled = 0, 0xe220a8397b1dcdaf // SplitMix64's first number
	// The counter's low half wraps at the 100th element.
	offset := uint64(1<<32 - scrambled%(1<<32) - 100)
	for i, kept := range maskOf(t, 300, 0.25, seed, offset) {
		counter := scrambled + offset + uint64(i)
		draw := murmur(murmur(uint32(counter)) ^ uint32(scramble(scrambled^counter>>32)))
		if kept != (draw%(1<<31) >= 1<<29) {
			t.Fatalf("element %d: kept is %v", i, kept)
		}
	}
}

func TestDropoutDrawsAreIndependent(t *testing.T) {
	const n, rate = 1 << 17, 0.3
	first := maskOf(t, n, rate, 1, 0)
	others := map[string][]bool{"the next seed": maskOf(t, n, rate, 2, 0)}
	for _, offset := range []uint64{1, 2, 16, 1024, 1 << 16, 1 << 32} {
		others[fmt.Sprint("offset ", offset)] = maskOf(t, n, rate, 1, offset)
	}
	if !slices.Equal(first[16:], others["offset 16"][:n-16]) {
		t.Error("an offset does not continue the sequence")
	}
	for name, second := range others {
		const p = rate * rate
		both := 0.0
		for i := range n {
			if !first[i] && !second[i] {
				both++
			}
		}
		if deviations := (both - n*p) / math.Sqrt(n*p*(1-p)); math.Abs(deviations) > 5 {
			t.Errorf("%s: %v elements are dropped from both, %.1f deviations from chance", name, both, deviations)
		}
	}
}

func TestDropoutRefuses(t *testing.T) {
	small, large := tensor.Dense(f32, 4), tensor.Dense(f32, 1<<16, 1<<15)
	_, err := NewDropout(nil, DropoutDesc{X: small, Y: small, Rate: 1.5})
	wantError(t, err, ErrInvalid, "Rate")
	_, err = NewDropout(nil, DropoutDesc{X: large, Y: large})
	wantError(t, err, tensor.ErrShape, "take it in parts")
}
