package gonumblas

import (
	"gonum.org/v1/gonum/blas"

	shale "github.com/shale-go/shale/blas"
)

// Cdotu is [shale.Dot].
func (im Implementation) Cdotu(n int, x []complex64, incX int, y []complex64, incY int) complex64 {
	if result, ok := dot(im, false, n, x, incX, y, incY); ok {
		return result
	}
	return im.fallback.Cdotu(n, x, incX, y, incY)
}

// Cdotc is [shale.Dot].
func (im Implementation) Cdotc(n int, x []complex64, incX int, y []complex64, incY int) complex64 {
	if result, ok := dot(im, true, n, x, incX, y, incY); ok {
		return result
	}
	return im.fallback.Cdotc(n, x, incX, y, incY)
}

// Scnrm2 is [shale.Nrm2].
func (im Implementation) Scnrm2(n int, x []complex64, incX int) float32 {
	if result, ok := nrm2(im, n, x, incX); ok {
		return float32(result)
	}
	return im.fallback.Scnrm2(n, x, incX)
}

// Scasum is [shale.Asum].
func (im Implementation) Scasum(n int, x []complex64, incX int) float32 {
	if result, ok := asum(im, n, x, incX); ok {
		return float32(result)
	}
	return im.fallback.Scasum(n, x, incX)
}

// Icamax is [shale.Iamax].
func (im Implementation) Icamax(n int, x []complex64, incX int) int {
	if result, ok := iamax(im, n, x, incX); ok {
		return result
	}
	return im.fallback.Icamax(n, x, incX)
}

// Cswap is [shale.Swap].
func (im Implementation) Cswap(n int, x []complex64, incX int, y []complex64, incY int) {
	if !swap(im, n, x, incX, y, incY) {
		im.fallback.Cswap(n, x, incX, y, incY)
	}
}

// Ccopy is [shale.Copy].
func (im Implementation) Ccopy(n int, x []complex64, incX int, y []complex64, incY int) {
	if !copyVector(im, n, x, incX, y, incY) {
		im.fallback.Ccopy(n, x, incX, y, incY)
	}
}

// Caxpy is [shale.Axpy].
func (im Implementation) Caxpy(n int, alpha complex64, x []complex64, incX int, y []complex64, incY int) {
	if !axpy(im, n, alpha, x, incX, y, incY) {
		im.fallback.Caxpy(n, alpha, x, incX, y, incY)
	}
}

// Cscal is [shale.Scal].
func (im Implementation) Cscal(n int, alpha complex64, x []complex64, incX int) {
	if !scal(im, n, alpha, x, incX) {
		im.fallback.Cscal(n, alpha, x, incX)
	}
}

// Csscal is [shale.Scal].
func (im Implementation) Csscal(n int, alpha float32, x []complex64, incX int) {
	if !scal(im, n, complex(alpha, 0), x, incX) {
		im.fallback.Csscal(n, alpha, x, incX)
	}
}

// Cgemv is [shale.Gemv].
func (im Implementation) Cgemv(tA blas.Transpose, m, n int, alpha complex64, a []complex64, lda int, x []complex64, incX int, beta complex64, y []complex64, incY int) {
	if !gemv(im, tA, m, n, alpha, a, lda, x, incX, beta, y, incY) {
		im.fallback.Cgemv(tA, m, n, alpha, a, lda, x, incX, beta, y, incY)
	}
}

// Ctrmv is [shale.Trmv].
func (im Implementation) Ctrmv(ul blas.Uplo, tA blas.Transpose, d blas.Diag, n int, a []complex64, lda int, x []complex64, incX int) {
	if !trxv(im, shale.Trmv, ul, tA, d, n, a, lda, x, incX) {
		im.fallback.Ctrmv(ul, tA, d, n, a, lda, x, incX)
	}
}

// Ctrsv is [shale.Trsv].
func (im Implementation) Ctrsv(ul blas.Uplo, tA blas.Transpose, d blas.Diag, n int, a []complex64, lda int, x []complex64, incX int) {
	if !trxv(im, shale.Trsv, ul, tA, d, n, a, lda, x, incX) {
		im.fallback.Ctrsv(ul, tA, d, n, a, lda, x, incX)
	}
}

// Chemv is [shale.Hemv].
func (im Implementation) Chemv(ul blas.Uplo, n int, alpha complex64, a []complex64, lda int, x []complex64, incX int, beta complex64, y []complex64, incY int) {
	if !hemv(im, ul, n, alpha, a, lda, x, incX, beta, y, incY) {
		im.fallback.Chemv(ul, n, alpha, a, lda, x, incX, beta, y, incY)
	}
}

// Cgeru is [shale.Ger].
func (im Implementation) Cgeru(m, n int, alpha complex64, x []complex64, incX int, y []complex64, incY int, a []complex64, lda int) {
	if !ger(im, false, m, n, alpha, x, incX, y, incY, a, lda) {
		im.fallback.Cgeru(m, n, alpha, x, incX, y, incY, a, lda)
	}
}

