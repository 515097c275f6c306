package blasverb

import (
	"github.com/shale-go/shale/blas"
	"github.com/shale-go/shale/tensile"
)

// expectTriangular judges a product by its result, and a solve by its residual.
func (j *job) expectTriangular(solve bool, side blas.Side, alpha complex128, a, b *operand) {
	j.judge = func(e int) float64 {
		scaled := combine(alpha, b.was(e), 0, b.was(e))
		if solve {
			return b.ratio(a.was(e).on(side, b.now(e)), scaled)
		}
		return b.ratio(b.now(e), a.was(e).on(side, scaled))
	}
}

// trxv takes its size from -m or, as newer versions of rocblas-bench do, from -n.
func trxv[T blas.Number](solve bool, routine func(*tensile.Handle, blas.Matrix[T], blas.Vector[T]) error) function {
	return func(j *job) {
		if !j.flags.Changed("sizem") {
			j.m = j.n
		}
		a, x := j.triangular(j.m, j.transposeA.value), j.vector("x", j.m, updated)
		j.describe("uplo transposeA diag sizem", 0.5, j.m, j.m)
		as, xs := mat[T](a), vec[T](x)
		j.run = func() error { return routine(j.h, as, xs) }
		j.expectTriangular(solve, blas.Left, 1, a, x)
	}
}

func trxm[T blas.Number](solve bool, routine func(*tensile.Handle, blas.Side, T, blas.Matrix[T], blas.Matrix[T]) error) function {
	return func(j *job) {
		a, b := j.triangular(j.order(), j.transposeA.value), j.matrix("b", j.m, j.n, "N", updated)
		j.describe("side uplo transposeA diag sizem sizen alpha alphai", 0.5, j.m, j.n, j.order())
		alpha, as, bs := scalar[T](j.alpha()), mat[T](a), mat[T](b)
		j.run = func() error { return routine(j.h, j.onSide(), alpha, as, bs) }
		j.expectTriangular(solve, j.onSide(), j.alpha(), a, b)
	}
}

func trtri[T blas.Number](j *job) {
	a, inverse := j.triangular(j.n, "N"), j.matrix("b", j.n, j.n, "N", overwritten)
	j.describe("uplo diag sizen", 1.0/6, j.n, j.n, j.n)
	as, inverses := mat[T](a), mat[T](inverse)
	j.run = func() error { return blas.Trtri(j.h, as, inverses) }
	j.judge = func(e int) float64 {
		return a.ratio(a.was(e).times(inverse.now(e)), diagonal(j.n, func(int) complex128 { return 1 }))
	}
}
