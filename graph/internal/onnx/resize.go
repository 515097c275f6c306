package onnx

import (
	"math"
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A stretch is how Resize changes one axis.
type stretch struct {
	axis     int
	from, to sym.Dim
	// The scale is up/down. Sizes stay apart, so that a point between two pixels is found exactly.
	up, down *ir.Value
	// start and end bound the part that tf_crop_and_resize keeps.
	start, end *ir.Value
}

const cropping = "tf_crop_and_resize"

func resize(n *node) *ir.Value {
	x, mode := n.in(0), n.choice("mode", "nearest", "linear", "cubic", "bilinear")
	for _, s := range slices.Backward(n.stretches(x)) {
		n.Require(sym.Or(sym.Less(sym.Zero, s.from), sym.Equal(s.to, sym.Zero)), "an empty axis cannot be resized to %v", s.to)
		points := n.compute(tensor.Float64, func(f *formula) expr.Expr { return n.sourcePoint(f, s) })
		switch mode {
		case "nearest":
			x = n.Take(x, s.axis, n.nearestPixels(points, s))
		case "cubic":
			x = n.filterAxis(x, points, s, cubicFilter(n.float("cubic_coeff_a", -0.75)))
		default:
			x = n.filterAxis(x, points, s, linearFilter)
		}
		if s.start != nil {
			x = n.compute(x.DType, func(f *formula) expr.Expr {
				point, pixel := f.read(n.Unsqueeze(points, 1, x.Rank()-s.axis-1)), f.read(x)
				inside := within(point, like(point, 0), plus(f.size(tensor.Float64, s.from), -1))
				return expr.Select(inside, pixel, like(pixel, n.float("extrapolation_value", 0)))
			})
		}
	}
	return n.rounded(x, n.in(0).DType)
}

func (n *node) coordinateMode() string {
	if n.opset < 11 {
		return "asymmetric"
	}
	return n.choice("coordinate_transformation_mode",
		"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn", cropping)
}

// stretches lists the axes that may change.
func (n *node) stretches(x *ir.Value) []stretch {
	axes := ir.Axes(0, x.Rank())
	if n.has("axes") {
		n.mask(sym.Consts(n.ints("axes")...), x.Rank())
		axes = n.ints("axes")
	}
	list, count := make([]stretch, len(axes)), sym.Const(len(axes))
	for i, axis := range axes {
		list[i] = stretch{axis: n.resolve(axis, x.Rank()), from: x.Dim(axis)}
		if n.coordinateMode() == cropping {
			roi := n.shaped(n.in(1), "the roi", sym.Add(count, count))
			list[i].start, list[i].end = n.at(roi, 0, i), n.at(roi, 0, len(axes)+i)
		}
	}
	if n.given(3) != nil {
		n.shaped(n.in(3), "the list of sizes", count)
		n.stretchTo(list, n.lengths(n.sizes(3, "sizes")))
	} else {
		n.stretchBy(list, n.shaped(n.scales(), "the list of scales", count))
	}
	return slices.DeleteFunc(list, func(s stretch) bool { return s.up == s.down && s.start == nil })
}

func (n *node) scales() *ir.Value {
	switch {
	case n.has("height_scale"):
		return n.Tensor(tensor.From([]float32{1, 1, float32(n.float("height_scale", 1)), float32(n.float("width_scale", 1))}))
	case n.has("scales"):
		return n.Tensor(tensor.From(n.need("scales").Floats))
	case n.opset < 11:
		return n.in(1)
	}
	return n.in(2)
}

func (n *node) stretchBy(list []stretch, scales *ir.Value) {
	known, _ := scales.Floats()
	one, lengths := n.Scalar(tensor.Float32, 1), []sym.Dim(nil)
	for i := range list {
		s := &list[i]
		s.up, s.down = n.at(scales, 0, i), one
		if known != nil && !(known[i] > 0 && known[i] <= maxWindow) {
			n.invalid("its scales are %v, and must be positive", known)
		}
		const unit = 256 // the usual scales are multiples of 1/unit, and keep a length symbolic
		if known != nil && known[i]*unit == math.Trunc(known[i]*unit) {
			if s.to = sym.Div(sym.Mul(s.from, sym.Const(int64(known[i]*unit))), sym.Const(unit)); known[i] == 1 {
				s.up = one
			}
			continue
		}
		if lengths == nil {
			lengths = n.scaledLengths(list, scales, 0)
		}
		s.to = lengths[i]
	}
}

// scaledLengths returns ⌊length·scale + offset⌋ for each axis, in the precision of the scales.
func (n *node) scaledLengths(list []stretch, scales *ir.Value, offset float64) []sym.Dim {
	return n.lengths(n.Ints(n.fold(n.compute(tensor.Int64, func(f *formula) expr.Expr {
		return expr.Floor(plus(expr.Mul(f.as(scales.DType, n.oldLengths(list)), f.read(scales)), offset))
	}))))
}

func (n *node) oldLengths(list []stretch) *ir.Value {
	var lengths []sym.Dim
	for _, s := range list {
		lengths = append(lengths, s.from)
	}
	return n.Sizes(lengths...)
}

func (n *node) stretchTo(list []stretch, lengths []sym.Dim) {
	policy := n.choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller")
	if policy == "stretch" {
		for i := range list {
			s := &list[i]
			s.to, s.up, s.down = lengths[i], n.Size(tensor.Int64, lengths[i]), n.Size(tensor.Int64, s.from)
			if s.to == s.from {
				s.up = s.down
			}
		}
		return
	}
	ratios := n.Binary(expr.Div, n.Cast(n.Sizes(lengths...), tensor.Float64), n.Cast(n.oldLengths(list), tensor.Float64))
	scale := n.overAll(map[string]problem.Combiner{"not_larger": problem.Min, "not_smaller": problem.Max}[policy], ratios)
	for i, length := range n.scaledLengths(list, scale, 0.5) {
		list[i].to, list[i].up, list[i].down = length, scale, n.Scalar(tensor.Float32, 1)
	}
}

// sourcePoint is where in the input each position of the output lies.
func (n *node) sourcePoint(f *formula, s stretch) expr.Expr {
	position := f.real(n.Iota(s.to))
	length := func(d sym.Dim) expr.Expr { return f.size(tensor.Float64, d) }
	unscaled := func(x expr.Expr) expr.Expr { return expr.Div(expr.Mul(x, f.real(s.down)), f.real(s.up)) }
	last, steps := sym.Sub(s.from, sym.One), sym.Sub(s.to, sym.One)
	several := func() expr.Expr { return expr.Less(expr.Const(0.0), length(steps)) }
	switch n.coordinateMode() {
	case "asymmetric":
		return unscaled(position)
	case "tf_half_pixel_for_nn":
		return unscaled(plus(position, 0.5))
	case "pytorch_half_pixel":
		return onlyIf(several(), plus(unscaled(plus(position, 0.5)), -0.5))
	case "half_pixel_symmetric":
		return expr.Add(unscaled(expr.Sub(position, scaled(length(steps), 0.5))), scaled(length(last), 0.5))
	case "align_corners":
		return onlyIf(several(), expr.Div(expr.Mul(position, length(last)), length(steps)))
	case cropping:
		part := expr.Select(several(), expr.Div(position, length(steps)), expr.Const(0.5))
		start, end := f.real(s.start), f.real(s.end)
		return expr.Mul(expr.Add(start, expr.Mul(part, expr.Sub(end, start))), length(last))
	}
	return plus(unscaled(plus(position, 0.5)), -0.5)
}

func (n *node) nearestPixels(points *ir.Value, s stretch) *ir.Value {
	return n.compute(tensor.Int64, func(f *formula) expr.Expr {
		point := f.read(points)
		if s.up.DType == tensor.Float32 { // so that 3/0.6 is 5, though 0.6 was rounded up
			point = expr.Cast(expr.Cast(point, tensor.Float32), tensor.Float64)
		}
		pixel := map[string]expr.Expr{
			"round_prefer_floor": expr.Ceil(plus(point, -0.5)), "round_prefer_ceil": expr.Floor(plus(point, 0.5)),
			"floor": expr.Floor(point), "ceil": expr.Ceil(point),
		}[n.choice("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil")]
		if n.opset < 11 {
			pixel = expr.Select(expr.Less(f.real(s.up), f.real(s.down)), expr.Ceil(point), expr.Floor(point))
		}
		return clamp(pixel, like(pixel, 0), plus(f.size(tensor.Float64, s.from), -1))
	})
}

func (n *node) filterAxis(x, points *ir.Value, s stretch, by filter) *ir.Value {
	reach, sharpness := sym.Const(by.reach), n.Scalar(tensor.Float64, 1)
	if n.flag("antialias") { // widens the filter as much as the image shrinks
		sharpness = n.compute(tensor.Float64, func(f *formula) expr.Expr {
			scale := expr.Div(f.real(s.up), f.real(s.down))
			return expr.Select(expr.Less(like(scale, 0), scale), expr.Min(scale, like(scale, 1)), like(scale, 1))
		})
		reach = n.length(n.number(n.compute(tensor.Int64, func(f *formula) expr.Expr {
			return expr.Ceil(expr.Div(f.size(tensor.Float64, reach), f.read(sharpness)))
		})))
	}
	positions := n.compute(tensor.Float64, func(f *formula) expr.Expr { // [taps, points]
		return tapPosition(f.read(points), f.real(n.counting(sym.Add(reach, reach), 1)), f.size(tensor.Float64, reach))
	})
	pixels := n.compute(tensor.Int64, func(f *formula) expr.Expr {
		return clamp(f.read(positions), expr.Const(0.0), plus(f.size(tensor.Float64, s.from), -1))
	})
	weights := n.compute(tensor.Float64, func(f *formula) expr.Expr {
		weight := by.weight(expr.Mul(expr.Abs(expr.Sub(f.read(positions), f.read(points))), f.read(sharpness)))
		if n.flag("exclude_outside") {
			return onlyIf(expr.Equal(f.read(positions), f.real(pixels)), weight)
		}
		return weight
	})
	if n.flag("antialias") || n.flag("exclude_outside") {
		weights = n.Binary(expr.Div, weights, n.Reduce(problem.Sum, weights, []sym.Dim{sym.One, s.to}))
	}
	weights = n.Unsqueeze(n.Cast(weights, interpolated(x)), 2, x.Rank()-s.axis-1)
	return n.weightedSum(n.Take(x, s.axis, pixels), weights, s.axis)
}
