package cpu

import (
	"math/cmplx"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/tensor"
)

// portableTriangleWidth is the most columns that the Go twin takes at once.
const portableTriangleWidth = 64

// portableTriangle solves or multiplies n × cols elements of b, in place, by the lower triangle of a.
func portableTriangle(t tensor.DType, mode nest.TriangularMode, a, b grid, n, cols int, scale unsafe.Pointer) {
	switch t {
	case tensor.Float32:
		substitute[float32](mode, a, b, n, cols, scale, nil)
	case tensor.Float64:
		substitute[float64](mode, a, b, n, cols, scale, nil)
	case tensor.Complex64:
		substitute(mode, a, b, n, cols, scale, func(z complex64) complex64 { return complex(real(z), -imag(z)) })
	default:
		substitute(mode, a, b, n, cols, scale, cmplx.Conj)
	}
}

// substitute goes down the rows to solve, since each needs the new ones above
// it, and up them to multiply, since each needs the old ones.
func substitute[T float32 | float64 | complex64 | complex128](mode nest.TriangularMode, a, b grid, n, cols int, scale unsafe.Pointer, conj func(T) T) {
	coefficient := func(row, k int) T {
		if mode.ConjA {
			return conj(*(*T)(a.at(row, k)))
		}
		return *(*T)(a.at(row, k))
	}
	scaled := func(x T) T {
		if mode.Scaled {
			return *(*T)(scale) * x
		}
		return x
	}
	var room [portableTriangleWidth]T
	for i := range n {
		row, sums := i, room[:cols]
		if !mode.Solve {
			row = n - 1 - i
		}
		clear(sums)
		for k := range row {
			factor, above := coefficient(row, k), b.at(k, 0)
			for col := range sums {
				sums[col] += factor * *(*T)(unsafe.Add(above, col*b.col))
			}
		}
		for col, sum := range sums {
			switch x := (*T)(b.at(row, col)); {
			case mode.Solve && mode.UnitDiagonal:
				*x = scaled(*x) - sum
			case mode.Solve:
				*x = (scaled(*x) - sum) / coefficient(row, row)
			case mode.UnitDiagonal:
				*x = scaled(sum + *x)
			default:
				*x = scaled(sum + coefficient(row, row)**x)
			}
		}
	}
}
