package tensile_test

import (
	"math"

	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A number is the true value of something, and how far rounding may take a
// kernel from it. Arithmetic on small whole numbers leaves no slack at all.
type number struct {
	x     complex128
	slack float64
}

func magnitude(x complex128) float64 { return math.Abs(real(x)) + math.Abs(imag(x)) }

func (n number) isWhole() bool {
	return n.slack == 0 && real(n.x) == math.Trunc(real(n.x)) && imag(n.x) == math.Trunc(imag(n.x))
}

// epsilon is the relative spacing of t's values, and 0 for integers.
func epsilon(t tensor.DType) float64 {
	switch t {
	case f16:
		return 0x1p-10
	case bf16:
		return 0x1p-7
	case f32, c64:
		return 0x1p-23
	case f64, c128:
		return 0x1p-52
	}
	return 0
}

// rounding bounds the error of one operation in type t whose terms add up to size.
func rounding(t tensor.DType, size float64, whole bool) float64 {
	if whole && size*epsilon(t) <= 1 {
		return 0
	}
	return size * epsilon(t)
}

// summing is like rounding, for n terms added in any order. Errors of either
// sign are equally likely, so they grow as the root of n.
func summing(t tensor.DType, n int, size float64, whole bool) float64 {
	return (2 + math.Sqrt(float64(n))) * rounding(t, size, whole)
}

func plus(t tensor.DType, a, b number) number {
	own := rounding(t, magnitude(a.x)+magnitude(b.x), a.isWhole() && b.isWhole())
	return number{a.x + b.x, a.slack + b.slack + own}
}

func times(t tensor.DType, a, b number) number {
	x := a.x * b.x
	if !t.IsComplex() {
		x = complex(real(a.x)*real(b.x), 0) // an infinity must not make the imaginary part NaN
	}
	p, q := magnitude(a.x), magnitude(b.x)
	return number{x, a.slack*q + b.slack*p + a.slack*b.slack + rounding(t, p*q, a.isWhole() && b.isWhole())}
}

func over(t tensor.DType, a, b number) number {
	q := real(a.x) / real(b.x)
	if t.IsInteger() && b.x == 0 {
		return number{}
	} else if t.IsInteger() {
		return number{x: complex(math.Trunc(q), 0)}
	}
	inherited := (a.slack + math.Abs(q)*b.slack) / (magnitude(b.x) - b.slack)
	return number{complex(q, 0), inherited + 2*epsilon(t)*math.Abs(q)}
}

func greater(_ tensor.DType, a, b number) number {
	return number{complex(max(real(a.x), real(b.x)), 0), max(a.slack, b.slack)}
}

func lesser(_ tensor.DType, a, b number) number {
	return number{complex(min(real(a.x), real(b.x)), 0), max(a.slack, b.slack)}
}

// converted is n as a t.
func converted(n number, t tensor.DType) number {
	switch {
	case n.slack == 0:
		return number{x: nearest(t, n.x)}
	case t == f16:
		return number{n.x, n.slack + epsilon(t)*(magnitude(n.x)+n.slack)/2 + 0x1p-25}
	case t.IsInteger():
		return number{n.x, n.slack + 1}
	}
	return number{n.x, n.slack + epsilon(t)*(magnitude(n.x)+n.slack)/2}
}

// combined folds terms, which have type t.
func combined(op problem.Combiner, t tensor.DType, terms []number) number {
	low, high := limits(t)
	total, step := number{x: 1}, times
	switch op {
	case problem.Sum:
		return summed(t, terms)
	case problem.Min:
		total, step = number{x: complex(high, 0)}, lesser
	case problem.Max:
		total, step = number{x: complex(low, 0)}, greater
	}
	for _, term := range terms {
		total = step(t, total, term)
	}
	return total
}

func summed(t tensor.DType, terms []number) number {
	total, size, whole := number{}, 0.0, true
	for _, term := range terms {
		total.x += term.x
		total.slack += term.slack
		size += magnitude(term.x)
		whole = whole && term.isWhole()
	}
	total.slack += summing(t, len(terms), size, whole)
	return total
}

// A formula is an expression together with the oracle's own account of it.
type formula struct {
	expr expr.Expr
	eval func(args, results []number) number
}

func arg(i int, t tensor.DType) formula {
	return formula{expr.Arg(i, t), func(args, _ []number) number { return args[i] }}
}

func result(i int, t tensor.DType) formula {
	return formula{expr.Result(i, t), func(_, results []number) number { return results[i] }}
}

func constant(t tensor.DType, x float64) formula {
	n := number{x: nearest(t.Compute(), complex(x, 0))}
	return formula{expr.Float(t, x), func(_, _ []number) number { return n }}
}

func unary(e expr.Expr, x formula, f func(number) number) formula {
	return formula{e, func(args, results []number) number { return f(x.eval(args, results)) }}
}

func binary(build func(x, y expr.Expr) expr.Expr, f func(t tensor.DType, a, b number) number) func(x, y formula) formula {
	return func(x, y formula) formula {
		t := x.expr.Type()
		return formula{build(x.expr, y.expr), func(args, results []number) number {
			return f(t, x.eval(args, results), y.eval(args, results))
		}}
	}
}

// smooth is a function that is good to 4 units in the last place of its result, or of its argument times slope.
func smooth(build func(expr.Expr) expr.Expr, f func(float64) float64, slope float64) func(formula) formula {
	return func(x formula) formula {
		eps := epsilon(x.expr.Type())
		return unary(build(x.expr), x, func(n number) number {
			at := real(n.x)
			y := f(at)
			if math.IsInf(at, 0) {
				return number{x: complex(y, 0)}
			}
			inherited := max(math.Abs(f(at+n.slack)-y), math.Abs(f(at-n.slack)-y))
			own := 4 * eps * math.Abs(y)
			if slope != 0 {
				own += 4 * eps * slope * math.Abs(at)
			}
			return number{complex(y, 0), inherited + own}
		})
	}
}

func truth(b bool) number {
	if b {
		return number{x: 1}
	}
	return number{}
}

var (
	add     = binary(expr.Add, plus)
	sub     = binary(expr.Sub, func(t tensor.DType, a, b number) number { return plus(t, a, number{-b.x, b.slack}) })
	mul     = binary(expr.Mul, times)
	div     = binary(expr.Div, over)
	larger  = binary(expr.Max, greater)
	smaller = binary(expr.Min, lesser)
	less    = binary(expr.Less, func(_ tensor.DType, a, b number) number { return truth(real(a.x) < real(b.x)) })
	equal   = binary(expr.Equal, func(_ tensor.DType, a, b number) number { return truth(a.x == b.x) })
	exp     = smooth(expr.Exp, math.Exp, 0)
	sqrt    = smooth(expr.Sqrt, math.Sqrt, 0)
	tanh    = smooth(expr.Tanh, math.Tanh, 0)
	sin     = smooth(expr.Sin, math.Sin, 0)
	gelu    = smooth(expr.GELU, func(x float64) float64 { return x * math.Erfc(-x/math.Sqrt2) / 2 }, 0.5)
)

func relu(x formula) formula {
	return unary(expr.ReLU(x.expr), x, func(n number) number { return greater(0, n, number{}) })
}

func cast(x formula, t tensor.DType) formula {
	return unary(expr.Cast(x.expr, t), x, func(n number) number { return converted(n, t) })
}

// choose needs a condition that rounding cannot change.
func choose(c, x, y formula) formula {
	return formula{expr.Select(c.expr, x.expr, y.expr), func(args, results []number) number {
		if c.eval(args, results).x != 0 {
			return x.eval(args, results)
		}
		return y.eval(args, results)
	}}
}
