package blas

import (
	"math/cmplx"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
)

func matrixCases[T Number]() []routineCase[T] {
	const long, twoCuts = 270, 2*problem.MaxTriangle + 20
	return []routineCase[T]{
		{"gemm", 1100, func(c *trial[T]) { // the long size is the depth, so that only one block may scale C
			a, b, out := c.matrix(c.m, c.n, input), c.matrix(c.n, c.k, input), c.matrix(c.m, c.k, output)
			c.ran(Gemm(c.h, c.alpha, a.mat(), b.mat(), c.beta, out.mat()))
			c.expectUpdate(out, func(e int) dense { return a.was(e).times(b.was(e)) })
		}},
		{"gemv", 3000, func(c *trial[T]) {
			m, n := c.beside()
			a, x, y := c.matrix(m, n, input), c.vector(n, input), c.vector(m, output)
			c.ran(Gemv(c.h, c.alpha, a.mat(), x.vec(), c.beta, y.vec()))
			c.expectUpdate(y, func(e int) dense { return a.was(e).times(x.was(e)) })
		}},
		{"geam", 1100, func(c *trial[T]) {
			a, b, out := c.matrix(c.m, c.n, input), c.matrix(c.m, c.n, input), c.matrix(c.m, c.n, output)
			if c.chance(3) {
				b = out
			}
			c.ran(Geam(c.h, c.alpha, a.mat(), c.beta, b.mat(), out.mat()))
			out.expect(func(e int) dense { return a.was(e).scaled(widen(c.alpha)).plus(b.was(e).scaled(widen(c.beta))) })
		}},
		{"dgmm", long, func(c *trial[T]) {
			m, n := c.beside()
			a, x, out := c.matrix(m, n, input), c.vector(c.n, input), c.matrix(m, n, output)
			c.ran(Dgmm(c.h, c.side, a.mat(), x.vec(), out.mat()))
			out.expect(func(e int) dense {
				d := x.was(e)
				return diagonalOf(c.n, func(i int) number { return d.data[i] }).on(c.side, a.was(e))
			})
		}},
		{"ger", 1100, func(c *trial[T]) {
			x, y, a := c.vector(c.m, input), c.vector(c.n, input), c.matrix(c.m, c.n, output)
			c.beta = 1
			c.ran(Ger(c.h, c.alpha, x.vec(), y.vec(), a.mat()))
			c.expectUpdate(a, func(e int) dense { return x.was(e).times(y.was(e).t()) })
		}},
		{"symv", long, trySymv(symmetric, Symv[T])},
		{"hemv", long, trySymv(hermitian, Hemv[T])},
		{"symm", long, trySymm(symmetric, Symm[T])},
		{"hemm", long, trySymm(hermitian, Hemm[T])},
		{"syr", long, tryUpdate(symmetric, 1, 1, func(c *trial[T], x, _, a *fixture[T]) error { return Syr(c.h, c.alpha, x.vec(), a.mat()) })},
		{"her", long, tryUpdate(hermitian, 1, 1, func(c *trial[T], x, _, a *fixture[T]) error { return Her(c.h, realOf(&c.alpha), x.vec(), a.mat()) })},
		{"syr2", long, tryUpdate(symmetric, 1, 2, func(c *trial[T], x, y, a *fixture[T]) error { return Syr2(c.h, c.alpha, x.vec(), y.vec(), a.mat()) })},
		{"her2", long, tryUpdate(hermitian, 1, 2, func(c *trial[T], x, y, a *fixture[T]) error { return Her2(c.h, c.alpha, x.vec(), y.vec(), a.mat()) })},
		{"syrk", long, tryUpdate(symmetric, 2, 1, func(c *trial[T], a, _, out *fixture[T]) error {
			return Syrk(c.h, c.alpha, a.mat(), c.beta, out.mat())
		})},
		{"herk", long, tryUpdate(hermitian, 2, 1, func(c *trial[T], a, _, out *fixture[T]) error {
			return Herk(c.h, realOf(&c.alpha), a.mat(), realOf(&c.beta), out.mat())
		})},
		{"syr2k", long, tryUpdate(symmetric, 2, 2, func(c *trial[T], a, b, out *fixture[T]) error {
			return Syr2k(c.h, c.alpha, a.mat(), b.mat(), c.beta, out.mat())
		})},
		{"her2k", long, tryUpdate(hermitian, 2, 2, func(c *trial[T], a, b, out *fixture[T]) error {
			return Her2k(c.h, c.alpha, a.mat(), b.mat(), realOf(&c.beta), out.mat())
		})},
		{"trmv", twoCuts, func(c *trial[T]) {
			a, x := c.matrix(c.n, c.n, triangle|mayBeUnit), c.vector(c.n, output)
			c.ran(Trmv(c.h, a.mat(), x.vec()))
			x.expect(func(e int) dense { return a.was(e).times(x.was(e)) })
		}},
		{"trsv", twoCuts, func(c *trial[T]) {
			a, x := c.matrix(c.n, c.n, triangle|mayBeUnit), c.vector(c.n, output)
			c.ran(Trsv(c.h, a.mat(), x.vec()))
			for e := range c.count {
				x.agree(a.was(e).times(x.now(e)), x.was(e))
			}
		}},
		{"trmm", long, func(c *trial[T]) {
			m, n := c.beside()
			a, b := c.matrix(c.n, c.n, triangle|mayBeUnit), c.matrix(m, n, output)
			c.ran(Trmm(c.h, c.side, c.alpha, a.mat(), b.mat()))
			b.expect(func(e int) dense { return a.was(e).on(c.side, b.was(e)).scaled(widen(c.alpha)) })
		}},
		{"trsm", long, func(c *trial[T]) {
			m, n := c.beside()
			a, b := c.matrix(c.n, c.n, triangle|mayBeUnit), c.matrix(m, n, output)
			c.ran(Trsm(c.h, c.side, c.alpha, a.mat(), b.mat()))
			for e := range c.count {
				b.agree(a.was(e).on(c.side, b.now(e)), b.was(e).scaled(widen(c.alpha)))
			}
		}},
		{"trtri", problem.MaxTriangle + 1, func(c *trial[T]) {
			a, inverse := c.matrix(c.n, c.n, triangle|mayBeUnit), c.matrix(c.n, c.n, output)
			c.ran(Trtri(c.h, a.mat(), inverse.mat()))
			for e := range c.count {
				inverse.agree(a.was(e).times(inverse.now(e)), diagonalOf(c.n, func(int) number { return exactly(1) }))
			}
		}},
	}
}

