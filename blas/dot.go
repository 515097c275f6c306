package blas

import (
	"math"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// Dot returns the sum of x[i]·y[i]. With x.Conj() it is dotc. It waits for the result.
func Dot[T Number](h *tensile.Handle, x, y Vector[T]) (T, error) {
	return reduce[T, T](h, &dot, &x.view, &y.view)
}

// DotTo is like [Dot], but takes batches, and does not wait. The result, in
// the device's memory, has an element for each vector of the batch.
func DotTo[T Number](h *tensile.Handle, x, y, result Vector[T]) error {
	return reduceTo[T, T](h, &dot, &x.view, &y.view, &result.view)
}

var dot = routine{
	name:     "dot",
	operands: []operand{{"x", "n", input}, {"y", "n", input}, {"result", "1", output}},
	plan: func(p *planner, v []part) {
		product := expr.Mul(p.read(v[0]), p.read(v[1]))
		p.reduce(v[0], v[2], expr.Result(0, p.scalars), problem.Pass{Op: problem.Sum, Value: product})
	},
	replay: replayDot,
}

// Asum returns the sum of |re| + |im| over x. It waits for the result.
func Asum[T Number](h *tensile.Handle, x Vector[T]) (float64, error) {
	return measure[T](h, &asum, &x.view)
}

// AsumTo is to [Asum] as [DotTo] is to Dot.
func AsumTo[T Number, R Real](h *tensile.Handle, x Vector[T], result Vector[R]) error {
	return reduceTo[T, R](h, &asum, &x.view, &result.view)
}

// Nrm2 returns the Euclidean norm of x, which overflows or underflows only if the
// norm itself is out of range. It waits for the result.
func Nrm2[T Number](h *tensile.Handle, x Vector[T]) (float64, error) {
	least := 0x1p-30 // above which the squares that underflow are far below the sum's last place
	if isDouble[T]() {
		least = 0x1p-400
	}
	if norm, err := measure[T](h, &unscaledNorm, &x.view); err != nil || norm >= least && !math.IsInf(norm, 0) {
		return norm, err
	}
	return measure[T](h, &nrm2, &x.view)
}

// Nrm2To is to [Nrm2] as [DotTo] is to Dot. It always reads x twice. Nrm2 reads it
// once, and twice more only if the norm is tiny or not finite.
func Nrm2To[T Number, R Real](h *tensile.Handle, x Vector[T], result Vector[R]) error {
	return reduceTo[T, R](h, &nrm2, &x.view, &result.view)
}

func isDouble[T Number]() bool {
	t := dtypeOf[T]()
	return t == tensor.Float64 || t == tensor.Complex128
}

// measure returns a real result that is computed at the precision of T.
func measure[T Number](h *tensile.Handle, r *routine, x *view) (float64, error) {
	if isDouble[T]() {
		return reduce[T, float64](h, r, x, x)
	}
	value, err := reduce[T, float32](h, r, x, x)
	return float64(value), err
}

var vectorAndResult = []operand{{"x", "n", input}, {"result", "1", output}}

var asum = routine{
	name:     "asum",
	operands: vectorAndResult,
	plan: func(p *planner, v []part) {
		size := magnitude(p.read(v[0]))
		p.reduce(v[0], v[1], expr.Result(0, size.Type()), problem.Pass{Op: problem.Sum, Value: size})
	},
	replay: replayVector,
}

// unscaledNorm reads x once, and is right unless the squares leave the type's range.
var unscaledNorm = routine{
	name:     "nrm2",
	operands: vectorAndResult,
	plan: func(p *planner, v []part) {
		square := squaredNorm(p.read(v[0]))
		p.reduce(v[0], v[1], expr.Sqrt(expr.Result(0, square.Type())), problem.Pass{Op: problem.Sum, Value: square})
	},
	replay: replayVector,
}

var nrm2 = routine{name: "nrm2", operands: vectorAndResult, plan: planNorm, replay: replayVector}

// planNorm finds the largest element, and then sums squares, scaled by a power of
// two if they would otherwise leave the type's range.
func planNorm(p *planner, v []part) {
	x := p.read(v[0])
	size := largestPart(x)
	t := size.Type()
	// Beyond 2^±limit, elements are moved by 2^∓shift. Either way 2^36 squares can be
	// added, and whatever underflows is far below the sum's last place.
	limit, shift := 40, 85
	if t == tensor.Float64 {
		limit, shift = 400, 700
	}
	power := func(n int) expr.Expr { return expr.Float(t, math.Ldexp(1, n)) }
	largest := expr.Result(0, t)
	scale := expr.Select(expr.Less(largest, power(-limit)), power(shift), expr.Select(expr.Less(power(limit), largest), power(-shift), power(0)))
	p.reduce(v[0], v[1], expr.Div(expr.Sqrt(expr.Result(1, t)), scale),
		problem.Pass{Op: problem.Max, Value: size},
		problem.Pass{Op: problem.Sum, Value: squaredNorm(eachPart(expr.Mul, x, scale))})
}
