package gonumblas

import (
	"gonum.org/v1/gonum/blas"

	shale "github.com/shale-go/shale/blas"
	"github.com/shale-go/shale/tensile"
)

func gemv[T shale.Number](im Implementation, tA blas.Transpose, m, n int, alpha T, a []T, lda int, x []T, incX int, beta T, y []T, incY int) bool {
	if tA != blas.NoTrans {
		m, n = n, m
	}
	return im.takes(leastLevel2, m, n, 1) && isTranspose(tA) && incX != 0 && incY != 0 &&
		done(shale.Gemv(nil, alpha, matrix(tA, m, n, a, lda), shale.Vec(x, n, incX), beta, shale.Vec(y, m, incY)))
}

// ger takes every negative increment, with which gonum's assembly gives wrong results.
func ger[T shale.Number](im Implementation, conjugate bool, m, n int, alpha T, x []T, incX int, y []T, incY int, a []T, lda int) bool {
	if im.NoShortcut = im.NoShortcut || incX < 0 || incY < 0; !im.takes(leastUpdate, m, n, 1) || incX == 0 || incY == 0 {
		return false
	}
	row := shale.Vec(y, n, incY)
	if conjugate {
		row = row.Conj()
	}
	return done(shale.Ger(nil, alpha, shale.Vec(x, m, incX), row, shale.RowMajor(a, m, n, lda)))
}

// hemv is also symv, since a real Hermitian matrix is a symmetric one. So it is with her and her2.
func hemv[T shale.Number](im Implementation, ul blas.Uplo, n int, alpha T, a []T, lda int, x []T, incX int, beta T, y []T, incY int) bool {
	return im.takes(leastLevel2, n, n, 1) && isUplo(ul) && incX != 0 && incY != 0 &&
		done(shale.Hemv(nil, alpha, triangle(ul, n, a, lda), shale.Vec(x, n, incX), beta, shale.Vec(y, n, incY)))
}

func her[T shale.Number, R shale.Real](im Implementation, ul blas.Uplo, n int, alpha R, x []T, incX int, a []T, lda int) bool {
	return im.takes(leastUpdate, n, n, 1) && isUplo(ul) && incX != 0 &&
		done(shale.Her(nil, float64(alpha), shale.Vec(x, n, incX), triangle(ul, n, a, lda)))
}

func her2[T shale.Number](im Implementation, ul blas.Uplo, n int, alpha T, x []T, incX int, y []T, incY int, a []T, lda int) bool {
	return im.takes(leastUpdate, n, n, 1) && isUplo(ul) && incX != 0 && incY != 0 &&
		done(shale.Her2(nil, alpha, shale.Vec(x, n, incX), shale.Vec(y, n, incY), triangle(ul, n, a, lda)))
}

// trxv is trmv or trsv.
func trxv[T shale.Number](im Implementation, routine func(*tensile.Handle, shale.Matrix[T], shale.Vector[T]) error,
	ul blas.Uplo, tA blas.Transpose, d blas.Diag, n int, a []T, lda int, x []T, incX int,
) bool {
	return im.takes(leastLevel2, n, n, 1) && isTriangular(ul, tA, d) && incX != 0 &&
		done(routine(nil, triangular(ul, tA, d, n, a, lda), shale.Vec(x, n, incX)))
}
