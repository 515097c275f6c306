package blas

import (
	"math"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// The forms of a modified rotation, which its first parameter names.
const (
	identityForm    = -2
	fullForm        = -1
	offDiagonalForm = 0
	diagonalForm    = 1
)

// Rotm applies a modified plane rotation to each pair of elements:
//
//	x, y = h11·x + h12·y, h21·x + h22·y
//
// Param is [flag, h11, h21, h12, h22]. With flag −1 all four count; with 0, h11 and
// h22 are 1; with 1, h21 is −1 and h12 is 1; with −2 nothing changes.
func Rotm[T Real](h *tensile.Handle, x, y, param Vector[T]) error {
	return call[T](h, &rotm, 0, 0, &x.view, &y.view, &param.view)
}

var rotm = routine{
	name:     "rotm",
	operands: []operand{{"x", "n", output}, {"y", "n", output}, {"param", "5", input}},
	plan: func(p *planner, v []part) {
		x, y := p.read(v[0]), p.read(v[1])
		param := func(i int) expr.Expr { return p.read(v[2].element(i)) }
		is := func(form float64) expr.Expr { return expr.Equal(param(0), expr.Float(p.scalars, form)) }
		h11, h22 := either(is(offDiagonalForm), 1, param(1)), either(is(offDiagonalForm), 1, param(4))
		h21, h12 := either(is(diagonalForm), -1, param(2)), either(is(diagonalForm), 1, param(3))
		p.assign(
			assignment{v[0], expr.Select(is(identityForm), x, expr.Add(expr.Mul(h11, x), expr.Mul(h12, y)))},
			assignment{v[1], expr.Select(is(identityForm), y, expr.Add(expr.Mul(h21, x), expr.Mul(h22, y)))})
	},
	replay: replayVector,
}

// Rotmg finds the param for which [Rotm] takes (x1, y1) to (x1′, 0), where the
// points stand for (√d1·x1, √d2·y1). It updates d1, d2 and x1, each of which has one
// element. What the flag implies is stored as 0. If there is no such rotation, as
// with a negative d1, the flag is −1 and all else is 0.
func Rotmg[T Real](h *tensile.Handle, d1, d2, x1, y1, param Vector[T]) error {
	return call[T](h, &rotmg, 0, 0, &d1.view, &d2.view, &x1.view, &y1.view, &param.view)
}

var rotmg = routine{
	name:     "rotmg",
	operands: []operand{{"d1", "1", output}, {"d2", "1", output}, {"x1", "1", output}, {"y1", "1", input}, {"param", "5", output}},
	plan: func(p *planner, v []part) {
		targets := []part{v[0], v[1], v[2]}
		for i := range v[4].rows {
			targets = append(targets, v[4].element(i))
		}
		var assignments []assignment
		for i, value := range modifiedRotation(p.read(v[0]), p.read(v[1]), p.read(v[2]), p.read(v[3])) {
			assignments = append(assignments, assignment{targets[i], value})
		}
		p.assign(assignments...)
	},
	replay: func(*line) {},
}

// A modified holds d1, d2, x1, and the five parameters.
type modified [8]expr.Expr

func choose(condition expr.Expr, x, y modified) modified {
	for i := range x {
		x[i] = expr.Select(condition, x[i], y[i])
	}
	return x
}

// modifiedRotation works out every case of Gentleman's rotation, and selects among them.
func modifiedRotation(d1, d2, x1, y1 expr.Expr) modified {
	mul, div := expr.Mul, expr.Div
	number := func(x float64) expr.Expr { return expr.Float(d1.Type(), x) }
	o, l := number(0), number(1)
	p1, p2 := mul(d1, x1), mul(d2, y1)
	q1, q2 := mul(p1, x1), mul(p2, y1)

	h21, h12 := expr.Neg(div(y1, x1)), div(p2, p1)
	u := expr.Sub(l, mul(h12, h21))
	kept := modified{div(d1, u), div(d2, u), mul(x1, u), number(offDiagonalForm), l, h21, h12, l}
	h11, h22 := div(p1, p2), either(isZeroValue(d1), 0, div(x1, y1))
	v := expr.Add(l, mul(h11, h22))
	swapped := modified{div(d2, v), div(d1, v), mul(y1, v), number(diagonalForm), h11, number(-1), l, h22}

	firstLeads := expr.Less(expr.Abs(q2), expr.Abs(q1))
	failed := modified{o, o, o, number(fullForm), o, o, o, o}
	m := choose(expr.Select(firstLeads, expr.LessEqual(u, o), expr.Less(q2, o)), failed, choose(firstLeads, kept, swapped).rescaled())
	m = choose(expr.Or(isZeroValue(d2), isZeroValue(y1)), modified{d1, d2, x1, number(identityForm), o, o, o, o}, m)
	return choose(expr.Less(d1, o), failed, m)
}

// rescaled brings d1 and d2 into range, and clears what the flag then still implies.
func (m modified) rescaled() modified {
	d1, g1 := intoRange(m[0])
	d2, g2 := intoRange(m[1])
	l := expr.Int(d1.Type(), 1)
	flag := expr.Select(expr.And(expr.Equal(g1, l), expr.Equal(g2, l)), m[3], expr.Float(d1.Type(), fullForm))
	offDiagonal, diagonal := isZeroValue(flag), expr.Equal(flag, l)
	return modified{
		d1, d2, expr.Mul(m[2], g1), flag,
		either(offDiagonal, 0, expr.Mul(m[4], g1)), either(diagonal, 0, expr.Mul(m[5], g2)),
		either(diagonal, 0, expr.Mul(m[6], g1)), either(offDiagonal, 0, expr.Mul(m[7], g2)),
	}
}

// intoRange returns d/g² and g, for the power g of 4096 that brings |d| into (2⁻²⁴, 2²⁴] in the
// fewest steps. The reference takes those steps in a loop; this finds their number bit by bit.
func intoRange(d expr.Expr) (scaled, g expr.Expr) {
	t, steps := d.Type(), 4
	if t == tensor.Float64 {
		steps = 32
	}
	power := func(n int) expr.Expr { return expr.Float(t, math.Ldexp(1, 12*n)) }
	for g = power(0); steps > 0; steps /= 2 {
		large := expr.Less(power(2*steps), expr.Abs(d))
		small := expr.And(expr.LessEqual(expr.Abs(d), power(-2*steps)), expr.Not(isZeroValue(d)))
		step := expr.Select(large, power(steps), expr.Select(small, power(-steps), power(0)))
		d, g = expr.Div(expr.Div(d, step), step), expr.Mul(g, step)
	}
	return d, g
}
