package blas

import (
	"math/cmplx"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
)

// Trsm replaces the m×n matrix B by the X that solves
//
//	A·X = alpha·B   on the Left
//	X·A = alpha·B   on the Right
//
// where A is a triangle. It substitutes, and inverts nothing, so it is backward
// stable. A singular A gives infinities or NaN. With alpha = 0, nothing is read.
func Trsm[T Number](h *tensile.Handle, side Side, alpha T, a, b Matrix[T]) error {
	return callTriangular(h, trsm.on(side), alpha, &a.view, &b.view)
}

// Trmm replaces the m×n matrix B by
//
//	alpha·A·B   on the Left
//	alpha·B·A   on the Right
//
// where A is a triangle. With alpha = 0, nothing is read.
func Trmm[T Number](h *tensile.Handle, side Side, alpha T, a, b Matrix[T]) error {
	return callTriangular(h, trmm.on(side), alpha, &a.view, &b.view)
}

// Trsv replaces x by the solution of A·y = x, where A is a triangle.
func Trsv[T Number](h *tensile.Handle, a Matrix[T], x Vector[T]) error {
	return callTriangular[T](h, &trsv, 1, &a.view, &x.view)
}

// Trmv replaces x by A·x, where A is a triangle.
func Trmv[T Number](h *tensile.Handle, a Matrix[T], x Vector[T]) error {
	return callTriangular[T](h, &trmv, 1, &a.view, &x.view)
}

// Trtri sets inverse to that of the triangle A, with zeros in its other triangle.
func Trtri[T Number](h *tensile.Handle, a, inverse Matrix[T]) error {
	return callTriangular[T](h, &trtri, 1, &a.view, &inverse.view)
}

// callTriangular conjugates the whole equation if B is conjugated, so that no kernel need.
func callTriangular[T Number](h *tensile.Handle, r *routine, alpha T, a, b *view) error {
	if b.has(conjugated) {
		a.flags, b.flags, alpha = a.flags^conjugated, b.flags^conjugated, narrow[T](cmplx.Conj(widen(alpha)))
	}
	return call(h, r, alpha, 0, a, b)
}

var (
	triangleAndMatrix = []operand{{"A", "mm", triangle | mayBeUnit}, {"B", "mn", output}}
	triangleAndVector = []operand{{"A", "nn", triangle | mayBeUnit}, {"x", "n", output}}

	trsm  = bothSides(&routine{name: "trsm", operands: triangleAndMatrix, plan: planSolve}, replayTrsm)
	trmm  = bothSides(&routine{name: "trmm", operands: triangleAndMatrix, plan: planMultiply}, replayTrsm)
	trsv  = routine{name: "trsv", operands: triangleAndVector, plan: planSolve, replay: replayTrsv}
	trmv  = routine{name: "trmv", operands: triangleAndVector, plan: planMultiply, replay: replayTrsv}
	trtri = routine{
		name:     "trtri",
		operands: []operand{{"A", "nn", triangle | mayBeUnit}, {"inverse", "nn", output}},
		plan:     planInverse,
		replay:   replayTrtri,
	}
)

func planSolve(p *planner, x []part)    { p.solve(p.alpha, x[0], x[1]) }
func planMultiply(p *planner, x []part) { p.multiply(p.alpha, x[0], x[1]) }

// A system is a triangle and the rows of B beside it.
type system struct{ a, b part }

// cut returns the half of a system that depends on no other, the half that does,
// and the rectangle of A that ties them.
func (s system) cut() (free, bound system, tie part) {
	n := half(s.a.rows, problem.MaxTriangle)
	free.a, tie, bound.a = s.a.cutTriangle(n)
	if free.b, bound.b = s.b.cutRows(n); s.a.upper {
		return bound, free, tie
	}
	return free, bound, tie
}

// solve plans b = alpha·a⁻¹·b.
func (p *planner) solve(alpha factor, a, b part) {
	if a.rows <= problem.MaxTriangle || alpha.kind == isZero {
		p.triangular(alpha, a, b, true)
		return
	}
	free, bound, tie := system{a, b}.cut()
	p.solve(alpha, free.a, free.b)
	p.product(minusOne, tie, free.b, alpha, bound.b)
	p.solve(one, bound.a, bound.b)
}

// multiply plans b = alpha·a·b.
func (p *planner) multiply(alpha factor, a, b part) {
	if a.rows <= problem.MaxTriangle || alpha.kind == isZero {
		p.triangular(alpha, a, b, false)
		return
	}
	free, bound, tie := system{a, b}.cut()
	p.multiply(alpha, bound.a, bound.b)
	p.product(alpha, tie, free.b, one, bound.b)
	p.multiply(alpha, free.a, free.b)
}

// triangular plans a solve or a product that one kernel can do.
func (p *planner) triangular(alpha factor, a, b part, solve bool) {
	if alpha.kind == isZero {
		p.scale(zero, b, b)
		return
	}
	scaled := alpha.kind != isOne
	if scaled {
		p.scalar(alpha)
	}
	p.add(problem.Triangular{
		B: b.layout(), A: a.layout(), Solve: solve, Upper: a.upper, UnitDiagonal: a.unit, ConjA: a.conj, Scaled: scaled,
	}, b, a)
}

func planInverse(p *planner, x []part) {
	a, inverse := x[0], x[1]
	p.scale(zero, inverse, inverse)
	p.set(inverse.diagonal(), expr.Int(p.scalars, 1))
	p.invert(a, inverse)
}

// invert solves a·x = I, where x holds I, and spares the blocks that stay zero.
func (p *planner) invert(a, x part) {
	x.lower, x.upper = a.lower, a.upper
	if a.rows <= problem.MaxTriangle {
		p.solve(one, a, x.whole())
		return
	}
	n := half(a.rows, problem.MaxTriangle)
	freeA, tie, boundA := a.cutTriangle(n)
	freeX, corner, boundX := x.cutTriangle(n)
	if a.upper {
		freeA, boundA, freeX, boundX = boundA, freeA, boundX, freeX
	}
	p.invert(freeA, freeX)
	p.product(minusOne, tie, freeX.whole(), zero, corner)
	p.solve(one, boundA, corner)
	p.invert(boundA, boundX)
}
