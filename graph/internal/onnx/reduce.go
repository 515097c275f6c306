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
	"CumProd":           cumulative(problem.Product, 1),
	"CumSum":            cumulative(problem.Sum, 0),
	"GlobalLpPool":      global(norm),
	"GlobalAveragePool": global((*node).Mean),
	"GlobalMaxPool":     global(extreme(problem.Max)),
	"ReduceL1":          reduction(sumOf(expr.Abs, nil)),
	"ReduceL2":          reduction(sumOf(square, inFloats(expr.Sqrt))),
	"ReduceLogSum":      reduction(sumOf(nil, inFloats(expr.Log))),
	"ReduceLogSumExp":   reduction(logSumExp),
	"ReduceMax":         reduction(extreme(problem.Max)),
	"ReduceMean":        reduction((*node).Mean),
	"ReduceMin":         reduction(extreme(problem.Min)),
	"ReduceProd":        reduction(product),
	"ReduceSum":         reduction(sumOf(nil, nil)),
	"ReduceSumSquare":   reduction(sumOf(square, nil)),
}

// A reducer reduces x along the axes where shape has length 1.
type reducer func(n *node, x *ir.Value, shape []sym.Dim) *ir.Value

// extreme gives, for no elements, the far end of x's own type and not of its compute type.
func extreme(combiner problem.Combiner) reducer {
	return func(n *node, x *ir.Value, shape []sym.Dim) *ir.Value {
		if !isSigned(x.DType) || x.DType == x.DType.Compute() {
			return n.Reduce(combiner, x, shape)
		}
		y := n.Reduce(combiner, n.widened(x), shape)
		return n.compute(x.DType, func(f *formula) expr.Expr { return expr.Saturate(f.read(y), x.DType) })
	}
}

// reduction handles the axes and keepdims of the operators named Reduce….
func reduction(reduce reducer) importer {
	return func(n *node) *ir.Value {
		x, axes := n.in(0), n.sizes(1, "axes")
		if len(axes) == 0 && !n.flag("noop_with_empty_axes") {
			axes = sym.Consts(ir.Axes(0, x.Rank())...)
		}
		y := reduce(n, x, n.spread(axes, ir.Ones(len(axes)), x.Shape))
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

// overAll combines all of x's elements into a scalar.
func (n *node) overAll(combiner problem.Combiner, x *ir.Value) *ir.Value {
	return n.Reshape(n.Reduce(combiner, x, ir.Ones(x.Rank())))
}

func cumulative(combiner problem.Combiner, identity float64) importer {
	return func(n *node) *ir.Value {
		x := n.Reshape(n.in(0), n.around(n.in(0).Shape, n.size(1))...)
		if n.flag("reverse") {
			x = n.reversed(x, 1)
		}
		if n.flag("exclusive") {
			start := n.filled(x.DType, identity, ir.With(x.Shape, 1, sym.One)...)
			x = n.part(n.Concat(1, start, x), 1, sym.Zero, x.Dim(1))
		}
		if x = n.Scan(combiner, x, 1); n.flag("reverse") {
			x = n.reversed(x, 1)
		}
		return n.Reshape(x, n.in(0).Shape...)
	}
}

// powers returns the function that the attribute p's norm applies before its sum, and the one after.
func (n *node) powers() (before, after func(x expr.Expr) expr.Expr) {
	p := float64(n.int("p", 2))
	if p == 0 { // it was a float in opset 1
		p = n.float("p", 2)
	}
	switch p {
	case 1:
		return expr.Abs, cheapPowers[1]
	case 2:
		return square, expr.Sqrt
	}
	before = func(x expr.Expr) expr.Expr { return expr.Pow(expr.Abs(x), like(x, p)) }
	return before, func(x expr.Expr) expr.Expr { return expr.Pow(x, like(x, 1/p)) }
}

func norm(n *node, x *ir.Value, shape []sym.Dim) *ir.Value { return sumOf(n.powers())(n, x, shape) }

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
		y := n.widened(x)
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

func argExtreme(combiner problem.Combiner) importer {
	return func(n *node) *ir.Value {
		axis := n.axis(0, n.in(0).Rank())
		y := n.placeOf(combiner, n.in(0), axis, n.flag("select_last_index"))
		if n.int("keepdims", 1) != 0 {
			return y
		}
		return n.Squeeze(y, axis)
	}
}

// placeOf returns the first or last position along an axis of x's extreme value, or of a NaN.
func (n *node) placeOf(combiner problem.Combiner, x *ir.Value, axis int, last bool) *ir.Value {
	n.Require(sym.Less(sym.Zero, x.Shape[axis]), "an empty axis has no extreme")
	shape := ir.With(x.Shape, axis, sym.One)
	found := n.Binary(func(x, best expr.Expr) expr.Expr {
		return expr.Or(expr.Equal(x, best), expr.IsNaN(x))
	}, x, n.Reduce(combiner, x, shape))
	choose, never := problem.Min, sym.Const(sym.MaxSize)
	if last {
		choose, never = problem.Max, sym.Const(-1)
	}
	return n.Reduce(choose, n.Where(found, n.positions(x, axis), n.Size(tensor.Int64, never)), shape)
}
