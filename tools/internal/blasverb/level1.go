package blasverb

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/floats"

	"github.com/shale-go/shale/blas"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

func vectorFunctions[T blas.Number]() map[string]function {
	return map[string]function{
		"axpy": func(j *job) {
			x, y := j.vector("x", j.n, read), j.vector("y", j.n, updated)
			j.describe("sizen alpha alphai", 1, j.n)
			alpha, xs, ys := scalar[T](j.alpha()), vec[T](x), vec[T](y)
			j.run = func() error { return blas.Axpy(j.h, alpha, xs, ys) }
			j.expect(y, func(e int) dense { return combine(j.alpha(), x.was(e), 1, y.was(e)) })
		},
		"scal": func(j *job) {
			x := j.vector("x", j.n, updated)
			j.describe("sizen alpha alphai", 0.5, j.n)
			alpha, xs := scalar[T](j.alpha()), vec[T](x)
			j.run = func() error { return blas.Scal(j.h, alpha, xs) }
			j.expect(x, func(e int) dense { return combine(j.alpha(), x.was(e), 0, x.was(e)) })
		},
		"copy": func(j *job) {
			x, y := j.vector("x", j.n, read), j.vector("y", j.n, overwritten)
			j.describe("sizen", 0, j.n)
			xs, ys := vec[T](x), vec[T](y)
			j.run = func() error { return blas.Copy(j.h, xs, ys) }
			j.expect(y, x.was)
		},
		"swap": planar(0, matrixOf(2, 0, 1, 1, 0), func(j *job) func(x, y blas.Vector[T]) error {
			return func(x, y blas.Vector[T]) error { return blas.Swap(j.h, x, y) }
		}),
		"rot": planar(3, matrixOf(2, 0.6, 0.8, -0.8, 0.6), func(j *job) func(x, y blas.Vector[T]) error {
			return func(x, y blas.Vector[T]) error { return blas.Rot(j.h, x, y, 0.6, 0.8) }
		}),
		"rotg": rotg[T],
		"dot":  dot[T](false), "dotc": dot[T](true),
		"asum": measure(blas.AsumTo[T, float64], func(x dense) float64 { return floats.SumCompensated(x.size) }),
		"nrm2": measure(blas.Nrm2To[T, float64], func(x dense) float64 {
			floats.Mul(x.re, x.re)
			floats.Mul(x.im, x.im)
			return math.Sqrt(floats.SumCompensated(x.re) + floats.SumCompensated(x.im))
		}),
		"iamax": measure(blas.IamaxTo[T], firstExtreme[T](floats.MaxIdx)),
		"iamin": measure(blas.IaminTo[T], firstExtreme[T](floats.MinIdx)),
	}
}

// planar is a function that applies a 2×2 matrix to each pair of elements.
func planar[T blas.Number](products float64, h dense, bind func(*job) func(x, y blas.Vector[T]) error) function {
	return func(j *job) {
		x, y := j.vector("x", j.n, updated), j.vector("y", j.n, updated)
		j.describe("sizen", products, j.n)
		call, xs, ys := bind(j), vec[T](x), vec[T](y)
		j.run = func() error { return call(xs, ys) }
		j.judge = func(e int) float64 {
			row := func(i int) dense { return combine(h.at(i, 0), x.was(e), h.at(i, 1), y.was(e)) }
			return max(x.ratio(x.now(e), row(0)), y.ratio(y.now(e), row(1)))
		}
	}
}

func rotm[T blas.Real](j *job) {
	planar(3, matrixOf(2, 0.5, 0.75, -0.75, 0.5), func(j *job) func(x, y blas.Vector[T]) error {
		param := vec[T](j.numbers(j.precision.DType, 5, read).set(-1, 0.5, -0.75, 0.75, 0.5))
		return func(x, y blas.Vector[T]) error { return blas.Rotm(j.h, x, y, param) }
	})(j)
}

