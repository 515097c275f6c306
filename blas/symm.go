package blas

import (
	"math"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
)

// Symm computes
//
//	C = alpha·A·B + beta·C   on the Left
//	C = alpha·B·A + beta·C   on the Right
//
// where B and C are m×n, and A is one triangle of a symmetric matrix.
func Symm[T Number](h *tensile.Handle, side Side, alpha T, a, b Matrix[T], beta T, c Matrix[T]) error {
	return call(h, symm.on(side), alpha, beta, &a.view, &b.view, &c.view)
}

// Hemm is [Symm] for a Hermitian A. The imaginary parts of its diagonal count as 0.
func Hemm[T Number](h *tensile.Handle, side Side, alpha T, a, b Matrix[T], beta T, c Matrix[T]) error {
	return call(h, hemm.on(side), alpha, beta, &a.view, &b.view, &c.view)
}

// Symv computes y = alpha·A·x + beta·y, where A is one triangle of a symmetric matrix.
func Symv[T Number](h *tensile.Handle, alpha T, a Matrix[T], x Vector[T], beta T, y Vector[T]) error {
	return call(h, &symv, alpha, beta, &a.view, &x.view, &y.view)
}

// Hemv is [Symv] for a Hermitian A. The imaginary parts of its diagonal count as 0.
func Hemv[T Number](h *tensile.Handle, alpha T, a Matrix[T], x Vector[T], beta T, y Vector[T]) error {
	return call(h, &hemv, alpha, beta, &a.view, &x.view, &y.view)
}

var (
	symmOperands = []operand{{"A", "mm", triangle}, {"B", "mn", input}, {"C", "mn", output}}
	symvOperands = []operand{{"A", "nn", triangle}, {"x", "n", input}, {"y", "n", output}}

	symm = bothSides(&routine{name: "symm", operands: symmOperands, plan: symmetric.planProduct}, replaySymm)
	hemm = bothSides(&routine{name: "hemm", operands: symmOperands, plan: hermitian.planProduct}, replaySymm)
	symv = routine{name: "symv", operands: symvOperands, plan: symmetric.planProduct, replay: replaySymv}
	hemv = routine{name: "hemv", operands: symvOperands, plan: hermitian.planProduct, replay: replaySymv}
)

// A symmetry is how one triangle of a matrix follows from the other.
type symmetry bool

const symmetric, hermitian symmetry = false, true

func (s symmetry) mirror(x part) part {
	if s == hermitian {
		return x.h()
	}
	return x.t()
}

// settleDiagonal clears the imaginary parts on the diagonal of a Hermitian x.
func (s symmetry) settleDiagonal(p *planner, x part) {
	if d := x.diagonal(); s == hermitian && x.dtype.IsComplex() {
		d.conj = false
		p.set(d, expr.Cast(expr.Real(p.read(d)), d.dtype))
	}
}

// planProduct cuts A down to squares on its diagonal, which are filled out in the
// workspace, and rectangles, each of which serves twice.
func (s symmetry) planProduct(p *planner, x []part) {
	a, b, c := x[0], x[1], x[2]
	if p.alpha.kind == isZero {
		p.scale(p.beta, c, c)
		return
	}
	if b.cols == 1 {
		b = p.gathered(b, a.rows)
	}
	// A square should occupy the whole device, and may grow with the work that pays for filling it.
	const least, most = 64, 1024
	side := min(max(least*int(math.Sqrt(float64(p.runsOn.Target().Units))), b.cols/least*least*4), most)
	room := p.temporary(a.block(0, 0, min(side, a.rows), min(side, a.rows)))

	var cut func(a, b, c part)
	cut = func(a, b, c part) {
		if a.rows <= side {
			square := room.block(0, 0, a.rows, a.rows)
			s.fill(p, square, a)
			p.product(p.alpha, square, b, p.beta, c)
			return
		}
		n := half(a.rows, side)
		a1, below, a2 := a.cutTriangle(n)
		if a.upper {
			below = s.mirror(below)
		}
		b1, b2 := b.cutRows(n)
		c1, c2 := c.cutRows(n)
		cut(a1, b1, c1)
		cut(a2, b2, c2)
		p.product(p.alpha, below, b1, one, c2)
		p.product(p.alpha, s.mirror(below), b2, one, c1)
	}
	cut(a, b, c)
}

// fill sets square to the matrix of which a is a triangle. Transposing is fastest on whole
// squares, so it first mirrors both triangles, and then overwrites the one that was wrong.
func (s symmetry) fill(p *planner, square, a part) {
	p.set(square, p.read(s.mirror(a.whole())))
	square.lower, square.upper = a.lower, a.upper
	p.set(square, p.read(a))
	s.settleDiagonal(p, square)
}
