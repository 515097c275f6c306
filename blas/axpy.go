package blas

import "github.com/shale-go/shale/tensile"

// Axpy computes y = alpha·x + y. With alpha = 0, x is not read.
func Axpy[T Number](h *tensile.Handle, alpha T, x, y Vector[T]) error {
	return call(h, &axpy, alpha, 0, &x.view, &y.view)
}

var axpy = routine{
	name:        "axpy",
	elementwise: true,
	operands:    []operand{{"x", "n", input}, {"y", "n", output}},
	plan: func(p *planner, v []part) {
		if x, y := v[0], v[1]; p.alpha.kind != isZero {
			p.set(y, p.plus(p.read(y), p.alpha, x))
		}
	},
	replay: replayScaledVector,
}

// Scal computes x = alpha·x. With alpha = 0, x is not read. A complex alpha that
// is real scales each part by itself, as csscal and zdscal do.
func Scal[T Number](h *tensile.Handle, alpha T, x Vector[T]) error {
	return call(h, &scal, alpha, 0, &x.view)
}

var scal = routine{
	name:        "scal",
	elementwise: true,
	operands:    []operand{{"x", "n", output}},
	plan:        func(p *planner, x []part) { p.scale(p.alpha, x[0], x[0]) },
	replay:      replayScaledVector,
}

// Copy sets y to x.
func Copy[T Number](h *tensile.Handle, x, y Vector[T]) error {
	return call[T](h, &copyVector, 0, 0, &x.view, &y.view)
}

var copyVector = routine{
	name:        "copy",
	elementwise: true,
	operands:    []operand{{"x", "n", input}, {"y", "n", output}},
	plan:        func(p *planner, x []part) { p.set(x[1], p.read(x[0])) },
	replay:      replayVector,
}

// Swap exchanges x and y.
func Swap[T Number](h *tensile.Handle, x, y Vector[T]) error {
	return call[T](h, &swap, 0, 0, &x.view, &y.view)
}

var swap = routine{
	name:        "swap",
	elementwise: true,
	operands:    []operand{{"x", "n", output}, {"y", "n", output}},
	plan: func(p *planner, v []part) {
		x, y := v[0], v[1]
		p.assign(assignment{x, p.read(y)}, assignment{y, p.read(x)})
	},
	replay: replayVector,
}
