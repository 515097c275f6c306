package gonumblas

import (
	"gonum.org/v1/gonum/blas"

	shale "github.com/shale-go/shale/blas"
)

// Ddot is [shale.Dot].
func (im Implementation) Ddot(n int, x []float64, incX int, y []float64, incY int) float64 {
	if result, ok := dot(im, false, n, x, incX, y, incY); ok {
		return result
	}
	return im.fallback.Ddot(n, x, incX, y, incY)
}

// Dnrm2 is [shale.Nrm2].
func (im Implementation) Dnrm2(n int, x []float64, incX int) float64 {
	if result, ok := nrm2(im, n, x, incX); ok {
		return result
	}
	return im.fallback.Dnrm2(n, x, incX)
}

// Dasum is [shale.Asum].
func (im Implementation) Dasum(n int, x []float64, incX int) float64 {
	if result, ok := asum(im, n, x, incX); ok {
		return result
	}
	return im.fallback.Dasum(n, x, incX)
}

// Idamax is [shale.Iamax].
func (im Implementation) Idamax(n int, x []float64, incX int) int {
	if result, ok := iamax(im, n, x, incX); ok {
		return result
	}
	return im.fallback.Idamax(n, x, incX)
}

// Dswap is [shale.Swap].
func (im Implementation) Dswap(n int, x []float64, incX int, y []float64, incY int) {
	if !swap(im, n, x, incX, y, incY) {
		im.fallback.Dswap(n, x, incX, y, incY)
	}
}

// Dcopy is [shale.Copy].
func (im Implementation) Dcopy(n int, x []float64, incX int, y []float64, incY int) {
	if !copyVector(im, n, x, incX, y, incY) {
		im.fallback.Dcopy(n, x, incX, y, incY)
	}
}

// Daxpy is [shale.Axpy].
func (im Implementation) Daxpy(n int, alpha float64, x []float64, incX int, y []float64, incY int) {
	if !axpy(im, n, alpha, x, incX, y, incY) {
		im.fallback.Daxpy(n, alpha, x, incX, y, incY)
	}
}

// Drotg is [shale.Rotg].
func (im Implementation) Drotg(a, b float64) (c, s, r, z float64) {
	if im.NoShortcut {
		return rotg(a, b)
	}
	return im.fallback.Drotg(a, b)
}

// Drotmg is [shale.Rotmg].
func (im Implementation) Drotmg(d1, d2, b1, b2 float64) (p blas.DrotmParams, rd1, rd2, rb1 float64) {
	if !im.NoShortcut {
		return im.fallback.Drotmg(d1, d2, b1, b2)
	}
	flag, h, rd1, rd2, rb1 := rotmg(d1, d2, b1, b2)
	return blas.DrotmParams{Flag: blas.Flag(flag), H: h}, rd1, rd2, rb1
}

// Drot is [shale.Rot].
func (im Implementation) Drot(n int, x []float64, incX int, y []float64, incY int, c float64, s float64) {
	if !rot(im, n, x, incX, y, incY, c, s) {
		im.fallback.Drot(n, x, incX, y, incY, c, s)
	}
}

// Drotm is [shale.Rotm].
func (im Implementation) Drotm(n int, x []float64, incX int, y []float64, incY int, p blas.DrotmParams) {
	if !rotm(im, n, x, incX, y, incY, float64(p.Flag), p.H) {
		im.fallback.Drotm(n, x, incX, y, incY, p)
	}
}

// Dscal is [shale.Scal].
func (im Implementation) Dscal(n int, alpha float64, x []float64, incX int) {
	if !scal(im, n, alpha, x, incX) {
		im.fallback.Dscal(n, alpha, x, incX)
	}
}

// Dgemv is [shale.Gemv].
func (im Implementation) Dgemv(tA blas.Transpose, m, n int, alpha float64, a []float64, lda int, x []float64, incX int, beta float64, y []float64, incY int) {
	if !gemv(im, tA, m, n, alpha, a, lda, x, incX, beta, y, incY) {
		im.fallback.Dgemv(tA, m, n, alpha, a, lda, x, incX, beta, y, incY)
	}
}

