package blas

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
)

// modifiedMatrix spells out the matrix that five parameters stand for.
func modifiedMatrix(param []number) dense {
	h := dense{2, 2, []number{param[1], param[3], param[2], param[4]}}
	switch real(param[0].x) {
	case identityForm:
		return diagonalOf(2, func(int) number { return exactly(1) })
	case offDiagonalForm:
		h.data[0], h.data[3] = exactly(1), exactly(1)
	case diagonalForm:
		h.data[1], h.data[2] = exactly(1), exactly(-1)
	}
	return h
}

func numbersOf[T Real](xs []T) (numbers []number) {
	for _, x := range xs {
		numbers = append(numbers, exactly(widen(x)))
	}
	return numbers
}

func tryRotm[T Real](t *testing.T, h *tensile.Handle) {
	nan := T(math.NaN()) // where the flag says not to look
	params := []T{-2, nan, nan, nan, nan, -1, 0.3, -2, 1.7, 5, 0, nan, 0.4, -3, nan, 1, 0.6, nan, nan, -7}
	c := &trial[T]{T: t, h: h, r: rand.New(rand.NewPCG(6, 1)), count: 4}
	x, y := c.vector(37, output), c.vector(37, output)
	c.ran(Rotm(h, x.vec(), y.vec(), VecSpan[T](vectorOn(t, h, params...).span, 5, 1).Batch(4, 5)))
	for e := range c.count {
		want := modifiedMatrix(numbersOf(params[5*e:])).times(dense{2, 37, append(x.was(e).data, y.was(e).data...)})
		x.agree(x.now(e), dense{37, 1, want.data[:37]})
		y.agree(y.now(e), dense{37, 1, want.data[37:]})
	}
}

// tryRotmg checks that H takes (x1, y1) to (x1′, 0), that Hᵀ·D′·H = D, and that D′ is in range.
func tryRotmg[T Real](t *testing.T, h *tensile.Handle, exponents int) {
	const count, width = 200, 9 // d1, d2, x1, y1 and the parameters
	r, before := rand.New(rand.NewPCG(7, 1)), make([]T, count*width)
	for e := range count {
		weight := func() T { return T(math.Ldexp(1+r.Float64(), r.IntN(2*exponents)-exponents)) }
		copy(before[e*width:], []T{weight(), weight(), T(r.Float64() - 0.5), T(r.Float64() - 0.5)})
	}
	memory := vectorOn(t, h, before...).span
	all := RowMajorSpan[T](memory, 1, width, width).Batch(count, width)
	column := func(j, n int) Vector[T] { return all.Block(0, j, 1, n).Row(0) }
	check(t, Rotmg(h, column(0, 1), column(1, 1), column(2, 1), column(3, 1), column(4, 5)))
	after, judge := hiptest.Download[T](t, h.Stream(), memory), fixture[T]{trial: &trial[T]{T: t}}
	for e := range count {
		was, now := numbersOf(before[e*width:][:width]), numbersOf(after[e*width:][:width])
		weights := func(d []number) dense { return diagonalOf(2, func(i int) number { return d[i] }) }
		rotation := modifiedMatrix(now[4:])
		judge.agree(rotation.times(dense{2, 1, was[2:4]}), dense{2, 1, []number{now[2], {}}})
		judge.agree(rotation.t().times(weights(now)).times(rotation), weights(was))
		if min(now[0].size, now[1].size) <= 0x1p-24 || max(now[0].size, now[1].size) > 0x1p24 {
			t.Errorf("%v left weights out of range: %v", was[:4], now[:2])
		}
	}
}

func TestModifiedRotations(t *testing.T) {
	sparingly(t, func(t *testing.T, h *tensile.Handle) {
		tryRotm[float32](t, h)
		tryRotm[float64](t, h)
		tryRotmg[float32](t, h, 55)
		tryRotmg[float64](t, h, 400)
	})
}
