package main

import (
	"log"
	"sync"

	"github.com/shale-go/shale/blas"
	"github.com/shale-go/shale/tensile"
)

var shaleLibrary = library{"shale", func(c *benchCase) []func(int) { return []func(int){c.data.shale(c)} }}

var handle = sync.OnceValue(func() *tensile.Handle {
	h, err := tensile.NewHandle(nil)
	must(err)
	return h
})

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// shale makes its views anew for each call, as the peers are given their sizes anew. Like them, each case has its own loop.
func (s *slicesOf[T]) shale(c *benchCase) func(times int) {
	h, m, n, k := handle(), c.m, c.n, c.k
	switch {
	case c.routine == "gemm" && c.batch > 1:
		return func(times int) {
			for range times {
				a, b, out := blas.RowMajor(s.a, m, k, k), blas.RowMajor(s.b, k, n, n), blas.RowMajor(s.c, m, n, n)
				must(blas.Gemm(h, 1, a.Batch(c.batch, m*k), b.Batch(c.batch, k*n), 0, out.Batch(c.batch, m*n)))
			}
		}
	case c.routine == "gemm" && c.transposed:
		return func(times int) {
			for range times {
				must(blas.Gemm(h, 1, blas.ColMajor(s.a, m, k, m), blas.RowMajor(s.b, k, n, n), 0, blas.RowMajor(s.c, m, n, n)))
			}
		}
	case c.transposedB:
		return func(times int) {
			for range times {
				must(blas.Gemm(h, 1, blas.RowMajor(s.a, m, k, k), blas.ColMajor(s.b, k, n, k), 0, blas.RowMajor(s.c, m, n, n)))
			}
		}
	case c.routine == "gemm":
		return func(times int) {
			for range times {
				must(blas.Gemm(h, 1, blas.RowMajor(s.a, m, k, k), blas.RowMajor(s.b, k, n, n), 0, blas.RowMajor(s.c, m, n, n)))
			}
		}
	case c.routine == "trsm" && c.transposed:
		return func(times int) {
			for range times {
				must(blas.Trsm(h, blas.Right, 1, blas.RowMajor(s.a, n, n, n).Lower().T(), blas.RowMajor(s.c, m, n, n)))
			}
		}
	case c.routine == "trsm":
		return func(times int) {
			for range times {
				must(blas.Trsm(h, blas.Left, 1, blas.RowMajor(s.a, m, m, m).Lower(), blas.RowMajor(s.c, m, n, n)))
			}
		}
	case c.routine == "syrk":
		return func(times int) {
			for range times {
				must(blas.Syrk(h, 1, blas.RowMajor(s.a, n, k, k), 0, blas.RowMajor(s.c, n, n, n).Lower()))
			}
		}
	case c.routine == "gemv" && c.transposed:
		return func(times int) {
			for range times {
				must(blas.Gemv(h, 1, blas.ColMajor(s.a, n, m, n), blas.Vec(s.b, m, 1), 0, blas.Vec(s.c, n, 1)))
			}
		}
	case c.routine == "gemv":
		return func(times int) {
			for range times {
				must(blas.Gemv(h, 1, blas.RowMajor(s.a, m, n, n), blas.Vec(s.b, n, 1), 0, blas.Vec(s.c, m, 1)))
			}
		}
	case c.routine == "dot":
		return func(times int) {
			for range times {
				sum, err := blas.Dot(h, blas.Vec(s.a, n, 1), blas.Vec(s.b, n, 1))
				s.c[0] = sum
				must(err)
			}
		}
	case c.routine == "scal":
		return func(times int) {
			for range times {
				must(blas.Scal(h, -1, blas.Vec(s.c, n, 1)))
			}
		}
	case c.routine == "asum" || c.routine == "nrm2":
		norm := map[string]func(*tensile.Handle, blas.Vector[T]) (float64, error){"asum": blas.Asum[T], "nrm2": blas.Nrm2[T]}[c.routine]
		return func(times int) {
			var size float64
			var err error
			for range times {
				size, err = norm(h, blas.Vec(s.a, n, 1))
				must(err)
			}
			s.c[0] = convert[T](complex(size, 0))
		}
	default:
		return func(times int) {
			for range times {
				must(blas.Axpy(h, 0.5, blas.Vec(s.a, n, 1), blas.Vec(s.c, n, 1)))
			}
		}
	}
}
