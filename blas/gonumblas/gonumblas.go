// Package gonumblas puts shale's CPU kernels behind gonum's BLAS interfaces. One
// line then speeds up packages mat and lapack:
//
//	blas64.Use(gonumblas.Implementation{})
//
// Banded and packed routines, Sdsdot and Dsdot are gonum's own. So is any call that is
// too small to gain, or whose output overlaps an input. Bad arguments panic as in gonum.
package gonumblas

import (
	"errors"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	shale "github.com/shale-go/shale/blas"
)

// Implementation is gonum's Float32, Float64, Complex64 and Complex128. Its zero
// value is ready, and is safe from any goroutine.
type Implementation struct {
	fallback
	// NoShortcut runs small calls on shale's kernels too, which is slower.
	NoShortcut bool
}

type fallback = gonum.Implementation

var (
	_ blas.Float32    = Implementation{}
	_ blas.Float64    = Implementation{}
	_ blas.Complex64  = Implementation{}
	_ blas.Complex128 = Implementation{}
)

// done reports whether shale did a call. If it refused the arguments, nothing is
// written, and gonum will either accept them or panic in its own words.
func done(err error) bool {
	switch {
	case err == nil:
		return true
	case errors.Is(err, shale.ErrShort), errors.Is(err, shale.ErrStride), errors.Is(err, shale.ErrOverlap), errors.Is(err, shale.ErrShape):
		return false
	}
	panic(err)
}

func isTranspose(t blas.Transpose) bool {
	return t == blas.NoTrans || t == blas.Trans || t == blas.ConjTrans
}
func isUplo(ul blas.Uplo) bool { return ul == blas.Upper || ul == blas.Lower }
func isSide(s blas.Side) bool  { return s == blas.Left || s == blas.Right }
func isTriangular(ul blas.Uplo, t blas.Transpose, d blas.Diag) bool {
	return isUplo(ul) && isTranspose(t) && (d == blas.Unit || d == blas.NonUnit)
}

// matrix returns op(A), which is rows×cols.
func matrix[T shale.Number](t blas.Transpose, rows, cols int, a []T, lda int) shale.Matrix[T] {
	switch t {
	case blas.NoTrans:
		return shale.RowMajor(a, rows, cols, lda)
	case blas.Trans:
		return shale.ColMajor(a, rows, cols, lda)
	}
	return shale.ColMajor(a, rows, cols, lda).Conj()
}

func triangle[T shale.Number](ul blas.Uplo, n int, a []T, lda int) shale.Matrix[T] {
	if ul == blas.Upper {
		return shale.RowMajor(a, n, n, lda).Upper()
	}
	return shale.RowMajor(a, n, n, lda).Lower()
}

// triangular returns op(A) for a triangular A.
func triangular[T shale.Number](ul blas.Uplo, t blas.Transpose, d blas.Diag, n int, a []T, lda int) shale.Matrix[T] {
	m := triangle(ul, n, a, lda)
	if d == blas.Unit {
		m = m.Unit()
	}
	switch t {
	case blas.Trans:
		return m.T()
	case blas.ConjTrans:
		return m.H()
	}
	return m
}

// sideOf returns s, and the order of the matrix on that side of an m×n one.
func sideOf(s blas.Side, m, n int) (shale.Side, int) {
	if s == blas.Right {
		return shale.Right, n
	}
	return shale.Left, m
}
