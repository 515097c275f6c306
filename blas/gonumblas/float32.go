package gonumblas

import (
	"gonum.org/v1/gonum/blas"

	shale "github.com/shale-go/shale/blas"
)

// Sdot is [shale.Dot].
func (im Implementation) Sdot(n int, x []float32, incX int, y []float32, incY int) float32 {
	if result, ok := dot(im, false, n, x, incX, y, incY); ok {
		return result
	}
	return im.fallback.Sdot(n, x, incX, y, incY)
}

// Snrm2 is [shale.Nrm2].
func (im Implementation) Snrm2(n int, x []float32, incX int) float32 {
	if result, ok := nrm2(im, n, x, incX); ok {
		return float32(result)
	}
	return im.fallback.Snrm2(n, x, incX)
}

// Sasum is [shale.Asum].
func (im Implementation) Sasum(n int, x []float32, incX int) float32 {
	if result, ok := asum(im, n, x, incX); ok {
		return float32(result)
	}
	return im.fallback.Sasum(n, x, incX)
}

// Isamax is [shale.Iamax].
func (im Implementation) Isamax(n int, x []float32, incX int) int {
	if result, ok := iamax(im, n, x, incX); ok {
		return result
	}
	return im.fallback.Isamax(n, x, incX)
}

// Sswap is [shale.Swap].
func (im Implementation) Sswap(n int, x []float32, incX int, y []float32, incY int) {
	if !swap(im, n, x, incX, y, incY) {
		im.fallback.Sswap(n, x, incX, y, incY)
	}
}

// Scopy is [shale.Copy].
func (im Implementation) Scopy(n int, x []float32, incX int, y []float32, incY int) {
	if !copyVector(im, n, x, incX, y, incY) {
		im.fallback.Scopy(n, x, incX, y, incY)
	}
}

// Saxpy is [shale.Axpy].
func (im Implementation) Saxpy(n int, alpha float32, x []float32, incX int, y []float32, incY int) {
	if !axpy(im, n, alpha, x, incX, y, incY) {
		im.fallback.Saxpy(n, alpha, x, incX, y, incY)
	}
}

// Srotg is [shale.Rotg].
func (im Implementation) Srotg(a, b float32) (c, s, r, z float32) {
	if im.NoShortcut {
		return rotg(a, b)
	}
	return im.fallback.Srotg(a, b)
}

// Srotmg is [shale.Rotmg].
func (im Implementation) Srotmg(d1, d2, b1, b2 float32) (p blas.SrotmParams, rd1, rd2, rb1 float32) {
	if !im.NoShortcut {
		return im.fallback.Srotmg(d1, d2, b1, b2)
	}
	flag, h, rd1, rd2, rb1 := rotmg(d1, d2, b1, b2)
	return blas.SrotmParams{Flag: blas.Flag(flag), H: h}, rd1, rd2, rb1
}

// Srot is [shale.Rot].
func (im Implementation) Srot(n int, x []float32, incX int, y []float32, incY int, c, s float32) {
	if !rot(im, n, x, incX, y, incY, c, s) {
		im.fallback.Srot(n, x, incX, y, incY, c, s)
	}
}

// Srotm is [shale.Rotm].
func (im Implementation) Srotm(n int, x []float32, incX int, y []float32, incY int, p blas.SrotmParams) {
	if !rotm(im, n, x, incX, y, incY, float32(p.Flag), p.H) {
		im.fallback.Srotm(n, x, incX, y, incY, p)
	}
}

// Sscal is [shale.Scal].
func (im Implementation) Sscal(n int, alpha float32, x []float32, incX int) {
	if !scal(im, n, alpha, x, incX) {
		im.fallback.Sscal(n, alpha, x, incX)
	}
}

// Sgemv is [shale.Gemv].
func (im Implementation) Sgemv(tA blas.Transpose, m, n int, alpha float32, a []float32, lda int, x []float32, incX int, beta float32, y []float32, incY int) {
	if !gemv(im, tA, m, n, alpha, a, lda, x, incX, beta, y, incY) {
		im.fallback.Sgemv(tA, m, n, alpha, a, lda, x, incX, beta, y, incY)
	}
}

// Strmv is [shale.Trmv].
func (im Implementation) Strmv(ul blas.Uplo, tA blas.Transpose, d blas.Diag, n int, a []float32, lda int, x []float32, incX int) {
	if !trxv(im, shale.Trmv, ul, tA, d, n, a, lda, x, incX) {
		im.fallback.Strmv(ul, tA, d, n, a, lda, x, incX)
	}
}

