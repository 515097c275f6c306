package onnx

import (
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

var reductions = family{
	"ArgMax":            argExtreme(problem.Max),
	"ArgMin":            argExtreme(problem.Min),
	"GlobalAveragePool": global((*node).Mean),
	"GlobalMaxPool":     global(by(problem.Max)),
	"ReduceL1":          reduction(sumOf(expr.Abs, nil)),
	"ReduceL2":          reduction(sumOf(square, inFloats(expr.Sqrt))),
	"ReduceLogSum":      reduction(sumOf(nil, inFloats(expr.Log))),
	"ReduceLogSumExp":   reduction(logSumExp),
	"ReduceMax":         reduction(by(problem.Max)),
	"ReduceMean":        reduction((*node).Mean),
	"ReduceMin":         reduction(by(problem.Min)),
	"ReduceProd":        reduction(product),
	"ReduceSum":         reduction(by(problem.Sum)),
	"ReduceSumSquare":   reduction(sumOf(square, nil)),
}

// A reducer reduces x along the axes where shape has length 1.
type reducer func(n *node, x *ir.Value, shape []sym.Dim) *ir.Value

func by(combiner problem.Combiner) reducer {
	return func(n *node, x *ir.Value, shape []sym.Dim) *ir.Value { return n.Reduce(combiner, x, shape) }
}

// reduction handles the axes and keepdims of the operators named Reduce….
func reduction(reduce reducer) importer {
	return func(n *node) *ir.Value {
		x, axes := n.in(0), n.sizes(1, "axes")
		if len(axes) == 0 && !n.flag("noop_with_empty_axes") {
			axes = sym.Consts(ir.Axes(0, x.Rank())...)
		}
		y := reduce(n, x, n.spread(axes, repeat(sym.One, len(axes)), x.Shape))
		if n.int("keepdims", 1) != 0 {
			return y
		}
		return n.Reshape(y, without(x.Shape, n.mask(axes, x.Rank()), len(axes))...)
	}
}

// global reduces each channel of an image.
func global(reduce reducer) importer {
	return func(n *node) *ir.Value {
		x := n.ranked(0, 2)
		return reduce(n, x, append(x.Shape[:2:2], ir.Ones(x.Rank()-2)...))
	}
}

// product keeps the product of a shape's lengths symbolic.
func product(n *node, x *ir.Value, shape []sym.Dim) *ir.Value {
	if x.Ints != nil && x.DType == tensor.Int64 && sym.Product(shape...) == sym.One {
		return n.Reshape(n.Sizes(sym.Product(x.Ints...)), shape...)
	}
	return n.Reduce(problem.Product, x, shape)
}

// sumOf is after(Σ before(x)), without rounding on the way. A nil function changes nothing.
func sumOf(before, after func(x expr.Expr) expr.Expr) reducer {
	return func(n *node, x *ir.Value, shape []sym.Dim) *ir.Value {
		y := n.Cast(x, x.DType.Compute())
		if before != nil {
			y = n.Unary(before, y)
		}
		if y = n.Reduce(problem.Sum, y, shape); after != nil {
			y = n.Unary(after, y)
		}
		return n.Cast(y, x.DType)
	}
}

// inFloats extends f to integers, whose result it truncates.
func inFloats(f func(x expr.Expr) expr.Expr) func(x expr.Expr) expr.Expr {
	return func(x expr.Expr) expr.Expr {
		if x.Type().IsFloat() {
			return f(x)
		}
		return expr.Cast(f(expr.Cast(x, tensor.Float64)), x.Type())
	}
}

func logSumExp(n *node, x *ir.Value, shape []sym.Dim) *ir.Value {
	wide := tensor.Float64
	if x.DType.IsFloat() {
		wide = x.DType.Compute()
	}
	y := n.Cast(x, wide)
	shift := n.Unary(func(largest expr.Expr) expr.Expr {
		return expr.Select(expr.IsNaN(expr.Sub(largest, largest)), like(largest, 0), largest) // unless infinite
	}, n.Reduce(problem.Max, y, shape))
	y = sumOf(expr.Exp, expr.Log)(n, n.Binary(expr.Sub, y, shift), shape)
	return n.Cast(n.Binary(expr.Add, y, shift), x.DType)
}

func argExtreme(extreme problem.Combiner) importer {
	return func(n *node) *ir.Value {
		axis := n.axis(0, n.in(0).Rank())
		y := n.placeOf(extreme, n.in(0), axis, n.flag("select_last_index"))
		if n.int("keepdims", 1) != 0 {
			return y
		}
		return n.Squeeze(y, axis)
	}
}

// placeOf returns the first or last position along an axis of x's extreme value, or of a NaN.
func (n *node) placeOf(extreme problem.Combiner, x *ir.Value, axis int, last bool) *ir.Value {
	n.Require(sym.Less(sym.Zero, x.Shape[axis]), "an empty axis has no extreme")
	shape := ir.With(x.Shape, axis, sym.One)
	found := n.Binary(func(x, best expr.Expr) expr.Expr {
		return expr.Or(expr.Equal(x, best), expr.IsNaN(x))
	}, x, n.Reduce(extreme, x, shape))
	choose, never := problem.Min, sym.Const(sym.MaxSize)
	if last {
		choose, never = problem.Max, sym.Const(-1)
	}
	return n.Reduce(choose, n.Where(found, n.positions(x, axis), n.Size(tensor.Int64, never)), shape)
}
