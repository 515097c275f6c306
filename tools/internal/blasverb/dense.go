package blasverb

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/floats"

	shale "github.com/shale-go/shale/blas"
)

// A dense is a row-major matrix in float64, which shares no code with what it verifies. An
// element's size is what it would be if every term had been added by its magnitude.
type dense struct {
	rows, cols   int
	re, im, size []float64
}

func zeros(rows, cols int) dense {
	return dense{rows, cols, make([]float64, rows*cols), make([]float64, rows*cols), make([]float64, rows*cols)}
}

func abs1(z complex128) float64 { return math.Abs(real(z)) + math.Abs(imag(z)) }

func tabulate(rows, cols int, f func(i, j int) complex128) dense {
	d := zeros(rows, cols)
	for e := range d.re {
		z := f(e/cols, e%cols)
		d.re[e], d.im[e], d.size[e] = real(z), imag(z), abs1(z)
	}
	return d
}

// matrixOf lists a matrix's elements by rows.
func matrixOf(cols int, values ...complex128) dense {
	return tabulate(len(values)/cols, cols, func(i, j int) complex128 { return values[i*cols+j] })
}

func diagonal(n int, f func(i int) complex128) dense {
	return tabulate(n, n, func(i, j int) complex128 {
		if i != j {
			return 0
		}
		return f(i)
	})
}

func (d dense) at(i, j int) complex128 { return complex(d.re[i*d.cols+j], d.im[i*d.cols+j]) }

// mirror returns the transpose of an operand, and conjugates it if asked to.
func (d dense) mirror(conjugate bool) dense {
	t := tabulate(d.cols, d.rows, func(i, j int) complex128 { return d.at(j, i) })
	if conjugate {
		floats.Scale(-1, t.im)
	}
	return t
}

// filled completes a symmetric or Hermitian matrix, of which d is one triangle and zeros.
func (d dense) filled(hermitian bool) dense {
	other := d.mirror(hermitian)
	return tabulate(d.rows, d.cols, func(i, j int) complex128 {
		if i == j {
			return (d.at(i, i) + other.at(i, i)) / 2
		}
		return d.at(i, j) + other.at(i, j)
	})
}

// combine returns alpha·x + beta·y.
func combine(alpha complex128, x dense, beta complex128, y dense) dense {
	sum := tabulate(x.rows, x.cols, func(i, j int) complex128 { return alpha*x.at(i, j) + beta*y.at(i, j) })
	floats.AddScaled(floats.ScaleTo(sum.size, abs1(alpha), x.size), abs1(beta), y.size)
	return sum
}

func (d dense) times(e dense) dense {
	p := zeros(d.rows, e.cols)
	add := func(to []float64, sign float64, a, b []float64) {
		if nonzero := func(x float64) bool { return x != 0 }; slices.ContainsFunc(a, nonzero) && slices.ContainsFunc(b, nonzero) {
			gonum.Implementation{}.Dgemm(blas.NoTrans, blas.NoTrans, d.rows, e.cols, d.cols, sign, a, d.cols, b, e.cols, 1, to, e.cols)
		}
	}
	add(p.re, 1, d.re, e.re)
	add(p.re, -1, d.im, e.im)
	add(p.im, 1, d.re, e.im)
	add(p.im, 1, d.im, e.re)
	add(p.size, 1, d.size, e.size)
	return p
}

// on returns d·e or, from the right, e·d.
func (d dense) on(side shale.Side, e dense) dense {
	if side == shale.Right {
		return e.times(d)
	}
	return d.times(e)
}
