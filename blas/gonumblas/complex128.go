package gonumblas

import (
	"gonum.org/v1/gonum/blas"

	shale "github.com/shale-go/shale/blas"
)

// Zdotu is [shale.Dot].
func (im Implementation) Zdotu(n int, x []complex128, incX int, y []complex128, incY int) complex128 {
	if result, ok := dot(im, false, n, x, incX, y, incY); ok {
		return result
	}
	return im.fallback.Zdotu(n, x, incX, y, incY)
}

// Zdotc is [shale.Dot].
func (im Implementation) Zdotc(n int, x []complex128, incX int, y []complex128, incY int) complex128 {
	if result, ok := dot(im, true, n, x, incX, y, incY); ok {
		return result
	}
	return im.fallback.Zdotc(n, x, incX, y, incY)
}

// Dznrm2 is [shale.Nrm2].
func (im Implementation) Dznrm2(n int, x []complex128, incX int) float64 {
	if result, ok := nrm2(im, n, x, incX); ok {
		return result
	}
	return im.fallback.Dznrm2(n, x, incX)
}

// Dzasum is [shale.Asum].
func (im Implementation) Dzasum(n int, x []complex128, incX int) float64 {
	if result, ok := asum(im, n, x, incX); ok {
		return result
	}
	return im.fallback.Dzasum(n, x, incX)
}

// Izamax is [shale.Iamax].
func (im Implementation) Izamax(n int, x []complex128, incX int) int {
	if result, ok := iamax(im, n, x, incX); ok {
		return result
	}
	return im.fallback.Izamax(n, x, incX)
}

// Zswap is [shale.Swap].
func (im Implementation) Zswap(n int, x []complex128, incX int, y []complex128, incY int) {
	if !swap(im, n, x, incX, y, incY) {
		im.fallback.Zswap(n, x, incX, y, incY)
	}
}

// Zcopy is [shale.Copy].
func (im Implementation) Zcopy(n int, x []complex128, incX int, y []complex128, incY int) {
	if !copyVector(im, n, x, incX, y, incY) {
		im.fallback.Zcopy(n, x, incX, y, incY)
	}
}

// Zaxpy is [shale.Axpy].
func (im Implementation) Zaxpy(n int, alpha complex128, x []complex128, incX int, y []complex128, incY int) {
	if !axpy(im, n, alpha, x, incX, y, incY) {
		im.fallback.Zaxpy(n, alpha, x, incX, y, incY)
	}
}

// Zscal is [shale.Scal].
func (im Implementation) Zscal(n int, alpha complex128, x []complex128, incX int) {
	if !scal(im, n, alpha, x, incX) {
		im.fallback.Zscal(n, alpha, x, incX)
	}
}

// Zdscal is [shale.Scal].
func (im Implementation) Zdscal(n int, alpha float64, x []complex128, incX int) {
	if !scal(im, n, complex(alpha, 0), x, incX) {
		im.fallback.Zdscal(n, alpha, x, incX)
	}
}

// Zgemv is [shale.Gemv].
func (im Implementation) Zgemv(tA blas.Transpose, m, n int, alpha complex128, a []complex128, lda int, x []complex128, incX int, beta complex128, y []complex128, incY int) {
	if !gemv(im, tA, m, n, alpha, a, lda, x, incX, beta, y, incY) {
		im.fallback.Zgemv(tA, m, n, alpha, a, lda, x, incX, beta, y, incY)
	}
}

// Ztrmv is [shale.Trmv].
func (im Implementation) Ztrmv(ul blas.Uplo, tA blas.Transpose, d blas.Diag, n int, a []complex128, lda int, x []complex128, incX int) {
	if !trxv(im, shale.Trmv, ul, tA, d, n, a, lda, x, incX) {
		im.fallback.Ztrmv(ul, tA, d, n, a, lda, x, incX)
	}
}

// Ztrsv is [shale.Trsv].
func (im Implementation) Ztrsv(ul blas.Uplo, tA blas.Transpose, d blas.Diag, n int, a []complex128, lda int, x []complex128, incX int) {
	if !trxv(im, shale.Trsv, ul, tA, d, n, a, lda, x, incX) {
		im.fallback.Ztrsv(ul, tA, d, n, a, lda, x, incX)
	}
}

// Zhemv is [shale.Hemv].
func (im Implementation) Zhemv(ul blas.Uplo, n int, alpha complex128, a []complex128, lda int, x []complex128, incX int, beta complex128, y []complex128, incY int) {
	if !hemv(im, ul, n, alpha, a, lda, x, incX, beta, y, incY) {
		im.fallback.Zhemv(ul, n, alpha, a, lda, x, incX, beta, y, incY)
	}
}

// Zgeru is [shale.Ger].
func (im Implementation) Zgeru(m, n int, alpha complex128, x []complex128, incX int, y []complex128, incY int, a []complex128, lda int) {
	if !ger(im, false, m, n, alpha, x, incX, y, incY, a, lda) {
		im.fallback.Zgeru(m, n, alpha, x, incX, y, incY, a, lda)
	}
}

