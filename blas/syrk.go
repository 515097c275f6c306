package blas

import "github.com/shale-go/shale/tensile"

// Syrk computes
//
//	C = alpha·A·Aᵀ + beta·C
//
// where A is n×k, and C is one triangle of a symmetric n×n matrix.
func Syrk[T Number](h *tensile.Handle, alpha T, a Matrix[T], beta T, c Matrix[T]) error {
	return call(h, &syrk, alpha, beta, &a.view, &c.view)
}

// Herk computes C = alpha·A·Aᴴ + beta·C, as [Syrk] does. Unless C is left as
// it is, the imaginary parts of its diagonal become 0.
func Herk[T Number](h *tensile.Handle, alpha float64, a Matrix[T], beta float64, c Matrix[T]) error {
	return call(h, &herk, fromReal[T](alpha), fromReal[T](beta), &a.view, &c.view)
}

// Syr2k computes
//
//	C = alpha·A·Bᵀ + alpha·B·Aᵀ + beta·C
//
// where A and B are n×k, and C is one triangle of a symmetric n×n matrix.
func Syr2k[T Number](h *tensile.Handle, alpha T, a, b Matrix[T], beta T, c Matrix[T]) error {
	return call(h, &syr2k, alpha, beta, &a.view, &b.view, &c.view)
}

// Her2k computes C = alpha·A·Bᴴ + conj(alpha)·B·Aᴴ + beta·C, as [Syr2k] does.
// Unless C is left as it is, the imaginary parts of its diagonal become 0.
func Her2k[T Number](h *tensile.Handle, alpha T, a, b Matrix[T], beta float64, c Matrix[T]) error {
	return call(h, &her2k, alpha, fromReal[T](beta), &a.view, &b.view, &c.view)
}

var (
	syrkOperands  = []operand{{"A", "nk", input}, {"C", "nn", output | triangle}}
	syr2kOperands = []operand{{"A", "nk", input}, {"B", "nk", input}, {"C", "nn", output | triangle}}

	syrk  = routine{name: "syrk", operands: syrkOperands, plan: symmetric.planRankK, replay: symmetric.replayRankK}
	herk  = routine{name: "herk", operands: syrkOperands, plan: hermitian.planRankK, replay: hermitian.replayRankK}
	syr2k = routine{name: "syr2k", operands: syr2kOperands, plan: symmetric.planRankK, replay: symmetric.replayRankK}
	her2k = routine{name: "her2k", operands: syr2kOperands, plan: hermitian.planRankK, replay: hermitian.replayRankK}
)

// second returns the scalar of a rank-2 update's second term.
func (s symmetry) second(alpha factor) factor {
	if s == hermitian {
		return alpha.conjugate()
	}
	return alpha
}

// planRankK plans an update from A, or from A and B.
func (s symmetry) planRankK(p *planner, x []part) {
	a, b, c := x[0], x[len(x)-2], x[len(x)-1]
	p.product(p.alpha, a, s.mirror(b), p.beta, c)
	if a != b {
		p.product(s.second(p.alpha), b, s.mirror(a), one, c)
	}
	if len(p.steps) > 0 {
		s.settleDiagonal(p, c)
	}
}
