package blasverb

import (
	"math/cmplx"

	"github.com/shale-go/shale/blas"
	"github.com/shale-go/shale/tensile"
)

func symv[T blas.Number](hermitian bool, routine func(*tensile.Handle, T, blas.Matrix[T], blas.Vector[T], T, blas.Vector[T]) error) function {
	return func(j *job) {
		a, x, y := j.half("a", j.n, "N", read), j.vector("x", j.n, read), j.vector("y", j.n, updated)
		j.describe("uplo sizen"+scalars, 1, j.n, j.n)
		alpha, beta := scalarsOf[T](j)
		as, xs, ys := mat[T](a), vec[T](x), vec[T](y)
		j.run = func() error { return routine(j.h, alpha, as, xs, beta, ys) }
		j.expectUpdate(y, func(e int) dense { return a.was(e).filled(hermitian).times(x.was(e)) })
	}
}

func symm[T blas.Number](hermitian bool, routine func(*tensile.Handle, blas.Side, T, blas.Matrix[T], blas.Matrix[T], T, blas.Matrix[T]) error) function {
	return func(j *job) {
		a, b, c := j.half("a", j.order(), "N", read), j.matrix("b", j.m, j.n, "N", read), j.matrix("c", j.m, j.n, "N", updated)
		j.describe("side uplo sizem sizen"+scalars, 1, j.m, j.n, j.order())
		alpha, beta := scalarsOf[T](j)
		as, bs, cs := mat[T](a), mat[T](b), mat[T](c)
		j.run = func() error { return routine(j.h, j.onSide(), alpha, as, bs, beta, cs) }
		j.expectUpdate(c, func(e int) dense { return a.was(e).filled(hermitian).on(j.onSide(), b.was(e)) })
	}
}

// An update adds one or two products to a triangle.
type update struct {
	terms     int
	hermitian bool
}

// expect also makes real the scalars that must be.
func (u update) expect(j *job, a, b, c *operand) {
	if u.hermitian {
		j.alphaIm, j.betaIm = j.alphaIm*float64(u.terms-1), 0
	}
	j.expect(c, func(e int) dense {
		alpha, second := j.alpha(), j.alpha()
		if u.hermitian {
			second = cmplx.Conj(alpha)
		}
		if (alpha == 0 || a.was(e).cols == 0) && j.beta() == 1 {
			return c.was(e)
		}
		sum := combine(alpha, a.was(e).times(b.was(e).mirror(u.hermitian)), j.beta(), c.was(e).filled(u.hermitian))
		if u.terms == 1 {
			return sum
		}
		return combine(second, b.was(e).times(a.was(e).mirror(u.hermitian)), 1, sum)
	})
}

func vectorUpdate[T blas.Number](u update, routine func(j *job, alpha T, x, y blas.Vector[T], a blas.Matrix[T]) error) function {
	return func(j *job) {
		x := j.vector("x", j.n, read)
		y := x
		if u.terms == 2 {
			y = j.vector("y", j.n, read)
		}
		a := j.half("a", j.n, "N", updated)
		j.describe("uplo sizen alpha alphai", float64(u.terms)/2, j.n, j.n)
		j.betaRe, j.betaIm = 1, 0
		u.expect(j, x, y, a)
		alpha, xs, ys, as := scalar[T](j.alpha()), vec[T](x), vec[T](y), mat[T](a)
		j.run = func() error { return routine(j, alpha, xs, ys, as) }
	}
}

func matrixUpdate[T blas.Number](u update, routine func(j *job, alpha, beta T, a, b, c blas.Matrix[T]) error) function {
	return func(j *job) {
		a := j.matrix("a", j.n, j.k, j.transposeA.value, read)
		b := a
		if u.terms == 2 {
			b = j.matrix("b", j.n, j.k, j.transposeA.value, read)
		}
		c := j.half("c", j.n, "N", updated)
		j.describe("uplo transposeA sizen sizek"+scalars, float64(u.terms)/2, j.n, j.n, j.k)
		u.expect(j, a, b, c)
		alpha, beta := scalarsOf[T](j)
		as, bs, cs := mat[T](a), mat[T](b), mat[T](c)
		j.run = func() error { return routine(j, alpha, beta, as, bs, cs) }
	}
}