// Zgerc is [shale.Ger].
func (im Implementation) Zgerc(m, n int, alpha complex128, x []complex128, incX int, y []complex128, incY int, a []complex128, lda int) {
	if !ger(im, true, m, n, alpha, x, incX, y, incY, a, lda) {
		im.fallback.Zgerc(m, n, alpha, x, incX, y, incY, a, lda)
	}
}

// Zher is [shale.Her].
func (im Implementation) Zher(ul blas.Uplo, n int, alpha float64, x []complex128, incX int, a []complex128, lda int) {
	if !her(im, ul, n, alpha, x, incX, a, lda) {
		im.fallback.Zher(ul, n, alpha, x, incX, a, lda)
	}
}

// Zher2 is [shale.Her2].
func (im Implementation) Zher2(ul blas.Uplo, n int, alpha complex128, x []complex128, incX int, y []complex128, incY int, a []complex128, lda int) {
	if !her2(im, ul, n, alpha, x, incX, y, incY, a, lda) {
		im.fallback.Zher2(ul, n, alpha, x, incX, y, incY, a, lda)
	}
}

// Zgemm is [shale.Gemm].
func (im Implementation) Zgemm(tA, tB blas.Transpose, m, n, k int, alpha complex128, a []complex128, lda int, b []complex128, ldb int, beta complex128, c []complex128, ldc int) {
	if !gemm(im, tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		im.fallback.Zgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Zsymm is [shale.Symm].
func (im Implementation) Zsymm(s blas.Side, ul blas.Uplo, m, n int, alpha complex128, a []complex128, lda int, b []complex128, ldb int, beta complex128, c []complex128, ldc int) {
	if !xymm(im, shale.Symm, s, ul, m, n, alpha, a, lda, b, ldb, beta, c, ldc) {
		im.fallback.Zsymm(s, ul, m, n, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Zsyrk is [shale.Syrk].
func (im Implementation) Zsyrk(ul blas.Uplo, t blas.Transpose, n, k int, alpha complex128, a []complex128, lda int, beta complex128, c []complex128, ldc int) {
	if !syrk(im, ul, t, n, k, alpha, a, lda, beta, c, ldc) {
		im.fallback.Zsyrk(ul, t, n, k, alpha, a, lda, beta, c, ldc)
	}
}

// Zsyr2k is [shale.Syr2k].
func (im Implementation) Zsyr2k(ul blas.Uplo, t blas.Transpose, n, k int, alpha complex128, a []complex128, lda int, b []complex128, ldb int, beta complex128, c []complex128, ldc int) {
	if !syr2k(im, ul, t, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		im.fallback.Zsyr2k(ul, t, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Ztrmm is [shale.Trmm].
func (im Implementation) Ztrmm(s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag, m, n int, alpha complex128, a []complex128, lda int, b []complex128, ldb int) {
	if !trxm(im, shale.Trmm, s, ul, tA, d, m, n, alpha, a, lda, b, ldb) {
		im.fallback.Ztrmm(s, ul, tA, d, m, n, alpha, a, lda, b, ldb)
	}
}

// Ztrsm is [shale.Trsm].
func (im Implementation) Ztrsm(s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag, m, n int, alpha complex128, a []complex128, lda int, b []complex128, ldb int) {
	if !trxm(im, shale.Trsm, s, ul, tA, d, m, n, alpha, a, lda, b, ldb) {
		im.fallback.Ztrsm(s, ul, tA, d, m, n, alpha, a, lda, b, ldb)
	}
}

// Zhemm is [shale.Hemm].
func (im Implementation) Zhemm(s blas.Side, ul blas.Uplo, m, n int, alpha complex128, a []complex128, lda int, b []complex128, ldb int, beta complex128, c []complex128, ldc int) {
	if !xymm(im, shale.Hemm, s, ul, m, n, alpha, a, lda, b, ldb, beta, c, ldc) {
		im.fallback.Zhemm(s, ul, m, n, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Zherk is [shale.Herk].
func (im Implementation) Zherk(ul blas.Uplo, t blas.Transpose, n, k int, alpha float64, a []complex128, lda int, beta float64, c []complex128, ldc int) {
	if !herk(im, ul, t, n, k, alpha, a, lda, beta, c, ldc) {
		im.fallback.Zherk(ul, t, n, k, alpha, a, lda, beta, c, ldc)
	}
}

// Zher2k is [shale.Her2k].
func (im Implementation) Zher2k(ul blas.Uplo, t blas.Transpose, n, k int, alpha complex128, a []complex128, lda int, b []complex128, ldb int, beta float64, c []complex128, ldc int) {
	if !her2k(im, ul, t, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		im.fallback.Zher2k(ul, t, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}
