package blas

import (
	"math"
	"math/cmplx"
)

// A number is a result in double precision, with the size that netlib's error ratio
// divides by: what the result would be if every term were added by its magnitude.
type number struct {
	x    complex128
	size float64
}

func abs1(z complex128) float64 { return math.Abs(real(z)) + math.Abs(imag(z)) }

func exactly(z complex128) number { return number{z, abs1(z)} }

// A dense is a matrix in plain loops.
type dense struct {
	rows, cols int
	data       []number
}

func tabulate(rows, cols int, f func(i, j int) number) dense {
	d := dense{rows, cols, make([]number, 0, rows*cols)}
	for i := range rows {
		for j := range cols {
			d.data = append(d.data, f(i, j))
		}
	}
	return d
}

func (d dense) at(i, j int) number { return d.data[i*d.cols+j] }

func (d dense) t() dense {
	return tabulate(d.cols, d.rows, func(i, j int) number { return d.at(j, i) })
}

func (d dense) conj() dense {
	return tabulate(d.rows, d.cols, func(i, j int) number { return number{cmplx.Conj(d.at(i, j).x), d.at(i, j).size} })
}

func (d dense) mirror(s symmetry) dense {
	if s == hermitian {
		return d.t().conj()
	}
	return d.t()
}

// filled completes a matrix of which d is one triangle and zeros.
func (d dense) filled(s symmetry) dense {
	other := d.mirror(s)
	return tabulate(d.rows, d.cols, func(i, j int) number {
		if i != j {
			return exactly(d.at(i, j).x + other.at(i, j).x)
		} else if s == hermitian {
			return exactly(complex(real(d.at(i, i).x), 0))
		}
		return d.at(i, i)
	})
}

func (d dense) scaled(by complex128) dense {
	return tabulate(d.rows, d.cols, func(i, j int) number { return number{by * d.at(i, j).x, abs1(by) * d.at(i, j).size} })
}

func (d dense) plus(e dense) dense {
	return tabulate(d.rows, d.cols, func(i, j int) number { return number{d.at(i, j).x + e.at(i, j).x, d.at(i, j).size + e.at(i, j).size} })
}

func (d dense) times(e dense) dense {
	e = e.t()
	return tabulate(d.rows, e.rows, func(i, j int) (sum number) {
		column := e.data[j*e.cols:][:d.cols]
		for k, a := range d.data[i*d.cols:][:d.cols] {
			sum = number{sum.x + a.x*column[k].x, sum.size + a.size*column[k].size}
		}
		return sum
	})
}

// on returns d·e or e·d.
func (d dense) on(side Side, e dense) dense {
	if side == Right {
		return e.times(d)
	}
	return d.times(e)
}

func single(x float64) dense { return dense{1, 1, []number{exactly(complex(x, 0))}} }

// diagonalOf returns the n×n matrix whose diagonal is f.
func diagonalOf(n int, f func(i int) number) dense {
	return tabulate(n, n, func(i, j int) number {
		if i != j {
			return number{}
		}
		return f(i)
	})
}
