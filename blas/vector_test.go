package blas

import (
	"math"
	"math/cmplx"

	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

func vectorCases[T Number]() []routineCase[T] {
	const long = 40_000
	return []routineCase[T]{
		{"axpy", long, func(c *trial[T]) {
			x, y := c.vector(c.n, input), c.vector(c.n, output)
			c.ran(Axpy(c.h, c.alpha, x.vec(), y.vec()))
			y.expect(func(e int) dense { return x.was(e).scaled(widen(c.alpha)).plus(y.was(e)) })
		}},
		{"scal", long, func(c *trial[T]) {
			x := c.vector(c.n, output)
			c.ran(Scal(c.h, c.alpha, x.vec()))
			x.expect(func(e int) dense { return x.was(e).scaled(widen(c.alpha)) })
		}},
		{"copy", long, func(c *trial[T]) {
			x, y := c.vector(c.n, input), c.vector(c.n, output)
			c.ran(Copy(c.h, x.vec(), y.vec()))
			y.expect(x.was)
		}},
		{"swap", long, func(c *trial[T]) {
			x, y := c.vector(c.n, output), c.vector(c.n, output)
			c.ran(Swap(c.h, x.vec(), y.vec()))
			x.expect(y.was)
			y.expect(x.was)
		}},
		{"rot", long, func(c *trial[T]) {
			x, y, cos, sin := c.vector(c.n, output), c.vector(c.n, output), real(widen(c.alpha)), widen(c.beta)
			c.ran(Rot(c.h, x.vec(), y.vec(), cos, c.beta))
			x.expect(func(e int) dense { return x.was(e).scaled(complex(cos, 0)).plus(y.was(e).scaled(sin)) })
			y.expect(func(e int) dense { return y.was(e).scaled(complex(cos, 0)).plus(x.was(e).scaled(-cmplx.Conj(sin))) })
		}},
		{"rotg", 300, tryRotg[T]},
		{"dot", long, func(c *trial[T]) {
			x, y, result := c.vector(c.n, input), c.vector(c.n, input), c.vector(1, output)
			c.ran(DotTo(c.h, x.vec(), y.vec(), result.vec()))
			result.expect(func(e int) dense { return x.was(e).t().times(y.was(e)) })
		}},
		{"asum", long, func(c *trial[T]) {
			tryMeasure(c, AsumTo[T, float64], func(x []number) float64 { return total(x, abs1) })
		}},
		{"nrm2", long, func(c *trial[T]) {
			square := func(z complex128) float64 { return real(z * cmplx.Conj(z)) }
			tryMeasure(c, Nrm2To[T, float64], func(x []number) float64 { return math.Sqrt(total(x, square)) })
		}},
		{"iamax", long, func(c *trial[T]) { tryMeasure(c, IamaxTo[T], firstExtreme[T](1)) }},
		{"iamin", long, func(c *trial[T]) { tryMeasure(c, IaminTo[T], firstExtreme[T](-1)) }},
	}
}

// total sums by halves, so that the oracle's own error stays small.
func total(x []number, f func(complex128) float64) float64 {
	switch len(x) {
	case 0:
		return 0
	case 1:
		return f(x[0].x)
	}
	return total(x[:len(x)/2], f) + total(x[len(x)/2:], f)
}

func firstExtreme[T Number](sign float64) func([]number) float64 {
	return func(x []number) float64 {
		size := func(i int) float64 { return sign * real(widen(fromReal[T](x[i].size))) }
		best := min(len(x)-1, 0)
		for i := range x {
			if size(i) > size(best) {
				best = i
			}
		}
		return float64(best)
	}
}

func tryMeasure[T Number, R float64 | int64](c *trial[T], routine func(*tensile.Handle, Vector[T], Vector[R]) error, want func([]number) float64) {
	x, result := c.vector(c.n, input), vectorOn(c.T, c.h, make([]R, c.count)...)
	c.ran(routine(c.h, x.vec(), result))
	for e, got := range hiptest.Download[R](c.T, c.h.Stream(), result.span) {
		right := want(x.was(e).data)
		if x.agree(single(float64(got)), single(right)); tensor.DTypeOf[R]() == tensor.Int64 && float64(got) != right {
			c.Fatalf("%v: got index %v, want %v", c, got, right)
		}
	}
}

// tryRotg checks that each rotation is unitary, and takes (a, b) to (r, 0).
func tryRotg[T Number](c *trial[T]) {
	a, b, s := c.vector(c.n, output), c.vector(c.n, output), c.vector(c.n, output)
	memory := vectorOn(c.T, c.h, make([]float64, c.count*c.n)...).span
	c.ran(Rotg(c.h, a.vec(), b.vec(), VecSpan[float64](memory, c.n, 1).Batch(c.count, c.n), s.vec()))
	cosines := hiptest.Download[float64](c.T, c.h.Stream(), memory)
	for e := range c.count {
		sines, as, bs, rs := s.now(e), a.was(e), b.was(e), a.now(e)
		for i := range c.n {
			cos, sin := exactly(complex(cosines[e*c.n+i], 0)), sines.data[i].x
			g := dense{2, 2, []number{cos, exactly(sin), exactly(-cmplx.Conj(sin)), cos}}
			a.agree(g.times(dense{2, 1, []number{as.data[i], bs.data[i]}}), dense{2, 1, []number{rs.data[i], {}}})
			a.agree(g.times(g.mirror(hermitian)), diagonalOf(2, func(int) number { return exactly(1) }))
		}
	}
}
