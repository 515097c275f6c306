package blas

import (
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
)

// Rot applies a plane rotation to each pair of elements:
//
//	x, y = c·x + s·y, c·y − conj(s)·x
func Rot[T Number](h *tensile.Handle, x, y Vector[T], c float64, s T) error {
	return call(h, &rot, fromReal[T](c), s, &x.view, &y.view)
}

var rot = routine{
	name:        "rot",
	elementwise: true,
	operands:    []operand{{"x", "n", output}, {"y", "n", output}},
	plan: func(p *planner, v []part) {
		x, y, c, s := p.read(v[0]), p.read(v[1]), p.alpha, p.beta
		p.assign(
			assignment{v[0], expr.Add(p.times(c, x), p.times(s, y))},
			assignment{v[1], expr.Sub(p.times(c, y), p.times(s.conjugate(), x))})
	},
	replay: replayVector,
}

// Rotg finds, for each i, the c[i] and s[i] for which [Rot] takes (a[i], b[i]) to
// (r, 0), and stores r in a[i]. For a real type, r has the sign of the larger of the
// two, and b[i] receives the reference's z, from which c and s can be recovered. For a
// complex type, r has the phase of a[i], and b is left as it is.
func Rotg[T Number, R Real](h *tensile.Handle, a, b Vector[T], c Vector[R], s Vector[T]) error {
	return callMixed[T](h, &rotg, typeOf[R](2), 0, 0, &a.view, &b.view, &c.view, &s.view)
}

var rotg = routine{
	name:     "rotg",
	operands: []operand{{"a", "n", output}, {"b", "n", output}, {"c", "n", output}, {"s", "n", output}},
	plan: func(p *planner, v []part) {
		rotation := realRotation
		if p.scalars.IsComplex() {
			rotation = complexRotation
		}
		r, z, c, s := rotation(p.read(v[0]), p.read(v[1]))
		p.assign(assignment{v[0], r}, assignment{v[1], z}, assignment{v[2], c}, assignment{v[3], s})
	},
	replay: func(*line) {},
}

func isZeroValue(x expr.Expr) expr.Expr { return expr.Equal(x, expr.Int(x.Type(), 0)) }

// either returns the constant x where condition holds, and y elsewhere.
func either(condition expr.Expr, x float64, y expr.Expr) expr.Expr {
	return expr.Select(condition, expr.Float(y.Type(), x), y)
}

// hypot returns the norm of xs, which are scaled by the largest so that no square overflows.
func hypot(xs ...expr.Expr) expr.Expr {
	scale := largestPart(xs[0])
	for _, x := range xs[1:] {
		scale = expr.Max(scale, largestPart(x))
	}
	scale = either(isZeroValue(scale), 1, scale)
	sum := expr.Int(scale.Type(), 0)
	for _, x := range xs {
		sum = expr.Add(sum, squaredNorm(eachPart(expr.Div, x, scale)))
	}
	return expr.Mul(scale, expr.Sqrt(sum))
}

func realRotation(a, b expr.Expr) (r, z, c, s expr.Expr) {
	t := a.Type()
	aLeads, idle := expr.Less(expr.Abs(b), expr.Abs(a)), isZeroValue(b)
	negative := expr.Less(expr.Select(aLeads, a, b), expr.Int(t, 0))
	r = expr.Select(negative, expr.Neg(hypot(a, b)), hypot(a, b))
	c, s = either(idle, 1, expr.Div(a, r)), either(idle, 0, expr.Div(b, r))
	z = expr.Select(expr.Or(aLeads, idle), s, either(isZeroValue(c), 1, expr.Div(expr.Int(t, 1), c)))
	return expr.Select(idle, a, r), z, c, s
}

func complexRotation(a, b expr.Expr) (r, z, c, s expr.Expr) {
	size, norm, idle := hypot(a), hypot(a, b), isZeroValue(b)
	phase := either(isZeroValue(a), 1, eachPart(expr.Div, a, size))
	c, s = either(idle, 1, expr.Div(size, norm)), either(idle, 0, expr.Mul(phase, eachPart(expr.Div, expr.Conj(b), norm)))
	return expr.Select(idle, a, eachPart(expr.Mul, phase, norm)), b, c, s
}