// Dtrmv is [shale.Trmv].
func (im Implementation) Dtrmv(ul blas.Uplo, tA blas.Transpose, d blas.Diag, n int, a []float64, lda int, x []float64, incX int) {
	if !trxv(im, shale.Trmv, ul, tA, d, n, a, lda, x, incX) {
		im.fallback.Dtrmv(ul, tA, d, n, a, lda, x, incX)
	}
}

// Dtrsv is [shale.Trsv].
func (im Implementation) Dtrsv(ul blas.Uplo, tA blas.Transpose, d blas.Diag, n int, a []float64, lda int, x []float64, incX int) {
	if !trxv(im, shale.Trsv, ul, tA, d, n, a, lda, x, incX) {
		im.fallback.Dtrsv(ul, tA, d, n, a, lda, x, incX)
	}
}

// Dsymv is [shale.Symv].
func (im Implementation) Dsymv(ul blas.Uplo, n int, alpha float64, a []float64, lda int, x []float64, incX int, beta float64, y []float64, incY int) {
	if !hemv(im, ul, n, alpha, a, lda, x, incX, beta, y, incY) {
		im.fallback.Dsymv(ul, n, alpha, a, lda, x, incX, beta, y, incY)
	}
}

// Dger is [shale.Ger].
func (im Implementation) Dger(m, n int, alpha float64, x []float64, incX int, y []float64, incY int, a []float64, lda int) {
	if !ger(im, false, m, n, alpha, x, incX, y, incY, a, lda) {
		im.fallback.Dger(m, n, alpha, x, incX, y, incY, a, lda)
	}
}

// Dsyr is [shale.Syr].
func (im Implementation) Dsyr(ul blas.Uplo, n int, alpha float64, x []float64, incX int, a []float64, lda int) {
	if !her(im, ul, n, alpha, x, incX, a, lda) {
		im.fallback.Dsyr(ul, n, alpha, x, incX, a, lda)
	}
}

// Dsyr2 is [shale.Syr2].
func (im Implementation) Dsyr2(ul blas.Uplo, n int, alpha float64, x []float64, incX int, y []float64, incY int, a []float64, lda int) {
	if !her2(im, ul, n, alpha, x, incX, y, incY, a, lda) {
		im.fallback.Dsyr2(ul, n, alpha, x, incX, y, incY, a, lda)
	}
}

// Dgemm is [shale.Gemm].
func (im Implementation) Dgemm(tA, tB blas.Transpose, m, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	if !gemm(im, tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		im.fallback.Dgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Dsymm is [shale.Symm].
func (im Implementation) Dsymm(s blas.Side, ul blas.Uplo, m, n int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	if !xymm(im, shale.Symm, s, ul, m, n, alpha, a, lda, b, ldb, beta, c, ldc) {
		im.fallback.Dsymm(s, ul, m, n, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Dsyrk is [shale.Syrk].
func (im Implementation) Dsyrk(ul blas.Uplo, t blas.Transpose, n, k int, alpha float64, a []float64, lda int, beta float64, c []float64, ldc int) {
	if !syrk(im, ul, t, n, k, alpha, a, lda, beta, c, ldc) {
		im.fallback.Dsyrk(ul, t, n, k, alpha, a, lda, beta, c, ldc)
	}
}

// Dsyr2k is [shale.Syr2k].
func (im Implementation) Dsyr2k(ul blas.Uplo, t blas.Transpose, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	if !syr2k(im, ul, t, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		im.fallback.Dsyr2k(ul, t, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Dtrmm is [shale.Trmm].
func (im Implementation) Dtrmm(s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag, m, n int, alpha float64, a []float64, lda int, b []float64, ldb int) {
	if !trxm(im, shale.Trmm, s, ul, tA, d, m, n, alpha, a, lda, b, ldb) {
		im.fallback.Dtrmm(s, ul, tA, d, m, n, alpha, a, lda, b, ldb)
	}
}

// Dtrsm is [shale.Trsm].
func (im Implementation) Dtrsm(s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag, m, n int, alpha float64, a []float64, lda int, b []float64, ldb int) {
	if !trxm(im, shale.Trsm, s, ul, tA, d, m, n, alpha, a, lda, b, ldb) {
		im.fallback.Dtrsm(s, ul, tA, d, m, n, alpha, a, lda, b, ldb)
	}
}
