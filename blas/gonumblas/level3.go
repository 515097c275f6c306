package gonumblas

import (
	"gonum.org/v1/gonum/blas"

	shale "github.com/shale-go/shale/blas"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

func gemm[T shale.Number](im Implementation, tA, tB blas.Transpose, m, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int) bool {
	return im.takes(leastLevel3, m, n, k) && isTranspose(tA) && isTranspose(tB) &&
		done(shale.Gemm(nil, alpha, matrix(tA, m, k, a, lda), matrix(tB, k, n, b, ldb), beta, shale.RowMajor(c, m, n, ldc)))
}

// xymm is symm or hemm.
func xymm[T shale.Number](im Implementation, routine func(*tensile.Handle, shale.Side, T, shale.Matrix[T], shale.Matrix[T], T, shale.Matrix[T]) error,
	s blas.Side, ul blas.Uplo, m, n int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int,
) bool {
	side, order := sideOf(s, m, n)
	return im.takes(leastHalf, m, n, order) && isSide(s) && isUplo(ul) &&
		done(routine(nil, side, alpha, triangle(ul, order, a, lda), shale.RowMajor(b, m, n, ldb), beta, shale.RowMajor(c, m, n, ldc)))
}

// trxm is trmm or trsm.
func trxm[T shale.Number](im Implementation, routine func(*tensile.Handle, shale.Side, T, shale.Matrix[T], shale.Matrix[T]) error,
	s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag, m, n int, alpha T, a []T, lda int, b []T, ldb int,
) bool {
	side, order := sideOf(s, m, n)
	if im.NoShortcut || m*n >= 4*order { // otherwise it is more like trsv
		return im.takes(leastLevel3, m, n, order) && isSide(s) && isTriangular(ul, tA, d) &&
			done(routine(nil, side, alpha, triangular(ul, tA, d, order, a, lda), shale.RowMajor(b, m, n, ldb)))
	}
	return false
}

// takesUpdate is takes for a rank-k update. A complex one allows only one kind of transpose.
func takesUpdate[T shale.Number](im Implementation, ul blas.Uplo, t, allowed blas.Transpose, n, k int) bool {
	isReal := !tensor.DTypeOf[T]().IsComplex()
	return im.takes(leastHalf, n, n, k) && isUplo(ul) && (t == blas.NoTrans || t == allowed || isReal && isTranspose(t))
}

func syrk[T shale.Number](im Implementation, ul blas.Uplo, t blas.Transpose, n, k int, alpha T, a []T, lda int, beta T, c []T, ldc int) bool {
	return takesUpdate[T](im, ul, t, blas.Trans, n, k) &&
		done(shale.Syrk(nil, alpha, matrix(t, n, k, a, lda), beta, triangle(ul, n, c, ldc)))
}

func herk[T shale.Number, R shale.Real](im Implementation, ul blas.Uplo, t blas.Transpose, n, k int, alpha R, a []T, lda int, beta R, c []T, ldc int) bool {
	return takesUpdate[T](im, ul, t, blas.ConjTrans, n, k) &&
		done(shale.Herk(nil, float64(alpha), matrix(t, n, k, a, lda), float64(beta), triangle(ul, n, c, ldc)))
}

func syr2k[T shale.Number](im Implementation, ul blas.Uplo, t blas.Transpose, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int) bool {
	return takesUpdate[T](im, ul, t, blas.Trans, n, k) &&
		done(shale.Syr2k(nil, alpha, matrix(t, n, k, a, lda), matrix(t, n, k, b, ldb), beta, triangle(ul, n, c, ldc)))
}

func her2k[T shale.Number, R shale.Real](im Implementation, ul blas.Uplo, t blas.Transpose, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta R, c []T, ldc int) bool {
	return takesUpdate[T](im, ul, t, blas.ConjTrans, n, k) &&
		done(shale.Her2k(nil, alpha, matrix(t, n, k, a, lda), matrix(t, n, k, b, ldb), float64(beta), triangle(ul, n, c, ldc)))
}
