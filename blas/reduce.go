package blas

import (
	"fmt"
	"unsafe"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// reduceTo runs a routine whose last operand takes one number of type R for each vector of a batch.
func reduceTo[T Number, R tensor.Element](h *tensile.Handle, r *routine, views ...*view) error {
	if result := views[len(views)-1]; result.count == 1 && result.lines != 1 && !result.has(listed) {
		result.batch(result.lines, result.ld)
		result.lines = 1
	}
	return callMixed[T](h, r, typeOf[R](len(views)-1), 0, 0, views...)
}

// reduce is like reduceTo for one vector, when y is x, or for two. It waits for the result, and returns it.
func reduce[T Number, R Scalar](h *tensile.Handle, r *routine, x, y *view) (value R, err error) {
	last := len(r.operands) - 1
	v := variantWith(scalarsByte, dtypeOf[T]()) | variantWith(last, dtypeOf[R]())
	if takeVectors[T](h, r, v, 0, 0, x, y, bytesOf(&value)) {
		return value, nil
	}
	onStack := view{span: hipgo.SpanOf(unsafe.Slice(&value, 1)), storage: vectorOf(1)}
	middle := y
	if x == y {
		middle = &onStack
	}
	if findAndTake[T](h, r, v, 0, 0, x, middle, &onStack) {
		return value, nil
	}
	return reduceInFull[T, R](h, r, []*view{x, y, new(view)}[2-last:]...)
}

// reduceInFull sets the last of views to workspace, and fetches the result from there.
func reduceInFull[T Number, R tensor.Element](h *tensile.Handle, r *routine, views ...*view) (value R, err error) {
	scope := h.Enter()
	defer scope.Exit()
	span, err := scope.Workspace(int(unsafe.Sizeof(value)))
	if err != nil {
		return value, fmt.Errorf("%s: %w", r.name, err)
	}
	views[len(views)-1].set(span, 1, 1, 1, isVector)
	if err := reduceTo[T, R](h, r, views...); err != nil {
		return value, err
	}
	if !span.IsHost() {
		onHost := hipgo.SpanOf(make([]R, 1))
		err, span = scope.Handle().Stream().Copy(onHost, span), onHost
	}
	if err != nil {
		return value, fmt.Errorf("%s: %w", r.name, err)
	}
	bytes, err := span.Bytes()
	if err != nil {
		return value, fmt.Errorf("%s: %w", r.name, err)
	}
	return *(*R)(unsafe.Pointer(&bytes[0])), nil
}

// reduce plans passes along the vectors of x's batch, and stores value in result.
func (p *planner) reduce(x, result part, value expr.Expr, passes ...problem.Pass) {
	outputs, parts := outputsOf([]assignment{{result, value}})
	p.add(problem.Reduce{Shape: []int{p.count, x.rows, 1}, Axes: 2, Passes: passes, Outputs: outputs, Inputs: p.inputs}, parts...)
}

// partsOf returns x if it is real, and otherwise its two parts.
func partsOf(x expr.Expr) []expr.Expr {
	if x.Type().IsComplex() {
		return []expr.Expr{expr.Real(x), expr.Imag(x)}
	}
	return []expr.Expr{x}
}

// fold applies f to each part of x, and combines what it gives.
func fold(combine func(a, b expr.Expr) expr.Expr, f func(expr.Expr) expr.Expr, x expr.Expr) expr.Expr {
	parts := partsOf(x)
	if len(parts) == 1 {
		return f(x)
	}
	return combine(f(parts[0]), f(parts[1]))
}

// magnitude returns |re| + |im|, which is how BLAS measures a complex number cheaply.
func magnitude(x expr.Expr) expr.Expr { return fold(expr.Add, expr.Abs, x) }

func largestPart(x expr.Expr) expr.Expr { return fold(expr.Max, expr.Abs, x) }

func squaredNorm(x expr.Expr) expr.Expr {
	return fold(expr.Add, func(x expr.Expr) expr.Expr { return expr.Mul(x, x) }, x)
}
