package main

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	shale "github.com/shale-go/shale/blas"
)

// gonumLibrary leaves out the largest cases, each of which would take it seconds, and scal, asum and nrm2.
var gonumLibrary = library{"gonum", func(c *benchCase) []func(int) {
	const mostFlops = 3e8
	if c.flops() > mostFlops {
		return nil
	}
	var g gonum.Implementation
	switch s := c.data.(type) {
	case *slicesOf[float32]:
		return routines[float32]{g.Sgemm, g.Strsm, g.Ssyrk, g.Sgemv, g.Sdot, g.Saxpy}.ways(c, s)
	case *slicesOf[float64]:
		return routines[float64]{g.Dgemm, g.Dtrsm, g.Dsyrk, g.Dgemv, g.Ddot, g.Daxpy}.ways(c, s)
	case *slicesOf[complex64]:
		return routines[complex64]{g.Cgemm, g.Ctrsm, g.Csyrk, g.Cgemv, g.Cdotu, g.Caxpy}.ways(c, s)
	}
	return routines[complex128]{g.Zgemm, g.Ztrsm, g.Zsyrk, g.Zgemv, g.Zdotu, g.Zaxpy}.ways(c, c.data.(*slicesOf[complex128]))
}}

type routines[T shale.Number] struct {
	gemm func(blas.Transpose, blas.Transpose, int, int, int, T, []T, int, []T, int, T, []T, int)
	trsm func(blas.Side, blas.Uplo, blas.Transpose, blas.Diag, int, int, T, []T, int, []T, int)
	syrk func(blas.Uplo, blas.Transpose, int, int, T, []T, int, T, []T, int)
	gemv func(blas.Transpose, int, int, T, []T, int, []T, int, T, []T, int)
	dot  func(int, []T, int, []T, int) T
	axpy func(int, T, []T, int, []T, int)
}

func (r routines[T]) ways(c *benchCase, s *slicesOf[T]) []func(int) {
	m, n, k, side, t := c.m, c.n, c.k, blas.Left, blas.NoTrans
	if c.transposed {
		side, t = blas.Right, blas.Trans
	}
	lda, ldb := c.leading()
	tb := map[bool]blas.Transpose{false: blas.NoTrans, true: blas.Trans}[c.transposedB]
	call := map[string]func(){
		"gemm": func() {
			for i := range c.batch {
				r.gemm(t, tb, m, n, k, 1, s.a[i*m*k:], lda, s.b[i*k*n:], ldb, 0, s.c[i*m*n:], n)
			}
		},
		"trsm": func() { r.trsm(side, blas.Lower, t, blas.NonUnit, m, n, 1, s.a, n, s.c, n) },
		"syrk": func() { r.syrk(blas.Lower, t, n, k, 1, s.a, k, 0, s.c, n) },
		"gemv": func() { r.gemv(t, m, n, 1, s.a, n, s.b, 1, 0, s.c, 1) },
		"dot":  func() { s.c[0] = r.dot(n, s.a, 1, s.b, 1) },
		"axpy": func() { r.axpy(n, 0.5, s.a, 1, s.c, 1) },
	}[c.routine]
	if call == nil {
		return nil
	}
	return []func(int){func(times int) {
		for range times {
			call()
		}
	}}
}