func rotg[T blas.Number](j *job) {
	t := j.precision.DType
	a, b, c, s := j.numbers(t, 1, updated), j.numbers(t, 1, updated), j.numbers(tensor.Float64, 1, overwritten), j.numbers(t, 1, overwritten)
	j.describe("", 4)
	as, bs, cs, ss := vec[T](a), vec[T](b), vec[float64](c), vec[T](s)
	j.run = func() error { return blas.Rotg(j.h, as, bs, cs, ss) }
	j.judge = func(e int) float64 {
		cos, sin := c.now(e).at(0, 0), s.now(e).at(0, 0)
		g := matrixOf(2, cos, sin, -cmplx.Conj(sin), cos)
		turned := g.times(matrixOf(1, a.was(e).at(0, 0), b.was(e).at(0, 0)))
		return max(a.ratio(turned, matrixOf(1, a.now(e).at(0, 0), 0)), a.ratio(g.times(g.mirror(true)), matrixOf(2, 1, 0, 0, 1)))
	}
}

// rotmg has weights that are to be rescaled, so that all four parameters count.
func rotmg[T blas.Real](j *job) {
	number := func(x complex128, u use) *operand { return j.numbers(j.precision.DType, 1, u).set(x) }
	d1, d2, x1, y1, param := number(3e9, updated), number(2e9, updated), number(5, updated), number(-7, read), j.numbers(j.precision.DType, 5, overwritten)
	j.describe("", 5)
	d1s, d2s, x1s, y1s, params := vec[T](d1), vec[T](d2), vec[T](x1), vec[T](y1), vec[T](param)
	j.run = func() error { return blas.Rotmg(j.h, d1s, d2s, x1s, y1s, params) }
	j.judge = func(e int) float64 {
		p := param.now(e)
		h := matrixOf(2, p.at(1, 0), p.at(3, 0), p.at(2, 0), p.at(4, 0))
		weights := h.mirror(false).times(matrixOf(2, d1.now(e).at(0, 0), 0, 0, d2.now(e).at(0, 0))).times(h)
		return max(x1.ratio(h.times(matrixOf(1, 5, -7)), matrixOf(1, x1.now(e).at(0, 0), 0)), x1.ratio(weights, matrixOf(2, 3e9, 0, 0, 2e9)))
	}
}

func dot[T blas.Number](conjugate bool) function {
	return func(j *job) {
		x, y, result := j.vector("x", j.n, read), j.vector("y", j.n, read), j.numbers(j.precision.DType, 1, overwritten)
		j.describe("sizen", 1, j.n)
		xs, ys, results := vec[T](x), vec[T](y), vec[T](result)
		if conjugate {
			xs = xs.Conj()
		}
		j.run = func() error { return blas.DotTo(j.h, xs, ys, results) }
		j.expect(result, func(e int) dense { return x.was(e).mirror(conjugate).times(y.was(e)) })
	}
}

func measure[T blas.Number, R float64 | int64](routine func(*tensile.Handle, blas.Vector[T], blas.Vector[R]) error, want func(x dense) float64) function {
	return func(j *job) {
		x, result := j.vector("x", j.n, read), j.numbers(tensor.DTypeOf[R](), 1, overwritten)
		j.describe("sizen", 1, j.n)
		xs, results, precision := vec[T](x), vec[R](result), x
		if result.dtype.IsInteger() {
			precision = result
		}
		j.run = func() error { return routine(j.h, xs, results) }
		j.judge = func(e int) float64 { return precision.ratio(result.now(e), matrixOf(1, complex(want(x.was(e)), 0))) }
	}
}

// firstExtreme rounds the magnitudes as the routine does, since that decides which are equal.
func firstExtreme[T blas.Number](index func([]float64) int) func(dense) float64 {
	return func(x dense) float64 {
		if len(x.size) == 0 {
			return -1
		}
		for i := 0; i < len(x.size) && elements[tensor.DTypeOf[T]()].epsilon == elements[tensor.Float32].epsilon; i++ {
			x.size[i] = float64(float32(x.size[i]))
		}
		return float64(index(x.size))
	}
}