// Strsv is [shale.Trsv].
func (im Implementation) Strsv(ul blas.Uplo, tA blas.Transpose, d blas.Diag, n int, a []float32, lda int, x []float32, incX int) {
	if !trxv(im, shale.Trsv, ul, tA, d, n, a, lda, x, incX) {
		im.fallback.Strsv(ul, tA, d, n, a, lda, x, incX)
	}
}

// Ssymv is [shale.Symv].
func (im Implementation) Ssymv(ul blas.Uplo, n int, alpha float32, a []float32, lda int, x []float32, incX int, beta float32, y []float32, incY int) {
	if !hemv(im, ul, n, alpha, a, lda, x, incX, beta, y, incY) {
		im.fallback.Ssymv(ul, n, alpha, a, lda, x, incX, beta, y, incY)
	}
}

// Sger is [shale.Ger].
func (im Implementation) Sger(m, n int, alpha float32, x []float32, incX int, y []float32, incY int, a []float32, lda int) {
	if !ger(im, false, m, n, alpha, x, incX, y, incY, a, lda) {
		im.fallback.Sger(m, n, alpha, x, incX, y, incY, a, lda)
	}
}

// Ssyr is [shale.Syr].
func (im Implementation) Ssyr(ul blas.Uplo, n int, alpha float32, x []float32, incX int, a []float32, lda int) {
	if !her(im, ul, n, alpha, x, incX, a, lda) {
		im.fallback.Ssyr(ul, n, alpha, x, incX, a, lda)
	}
}

// Ssyr2 is [shale.Syr2].
func (im Implementation) Ssyr2(ul blas.Uplo, n int, alpha float32, x []float32, incX int, y []float32, incY int, a []float32, lda int) {
	if !her2(im, ul, n, alpha, x, incX, y, incY, a, lda) {
		im.fallback.Ssyr2(ul, n, alpha, x, incX, y, incY, a, lda)
	}
}

// Sgemm is [shale.Gemm].
func (im Implementation) Sgemm(tA, tB blas.Transpose, m, n, k int, alpha float32, a []float32, lda int, b []float32, ldb int, beta float32, c []float32, ldc int) {
	if !gemm(im, tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		im.fallback.Sgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Ssymm is [shale.Symm].
func (im Implementation) Ssymm(s blas.Side, ul blas.Uplo, m, n int, alpha float32, a []float32, lda int, b []float32, ldb int, beta float32, c []float32, ldc int) {
	if !xymm(im, shale.Symm, s, ul, m, n, alpha, a, lda, b, ldb, beta, c, ldc) {
		im.fallback.Ssymm(s, ul, m, n, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Ssyrk is [shale.Syrk].
func (im Implementation) Ssyrk(ul blas.Uplo, t blas.Transpose, n, k int, alpha float32, a []float32, lda int, beta float32, c []float32, ldc int) {
	if !syrk(im, ul, t, n, k, alpha, a, lda, beta, c, ldc) {
		im.fallback.Ssyrk(ul, t, n, k, alpha, a, lda, beta, c, ldc)
	}
}

// Ssyr2k is [shale.Syr2k].
func (im Implementation) Ssyr2k(ul blas.Uplo, t blas.Transpose, n, k int, alpha float32, a []float32, lda int, b []float32, ldb int, beta float32, c []float32, ldc int) {
	if !syr2k(im, ul, t, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		im.fallback.Ssyr2k(ul, t, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Strmm is [shale.Trmm].
func (im Implementation) Strmm(s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag, m, n int, alpha float32, a []float32, lda int, b []float32, ldb int) {
	if !trxm(im, shale.Trmm, s, ul, tA, d, m, n, alpha, a, lda, b, ldb) {
		im.fallback.Strmm(s, ul, tA, d, m, n, alpha, a, lda, b, ldb)
	}
}

// Strsm is [shale.Trsm].
func (im Implementation) Strsm(s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag, m, n int, alpha float32, a []float32, lda int, b []float32, ldb int) {
	if !trxm(im, shale.Trsm, s, ul, tA, d, m, n, alpha, a, lda, b, ldb) {
		im.fallback.Strsm(s, ul, tA, d, m, n, alpha, a, lda, b, ldb)
	}
}