// Cgerc is [shale.Ger].
func (im Implementation) Cgerc(m, n int, alpha complex64, x []complex64, incX int, y []complex64, incY int, a []complex64, lda int) {
	if !ger(im, true, m, n, alpha, x, incX, y, incY, a, lda) {
		im.fallback.Cgerc(m, n, alpha, x, incX, y, incY, a, lda)
	}
}

// Cher is [shale.Her].
func (im Implementation) Cher(ul blas.Uplo, n int, alpha float32, x []complex64, incX int, a []complex64, lda int) {
	if !her(im, ul, n, alpha, x, incX, a, lda) {
		im.fallback.Cher(ul, n, alpha, x, incX, a, lda)
	}
}

// Cher2 is [shale.Her2].
func (im Implementation) Cher2(ul blas.Uplo, n int, alpha complex64, x []complex64, incX int, y []complex64, incY int, a []complex64, lda int) {
	if !her2(im, ul, n, alpha, x, incX, y, incY, a, lda) {
		im.fallback.Cher2(ul, n, alpha, x, incX, y, incY, a, lda)
	}
}

// Cgemm is [shale.Gemm].
func (im Implementation) Cgemm(tA, tB blas.Transpose, m, n, k int, alpha complex64, a []complex64, lda int, b []complex64, ldb int, beta complex64, c []complex64, ldc int) {
	if !gemm(im, tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		im.fallback.Cgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Csymm is [shale.Symm].
func (im Implementation) Csymm(s blas.Side, ul blas.Uplo, m, n int, alpha complex64, a []complex64, lda int, b []complex64, ldb int, beta complex64, c []complex64, ldc int) {
	if !xymm(im, shale.Symm, s, ul, m, n, alpha, a, lda, b, ldb, beta, c, ldc) {
		im.fallback.Csymm(s, ul, m, n, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Csyrk is [shale.Syrk].
func (im Implementation) Csyrk(ul blas.Uplo, t blas.Transpose, n, k int, alpha complex64, a []complex64, lda int, beta complex64, c []complex64, ldc int) {
	if !syrk(im, ul, t, n, k, alpha, a, lda, beta, c, ldc) {
		im.fallback.Csyrk(ul, t, n, k, alpha, a, lda, beta, c, ldc)
	}
}

// Csyr2k is [shale.Syr2k].
func (im Implementation) Csyr2k(ul blas.Uplo, t blas.Transpose, n, k int, alpha complex64, a []complex64, lda int, b []complex64, ldb int, beta complex64, c []complex64, ldc int) {
	if !syr2k(im, ul, t, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		im.fallback.Csyr2k(ul, t, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Ctrmm is [shale.Trmm].
func (im Implementation) Ctrmm(s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag, m, n int, alpha complex64, a []complex64, lda int, b []complex64, ldb int) {
	if !trxm(im, shale.Trmm, s, ul, tA, d, m, n, alpha, a, lda, b, ldb) {
		im.fallback.Ctrmm(s, ul, tA, d, m, n, alpha, a, lda, b, ldb)
	}
}

// Ctrsm is [shale.Trsm].
func (im Implementation) Ctrsm(s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag, m, n int, alpha complex64, a []complex64, lda int, b []complex64, ldb int) {
	if !trxm(im, shale.Trsm, s, ul, tA, d, m, n, alpha, a, lda, b, ldb) {
		im.fallback.Ctrsm(s, ul, tA, d, m, n, alpha, a, lda, b, ldb)
	}
}

// Chemm is [shale.Hemm].
func (im Implementation) Chemm(s blas.Side, ul blas.Uplo, m, n int, alpha complex64, a []complex64, lda int, b []complex64, ldb int, beta complex64, c []complex64, ldc int) {
	if !xymm(im, shale.Hemm, s, ul, m, n, alpha, a, lda, b, ldb, beta, c, ldc) {
		im.fallback.Chemm(s, ul, m, n, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Cherk is [shale.Herk].
func (im Implementation) Cherk(ul blas.Uplo, t blas.Transpose, n, k int, alpha float32, a []complex64, lda int, beta float32, c []complex64, ldc int) {
	if !herk(im, ul, t, n, k, alpha, a, lda, beta, c, ldc) {
		im.fallback.Cherk(ul, t, n, k, alpha, a, lda, beta, c, ldc)
	}
}

// Cher2k is [shale.Her2k].
func (im Implementation) Cher2k(ul blas.Uplo, t blas.Transpose, n, k int, alpha complex64, a []complex64, lda int, b []complex64, ldb int, beta float32, c []complex64, ldc int) {
	if !her2k(im, ul, t, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		im.fallback.Cher2k(ul, t, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}
