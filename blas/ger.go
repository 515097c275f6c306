package blas

import (
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
)

// Ger computes A = alpha·x·yᵀ + A, where A is m×n. With y.Conj() it is gerc.
func Ger[T Number](h *tensile.Handle, alpha T, x, y Vector[T], a Matrix[T]) error {
	return call(h, &ger, alpha, 0, &x.view, &y.view, &a.view)
}

// Syr computes A = alpha·x·xᵀ + A, where A is one triangle of a symmetric matrix.
func Syr[T Number](h *tensile.Handle, alpha T, x Vector[T], a Matrix[T]) error {
	return call(h, &syr, alpha, 0, &x.view, &a.view)
}

// Her computes A = alpha·x·xᴴ + A, where A is one triangle of a Hermitian matrix.
// Unless alpha is 0, the imaginary parts of its diagonal become 0.
func Her[T Number](h *tensile.Handle, alpha float64, x Vector[T], a Matrix[T]) error {
	return call(h, &her, fromReal[T](alpha), 0, &x.view, &a.view)
}

// Syr2 computes A = alpha·x·yᵀ + alpha·y·xᵀ + A, as [Syr] does.
func Syr2[T Number](h *tensile.Handle, alpha T, x, y Vector[T], a Matrix[T]) error {
	return call(h, &syr2, alpha, 0, &x.view, &y.view, &a.view)
}

// Her2 computes A = alpha·x·yᴴ + conj(alpha)·y·xᴴ + A, as [Her] does.
func Her2[T Number](h *tensile.Handle, alpha T, x, y Vector[T], a Matrix[T]) error {
	return call(h, &her2, alpha, 0, &x.view, &y.view, &a.view)
}

var (
	syrOperands  = []operand{{"x", "n", input}, {"A", "nn", output | triangle}}
	syr2Operands = []operand{{"x", "n", input}, {"y", "n", input}, {"A", "nn", output | triangle}}

	ger  = routine{name: "ger", operands: []operand{{"x", "m", input}, {"y", "n", input}, {"A", "mn", output}}, plan: planGer, replay: replayGer}
	syr  = routine{name: "syr", operands: syrOperands, plan: symmetric.planUpdate, replay: replaySyr}
	her  = routine{name: "her", operands: syrOperands, plan: hermitian.planUpdate, replay: replaySyr}
	syr2 = routine{name: "syr2", operands: syr2Operands, plan: symmetric.planUpdate, replay: replaySyr}
	her2 = routine{name: "her2", operands: syr2Operands, plan: hermitian.planUpdate, replay: replaySyr}
)

func planGer(p *planner, v []part) {
	x, y, a := v[0], v[1], v[2]
	if p.alpha.kind == isZero {
		return
	}
	if a.colStride != 1 {
		x, y, a = y, x, a.t()
	}
	y = p.gathered(y, a.rows)
	p.set(a, expr.Add(p.read(a), p.outer(p.alpha, x, y.t(), a)))
}

// outer returns alpha·column·row. It scales the one that is constant along a line of a.
func (p *planner) outer(alpha factor, column, row, a part) expr.Expr {
	if a.colStride != 1 {
		column, row = row, column
	}
	return expr.Mul(p.times(alpha, p.read(column)), p.read(row))
}

// planUpdate plans an update from x, or from x and y.
func (s symmetry) planUpdate(p *planner, v []part) {
	a := v[len(v)-1]
	if p.alpha.kind == isZero {
		return
	}
	for i := range len(v) - 1 {
		v[i] = p.gathered(v[i], a.rows)
	}
	x, y := v[0], v[len(v)-2]
	sum := expr.Add(p.read(a), p.outer(p.alpha, x, s.mirror(y), a))
	if x != y {
		sum = expr.Add(sum, p.outer(s.second(p.alpha), y, s.mirror(x), a))
	}
	p.set(a, sum)
	s.settleDiagonal(p, a)
}