// beside returns the shape of a matrix that an n×n one multiplies from the trial's side.
func (c *trial[T]) beside() (rows, cols int) {
	if c.side == Right {
		return c.m, c.n
	}
	return c.n, c.m
}

// realOf drops the imaginary part of a scalar.
func realOf[T Number](x *T) float64 {
	*x = fromReal[T](real(widen(*x)))
	return real(widen(*x))
}

func (c *trial[T]) expectUpdate(out *fixture[T], product func(e int) dense) {
	c.Helper()
	out.expect(func(e int) dense { return product(e).scaled(widen(c.alpha)).plus(out.was(e).scaled(widen(c.beta))) })
}

func trySymv[T Number](s symmetry, routine func(*tensile.Handle, T, Matrix[T], Vector[T], T, Vector[T]) error) func(*trial[T]) {
	return func(c *trial[T]) {
		a, x, y := c.matrix(c.n, c.n, triangle), c.vector(c.n, input), c.vector(c.n, output)
		c.ran(routine(c.h, c.alpha, a.mat(), x.vec(), c.beta, y.vec()))
		c.expectUpdate(y, func(e int) dense { return a.was(e).filled(s).times(x.was(e)) })
	}
}

func trySymm[T Number](s symmetry, routine func(*tensile.Handle, Side, T, Matrix[T], Matrix[T], T, Matrix[T]) error) func(*trial[T]) {
	return func(c *trial[T]) {
		m, n := c.beside()
		a, b, out := c.matrix(c.n, c.n, triangle), c.matrix(m, n, input), c.matrix(m, n, output)
		c.ran(routine(c.h, c.side, c.alpha, a.mat(), b.mat(), c.beta, out.mat()))
		c.expectUpdate(out, func(e int) dense { return a.was(e).filled(s).on(c.side, b.was(e)) })
	}
}

// tryUpdate checks an update of a triangle from one or two terms, of vectors (1 axis) or matrices (2).
func tryUpdate[T Number](s symmetry, axes, terms int, routine func(c *trial[T], a, b, out *fixture[T]) error) func(*trial[T]) {
	return func(c *trial[T]) {
		operand := func() *fixture[T] { return c.matrix(c.n, c.k, input) }
		if axes == 1 {
			operand, c.k, c.beta = func() *fixture[T] { return c.vector(c.n, input) }, 1, 1
		}
		a, out := operand(), c.matrix(c.n, c.n, output|triangle)
		b := a
		if terms == 2 {
			b = operand()
		}
		c.ran(routine(c, a, b, out))
		alpha, second := widen(c.alpha), widen(c.alpha)
		if s == hermitian {
			second = cmplx.Conj(alpha)
		}
		out.expect(func(e int) dense {
			if (alpha == 0 || c.k == 0) && c.beta == 1 {
				return out.was(e)
			}
			want := a.was(e).times(b.was(e).mirror(s)).scaled(alpha).plus(out.was(e).filled(s).scaled(widen(c.beta)))
			if terms == 2 {
				want = want.plus(b.was(e).times(a.was(e).mirror(s)).scaled(second))
			}
			return want
		})
	}
}
