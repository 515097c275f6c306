package onnx

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

var normalizations = family{
	"BatchNormalization":        batchNorm,
	"GroupNormalization":        groupNorm,
	"Hardmax":                   alongRows(hardmax),
	"InstanceNormalization":     instanceNorm,
	"LayerNormalization":        layerNorm,
	"LRN":                       lrn,
	"LpNormalization":           lpNormalization,
	"MeanVarianceNormalization": meanVarianceNorm,
	"LogSoftmax":                alongRows(softmax(true)),
	"RMSNormalization":          rmsNorm,
	"Softmax":                   alongRows(softmax(false)),
}

// A rowFunction works along one axis of x.
type rowFunction func(n *node, x *ir.Value, axis int) *ir.Value

// alongRows finds the rows, which before opset 13 were all the axes from "axis" on.
func alongRows(f rowFunction) importer {
	return func(n *node) *ir.Value {
		x := n.in(0)
		if n.opset >= 13 {
			return f(n, x, n.axis(-1, x.Rank()))
		}
		axis := n.axis(1, x.Rank())
		rows := n.Reshape(x, append(x.Shape[:axis:axis], sym.Product(x.Shape[axis:]...))...)
		return n.Reshape(f(n, rows, axis), x.Shape...)
	}
}

func softmax(log bool) rowFunction {
	return func(n *node, x *ir.Value, axis int) *ir.Value { return n.Softmax(ir.Softmax{Axis: axis, Log: log}, x) }
}

func hardmax(n *node, x *ir.Value, axis int) *ir.Value {
	place := n.placeOf(problem.Max, x, axis, false)
	return n.Cast(n.Binary(expr.Equal, place, n.positions(x, axis)), x.DType)
}

// affine returns x·scale + bias, as dtype. The bias may be nil.
func (n *node) affine(dtype tensor.DType, x, scale, bias *ir.Value) *ir.Value {
	wide := x.DType.Compute()
	y := n.Map(wide, expr.Mul(expr.Arg(0, wide), expr.Arg(1, wide)), x, n.Cast(scale, wide))
	if bias == nil {
		return n.Cast(y, dtype)
	}
	return n.Map(dtype, expr.Add(expr.Arg(0, wide), expr.Arg(1, wide)), y, n.Cast(bias, wide))
}

// inverseDeviation returns 1/√(variance + epsilon).
func (n *node) inverseDeviation(variance *ir.Value, epsilon float64) *ir.Value {
	return n.Unary(func(v expr.Expr) expr.Expr {
		return expr.Div(like(v, 1), expr.Sqrt(expr.Add(v, like(v, epsilon))))
	}, variance)
}

func (n *node) epsilon() float64 { return n.float("epsilon", 1e-5) }

// moments returns the mean and the variance along the axes where shape has length 1.
func (n *node) moments(x *ir.Value, shape []sym.Dim) (mean, variance *ir.Value) {
	x = n.widened(x)
	mean = n.Mean(x, shape)
	return mean, n.Mean(n.Unary(square, n.Binary(expr.Sub, x, mean)), shape)
}

func batchNorm(n *node) *ir.Value {
	x := n.ranked(0, 2)
	parameter := func(i int) *ir.Value {
		v := n.Cast(n.in(i), x.DType.Compute())
		if v.Rank() > 1 { // before opset 9, there could be one for each element
			return v
		}
		return n.perChannel(v, x)
	}
	mean, variance := parameter(3), parameter(4)
	if n.flag("training_mode") || n.wants(1) { // before opset 14, asking for the statistics said so
		running := []*ir.Value{mean, variance}
		mean, variance = n.moments(x, ir.With(ir.Ones(x.Rank()), 1, x.Dim(1)))
		momentum := n.float("momentum", 0.9)
		for i, current := range []*ir.Value{mean, variance} {
			updated := n.Binary(expr.Add, n.times(running[i], momentum), n.times(current, 1-momentum))
			n.setOutput(1+i, n.Cast(n.Reshape(updated, x.Dim(1)), n.in(3+i).DType))
			n.setOutput(3+i, n.Cast(n.Reshape(current, x.Dim(1)), n.in(3+i).DType))
		}
	}
	scale := n.Binary(expr.Mul, parameter(1), n.inverseDeviation(variance, n.epsilon()))
	return n.affine(x.DType, x, scale, n.Binary(expr.Sub, parameter(2), n.Binary(expr.Mul, mean, scale)))
}

