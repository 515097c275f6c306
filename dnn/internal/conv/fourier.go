package conv

import (
	"math"

	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// rootsOfUnity returns exp(−2πi·k/n) for each k below n.
func (r *Recipe) rootsOfUnity(t tensor.DType, n int) ref {
	roots := r.temporary(t, n)
	k := ref{home: home{kind: nowhere}, source: problem.Position, dtype: tensor.Int32, axes: []axis{{n, 1}}}
	angle := expr.Mul(expr.Cast(expr.Arg(0, k.dtype), tensor.Float64), expr.Float(tensor.Float64, -2*math.Pi))
	angle = expr.Div(angle, expr.Cast(expr.Arg(1, k.dtype), tensor.Float64))
	r.store(output{ref: roots}, expr.Complex(expr.Cos(angle), expr.Sin(angle)), k, number(n))
	return roots
}

// fourier returns the transform of x, which is dense, along its first two axes. It spoils x.
//
// It is Stockham's FFT: each pass is a Map from one buffer to the other, and leaves
// the results in order. The other axes come last, so its rows are long.
func (r *Recipe) fourier(x, roots ref) ref {
	other := r.temporary(x.dtype, x.shape()...)
	for _, axis := range [2]struct{ outer, size int }{{1, x.dim(0)}, {x.dim(0), x.dim(1)}} {
		for n := axis.size; n > 1; {
			radix := min(n, 4)
			lines := func(v ref) ref { return v.join(0, -1).split(0, axis.outer) }
			r.butterflies(lines(other).split(1, n/radix).split(2, radix), lines(x).split(1, radix).split(2, n/radix), roots)
			x, other, n = other, x, n/radix
		}
	}
	return x
}

// butterflies is one pass, from [outer, radix, m, inner] to [outer, m, radix, inner].
func (r *Recipe) butterflies(to, from, roots ref) {
	radix, m := from.dim(1), from.dim(2)
	var outputs, inputs []ref
	var values []expr.Expr
	for j := range radix {
		outputs, inputs, values = append(outputs, to.at(2, j)), append(inputs, from.at(1, j)), append(values, expr.Arg(j, from.dtype))
	}
	if radix == 2 {
		values = []expr.Expr{expr.Add(values[0], values[1]), expr.Sub(values[0], values[1])}
	} else {
		evenSum, evenRest := expr.Add(values[0], values[2]), expr.Sub(values[0], values[2])
		oddSum, oddRest := expr.Add(values[1], values[3]), expr.Sub(values[1], values[3])
		oddRest = expr.Complex(expr.Imag(oddRest), expr.Neg(expr.Real(oddRest))) // times −i
		values = []expr.Expr{expr.Add(evenSum, oddSum), expr.Add(evenRest, oddRest), expr.Sub(evenSum, oddSum), expr.Sub(evenRest, oddRest)}
	}
	for j := 1; j < radix; j++ {
		values[j] = expr.Mul(values[j], expr.Arg(len(inputs), from.dtype))
		inputs = append(inputs, roots.slice(0, 0, m, j*roots.dim(0)/(radix*m)).repeat(1, 1))
	}
	r.assign(outputs, values, inputs...)
}
