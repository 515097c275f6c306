package blasverb

import (
	"github.com/shale-go/shale/blas"
)

const scalars = " alpha alphai beta betai"

func matrixFunctions[T blas.Number]() map[string]function {
	type (
		matrix = blas.Matrix[T]
		vector = blas.Vector[T]
	)
	return map[string]function{
		"gemv": gemv[T], "gemm": gemm[T], "geam": geam[T], "dgmm": dgmm[T],
		"ger": ger[T](false), "geru": ger[T](false), "gerc": ger[T](true),
		"symv": symv(false, blas.Symv[T]), "hemv": symv(true, blas.Hemv[T]),
		"symm": symm(false, blas.Symm[T]), "hemm": symm(true, blas.Hemm[T]),
		"trmv": trxv(false, blas.Trmv[T]), "trsv": trxv(true, blas.Trsv[T]),
		"trmm": trxm(false, blas.Trmm[T]), "trsm": trxm(true, blas.Trsm[T]), "trtri": trtri[T],

		"syr":  vectorUpdate(update{1, false}, func(j *job, alpha T, x, _ vector, a matrix) error { return blas.Syr(j.h, alpha, x, a) }),
		"her":  vectorUpdate(update{1, true}, func(j *job, _ T, x, _ vector, a matrix) error { return blas.Her(j.h, j.alphaRe, x, a) }),
		"syr2": vectorUpdate(update{2, false}, func(j *job, alpha T, x, y vector, a matrix) error { return blas.Syr2(j.h, alpha, x, y, a) }),
		"her2": vectorUpdate(update{2, true}, func(j *job, alpha T, x, y vector, a matrix) error { return blas.Her2(j.h, alpha, x, y, a) }),

		"syrk":  matrixUpdate(update{1, false}, func(j *job, alpha, beta T, a, _, c matrix) error { return blas.Syrk(j.h, alpha, a, beta, c) }),
		"herk":  matrixUpdate(update{1, true}, func(j *job, _, _ T, a, _, c matrix) error { return blas.Herk(j.h, j.alphaRe, a, j.betaRe, c) }),
		"syr2k": matrixUpdate(update{2, false}, func(j *job, alpha, beta T, a, b, c matrix) error { return blas.Syr2k(j.h, alpha, a, b, beta, c) }),
		"her2k": matrixUpdate(update{2, true}, func(j *job, alpha, _ T, a, b, c matrix) error { return blas.Her2k(j.h, alpha, a, b, j.betaRe, c) }),
	}
}

func scalarsOf[T blas.Scalar](j *job) (alpha, beta T) {
	return scalar[T](j.alpha()), scalar[T](j.beta())
}

// expectUpdate expects out = alpha·product + beta·out.
func (j *job) expectUpdate(out *operand, product func(e int) dense) {
	j.expect(out, func(e int) dense { return combine(j.alpha(), product(e), j.beta(), out.was(e)) })
}

func gemv[T blas.Number](j *job) {
	rows, cols := j.m, j.n
	if j.transposeA.value != "N" {
		rows, cols = cols, rows
	}
	a, x, y := j.matrix("a", rows, cols, j.transposeA.value, read), j.vector("x", cols, read), j.vector("y", rows, updated)
	j.describe("transposeA sizem sizen"+scalars, 1, j.m, j.n)
	alpha, beta := scalarsOf[T](j)
	as, xs, ys := mat[T](a), vec[T](x), vec[T](y)
	j.run = func() error { return blas.Gemv(j.h, alpha, as, xs, beta, ys) }
	j.expectUpdate(y, func(e int) dense { return a.was(e).times(x.was(e)) })
}

func (j *job) productOperands(u use) (a, b, c *operand) {
	j.describe("transposeA transposeB sizem sizen sizek"+scalars, 1, j.m, j.n, j.k)
	return j.matrix("a", j.m, j.k, j.transposeA.value, read), j.matrix("b", j.k, j.n, j.transposeB.value, read), j.matrix("c", j.m, j.n, "N", u)
}

func gemm[T blas.Number](j *job) {
	a, b, c := j.productOperands(updated)
	alpha, beta := scalarsOf[T](j)
	as, bs, cs := mat[T](a), mat[T](b), mat[T](c)
	j.run = func() error { return blas.Gemm(j.h, alpha, as, bs, beta, cs) }
	j.expectUpdate(c, func(e int) dense { return a.was(e).times(b.was(e)) })
}

func geam[T blas.Number](j *job) {
	a, b, c := j.matrix("a", j.m, j.n, j.transposeA.value, read), j.matrix("b", j.m, j.n, j.transposeB.value, read), j.matrix("c", j.m, j.n, "N", overwritten)
	j.describe("transposeA transposeB sizem sizen"+scalars, 1.5, j.m, j.n)
	alpha, beta := scalarsOf[T](j)
	as, bs, cs := mat[T](a), mat[T](b), mat[T](c)
	j.run = func() error { return blas.Geam(j.h, alpha, as, beta, bs, cs) }
	j.expect(c, func(e int) dense { return combine(j.alpha(), a.was(e), j.beta(), b.was(e)) })
}

func dgmm[T blas.Number](j *job) {
	a, x, c := j.matrix("a", j.m, j.n, "N", read), j.vector("x", j.order(), read), j.matrix("c", j.m, j.n, "N", overwritten)
	j.describe("side sizem sizen", 0.5, j.m, j.n)
	as, xs, cs := mat[T](a), vec[T](x), mat[T](c)
	j.run = func() error { return blas.Dgmm(j.h, j.onSide(), as, xs, cs) }
	j.expect(c, func(e int) dense {
		d := x.was(e)
		return diagonal(d.rows, func(i int) complex128 { return d.at(i, 0) }).on(j.onSide(), a.was(e))
	})
}

func ger[T blas.Number](conjugate bool) function {
	return func(j *job) {
		x, y, a := j.vector("x", j.m, read), j.vector("y", j.n, read), j.matrix("a", j.m, j.n, "N", updated)
		j.describe("sizem sizen alpha alphai", 1, j.m, j.n)
		alpha, xs, ys, as := scalar[T](j.alpha()), vec[T](x), vec[T](y), mat[T](a)
		if conjugate {
			ys = ys.Conj()
		}
		j.run = func() error { return blas.Ger(j.h, alpha, xs, ys, as) }
		j.expect(a, func(e int) dense { return combine(j.alpha(), x.was(e).times(y.was(e).mirror(conjugate)), 1, a.was(e)) })
	}
}
