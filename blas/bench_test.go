package blas

import (
	"testing"

	"github.com/shale-go/shale/tensile"
)

// BenchmarkCall times calls that are all overhead: of a shape that is known, and of one that is new.
func BenchmarkCall(b *testing.B) {
	h, err := tensile.NewHandle(nil)
	check(b, err)
	defer h.Close()
	const n, shapes = 16, 8 << cacheSetBits * cacheWays
	x, y, z := make([]float32, n*(n+shapes)), make([]float32, n*n), make([]float32, n*n)
	length := func(ld int) int { return ld % (n * n) }
	for name, call := range map[string]func(ld int) error{
		"axpy": func(ld int) error { return Axpy(h, 2, Vec(x, length(ld), 1), Vec(y, length(ld), 1)) },
		"dot":  func(ld int) error { _, err := Dot(h, Vec(x, length(ld), 1), Vec(y, length(ld), 1)); return err },
		"gemv": func(ld int) error { return Gemv(h, 1, RowMajor(x, n, n, ld), Vec(y, n, 1), 0, Vec(z, n, 1)) },
		"gemm": func(ld int) error {
			return Gemm(h, 1, RowMajor(x, n, n, ld), RowMajor(y, n, n, n), 0, RowMajor(z, n, n, n))
		},
		"gemm-nil": func(ld int) error {
			return Gemm(nil, 2, RowMajor(x, n, n, ld), RowMajor(y, n, n, n), 3, RowMajor(z, n, n, n))
		},
	} {
		for kind, cycle := range map[string]int{"known": 1, "new": shapes} {
			b.Run(kind+"/"+name, func(b *testing.B) {
				b.ReportAllocs()
				for i := range b.N {
					if err := call(n + i&(cycle-1)); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
