package cpu

import (
	"unsafe"

	"github.com/shale-go/shale/tensile/tensor"
)

// The Go tile keeps this many sums in variables.
const portableRows, portableCols = 2, 4

// portableProduct computes rows × cols sums of type t into args.partial, where
// args.b has panels of the given width.
func portableProduct(t tensor.DType, args *tileArgs, rows, cols, width int) {
	switch t {
	case tensor.Int32:
		product[int32](args, rows, cols, width)
	case tensor.Int64, tensor.Uint64:
		product[int64](args, rows, cols, width)
	case tensor.Float32:
		product[float32](args, rows, cols, width)
	case tensor.Float64:
		product[float64](args, rows, cols, width)
	case tensor.Complex64:
		product[complex64](args, rows, cols, width)
	default:
		product[complex128](args, rows, cols, width)
	}
}

func rowOf[T any](v view, row, n int) []T {
	return unsafe.Slice((*T)(unsafe.Add(v.first, row*v.row)), n)
}

func product[T int32 | int64 | float32 | float64 | complex64 | complex128](args *tileArgs, rows, cols, width int) {
	for row := 0; row < rows; row += portableRows {
		below := min(row+1, rows-1) // an odd last row is computed twice
		a0, a1 := rowOf[T](args.a, row, args.k), rowOf[T](args.a, below, args.k)
		c0, c1 := rowOf[T](args.partial, row, cols), rowOf[T](args.partial, below, cols)
		if args.resume == 0 {
			clear(c0)
			clear(c1)
		}
		for col := 0; col < cols; {
			b := unsafe.Add(args.b.first, col/width*args.panel+col%width*int(unsafe.Sizeof(c0[0])))
			if col+portableCols > cols {
				s0, s1 := c0[col], c1[col]
				for k, x := range a0 {
					y := *(*T)(unsafe.Add(b, k*args.b.row))
					s0, s1 = s0+x*y, s1+a1[k]*y
				}
				c0[col], c1[col] = s0, s1
				col++
				continue
			}
			s00, s01, s02, s03 := c0[col], c0[col+1], c0[col+2], c0[col+3]
			s10, s11, s12, s13 := c1[col], c1[col+1], c1[col+2], c1[col+3]
			for k, x0 := range a0 {
				x1, y := a1[k], (*[portableCols]T)(unsafe.Add(b, k*args.b.row))
				s00, s01, s02, s03 = s00+x0*y[0], s01+x0*y[1], s02+x0*y[2], s03+x0*y[3]
				s10, s11, s12, s13 = s10+x1*y[0], s11+x1*y[1], s12+x1*y[2], s13+x1*y[3]
			}
			c0[col], c0[col+1], c0[col+2], c0[col+3] = s00, s01, s02, s03
			c1[col], c1[col+1], c1[col+2], c1[col+3] = s10, s11, s12, s13
			col += portableCols
		}
	}
}
