package blas

import (
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
)

// Geam computes
//
//	C = alpha·A + beta·B
//
// which also copies and transposes. A matrix whose scalar is 0 is not read. A and
// B may each be the same view as C.
func Geam[T Number](h *tensile.Handle, alpha T, a Matrix[T], beta T, b, c Matrix[T]) error {
	return call(h, &geam, alpha, beta, &a.view, &b.view, &c.view)
}

var geam = routine{
	name:     "geam",
	operands: []operand{{"A", "mn", mayBeOutput}, {"B", "mn", mayBeOutput}, {"C", "mn", output}},
	plan: func(p *planner, x []part) {
		if a, b, c := x[0], x[1], x[2]; p.alpha.kind == isZero {
			p.scale(p.beta, b, c)
		} else {
			p.set(c, p.plus(p.scaled(p.alpha, a), p.beta, b))
		}
	},
	replay: replayGeam,
}

// Dgmm multiplies the m×n matrix A by a diagonal one:
//
//	C = diag(x)·A   on the Left
//	C = A·diag(x)   on the Right
//
// A may be the same view as C.
func Dgmm[T Number](h *tensile.Handle, side Side, a Matrix[T], x Vector[T], c Matrix[T]) error {
	return call[T](h, dgmm.on(side), 0, 0, &a.view, &x.view, &c.view)
}

var dgmm = sided{
	{
		name:     "dgmm",
		operands: []operand{{"A", "mn", mayBeOutput}, {"x", "m", input}, {"C", "mn", output}},
		plan:     func(p *planner, x []part) { p.set(x[2], expr.Mul(p.read(x[1]), p.read(x[0]))) },
		replay:   replayDgmm(Left),
	}, {
		name:     "dgmm",
		operands: []operand{{"A", "mn", mayBeOutput}, {"x", "n", input}, {"C", "mn", output}},
		plan:     func(p *planner, x []part) { p.set(x[2], expr.Mul(p.read(x[1].t()), p.read(x[0]))) },
		replay:   replayDgmm(Right),
	},
}