// rowShape is x's shape with length 1 from an axis on.
func rowShape(x *ir.Value, axis int) []sym.Dim {
	return slices.Concat(x.Shape[:axis], ir.Ones(x.Rank()-axis))
}

// giveMoments makes outputs 1 and 2 the mean and the inverse deviation of x's rows, if they are wanted.
func (n *node) giveMoments(x *ir.Value, axis int, epsilon float64) {
	if n.wants(1) || n.wants(2) {
		stashed := n.dtypeOr("stash_type", tensor.Float32)
		mean, variance := n.moments(x, rowShape(x, axis))
		n.setOutput(1, n.Cast(mean, stashed))
		n.setOutput(2, n.Cast(n.inverseDeviation(variance, epsilon), stashed))
	}
}

func layerNorm(n *node) *ir.Value {
	x := n.in(0)
	axis := n.axis(-1, x.Rank())
	n.giveMoments(x, axis, n.epsilon())
	return n.affine(x.DType, n.LayerNorm(x, axis, n.epsilon()), n.in(1), n.optional(2))
}

// unitRMS returns x with a mean square of 1 over the axes from axis on, and the factor that made it so.
func (n *node) unitRMS(x *ir.Value, axis int, epsilon float64) (y, factor *ir.Value) {
	x = n.widened(x)
	factor = n.inverseDeviation(n.Mean(n.Unary(square, x), rowShape(x, axis)), epsilon)
	return n.Emit(ir.LayerNorm{Axis: axis, Epsilon: epsilon, RMS: true}, x.Type, x), factor
}

func rmsNorm(n *node) *ir.Value {
	y, factor := n.unitRMS(n.floats(0), n.axis(-1, n.in(0).Rank()), n.epsilon())
	n.setOutput(1, n.Cast(factor, n.dtypeOr("stash_type", tensor.Float32)))
	return n.affine(n.in(1).DType, y, n.in(1), nil)
}

func instanceNorm(n *node) *ir.Value {
	x := n.ranked(0, 3)
	return n.affine(x.DType, n.LayerNorm(x, 2, n.epsilon()), n.perChannel(n.in(1), x), n.perChannel(n.in(2), x))
}

func groupNorm(n *node) *ir.Value {
	x, groups := n.ranked(0, 2), sym.Const(n.positive("num_groups", 0))
	y := n.Reshape(x, slices.Concat([]sym.Dim{x.Dim(0), groups, n.quotient(x.Dim(1), groups)}, x.Shape[2:])...)
	if y = n.LayerNorm(y, 2, n.epsilon()); n.opset >= 21 { // before, scale and bias were by group
		y = n.Reshape(y, x.Shape...)
	}
	return n.Reshape(n.affine(x.DType, y, n.perChannel(n.in(1), y), n.perChannel(n.in(2), y)), x.Shape...)
}

func lpNormalization(n *node) *ir.Value {
	x := n.widened(n.floats(0))
	lengths := norm(n, x, ir.With(x.Shape, n.axis(-1, x.Rank()), sym.One))
	return n.compute(n.in(0).DType, func(f *formula) expr.Expr {
		length := f.read(lengths)
		return expr.Select(expr.Equal(length, like(length, 0)), length, expr.Div(f.read(x), length))
	})
}

func meanVarianceNorm(n *node) *ir.Value {
	x, axes := n.floats(0), sym.Consts(0, 2, 3)
	if n.has("axes") {
		axes = sym.Consts(n.ints("axes")...)
	}
	mean, variance := n.moments(x, n.spread(axes, ir.Ones(len(axes)), x.Shape))
	return n.compute(x.DType, func(f *formula) expr.Expr {
		return expr.Div(expr.Sub(f.read(x), f.read(mean)), plus(expr.Sqrt(f.read(variance)), 1e-9))
	})
}

func lrn(n *node) *ir.Value {
	op := ir.LRN{Size: n.positive("size", 0), Alpha: n.float("alpha", 1e-4), Beta: n.float("beta", 0.75), K: n.float("bias", 1)}
	return n.Emit(op, n.floats(0).Type, n.ranked(0, 3))
}
