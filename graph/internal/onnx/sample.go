package onnx

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/host"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// A sampling is how to read an image at any point.
type sampling struct {
	filter  *filter // nil takes the nearest pixel
	outside string  // "zeros", "border" or "reflection"
	corners bool    // the image ends at the centres of its outer pixels, and not at their edges
}

// sample reads x, [batch, channels, spatial…], at points. Those have a
// [batch, count] tensor for each spatial axis. It returns [batch, count, channels].
func (n *node) sample(x *ir.Value, points []*ir.Value, how sampling) *ir.Value {
	places, weights := n.filled(tensor.Int32, 0, ir.Ones(3)...), n.filled(interpolated(x), 1, ir.Ones(3)...) // [batch, taps, count]
	for i, along := range points {
		length := x.Dim(2 + i)
		pixels, shares := n.tapsAround(n.Unsqueeze(along, 1, 2), length, how)
		places = n.mergeAxes(n.compute(tensor.Int32, func(f *formula) expr.Expr {
			return expr.Add(expr.Mul(f.read(n.Unsqueeze(places, 2, 1)), f.size(tensor.Int32, length)), f.as(tensor.Int32, pixels))
		}), 1, 3)
		weights = n.mergeAxes(n.Binary(expr.Mul, n.Unsqueeze(weights, 2, 1), n.Cast(shares, weights.DType)), 1, 3)
	}
	image := n.Transpose(n.mergeAxes(x, 2, x.Rank()), 2, 0, 1)
	n.Require(sym.Less(image.Dim(0), sym.Const(1<<31)), "an image of %v pixels is too large to sample", image.Dim(0))
	return n.weightedSum(n.Gather(n.Unsqueeze(image, 2, 2), n.Unsqueeze(places, 3, 1)), n.Unsqueeze(weights, 3, 1), 1)
}

// tapsAround returns the pixels along one axis that each point reads, and their
// weights. The taps are the last axis but one.
func (n *node) tapsAround(points *ir.Value, length sym.Dim, how sampling) (pixels, weights *ir.Value) {
	t := points.DType
	positions := n.compute(t, func(f *formula) expr.Expr {
		if how.filter == nil {
			return expr.Round(f.read(points))
		}
		taps := n.Cast(n.counting(sym.Const(2*how.filter.reach), 1), t)
		return tapPosition(f.read(points), f.read(taps), expr.Int(t, int64(how.filter.reach)))
	})
	pixels = n.compute(t, func(f *formula) expr.Expr {
		pixel, last := f.read(positions), plus(f.size(t, length), -1)
		if how.outside == "reflection" {
			period, mirror := scaled(plus(last, 1), 2), plus(scaled(last, 2), 1)
			if how.corners {
				period, mirror = expr.Max(scaled(last, 2), like(last, 1)), scaled(last, 2)
			}
			pixel = floorMod(pixel, period)
			pixel = expr.Min(pixel, expr.Sub(mirror, pixel))
		}
		return clamp(pixel, like(pixel, 0), last)
	})
	return pixels, n.Broadcast(n.compute(t, func(f *formula) expr.Expr {
		weight := expr.Float(t, 1)
		if how.filter != nil {
			weight = how.filter.weight(expr.Abs(expr.Sub(f.read(positions), f.read(points))))
		}
		if how.outside == "zeros" {
			return onlyIf(expr.Equal(f.read(positions), f.read(pixels)), weight)
		}
		return weight
	}), pixels.Shape...)
}

func gridSample(n *node) *ir.Value {
	x := n.ranked(0, 3)
	axes, how := x.Rank()-2, sampling{outside: n.choice("padding_mode", "zeros", "border", "reflection"), corners: n.flag("align_corners")}
	outputs := n.exactly(1, x.Rank()).Shape[1 : 1+axes]
	grid := n.mergeAxes(n.shaped(n.floats(1), "the grid", slices.Concat(x.Shape[:1], outputs, sym.Consts(axes))...), 1, 1+axes)
	switch n.choice("mode", "linear", "bilinear", "nearest", "cubic", "bicubic") {
	case "linear", "bilinear":
		how.filter = &linearFilter
	case "cubic", "bicubic":
		how.filter = new(cubicFilter(-0.75))
	}
	points, t := make([]*ir.Value, axes), grid.DType.Compute()
	for i := range points {
		points[i] = n.compute(t, func(f *formula) expr.Expr {
			twice, length := plus(f.read(n.at(grid, 2, axes-1-i)), 1), f.size(t, x.Dim(2+i))
			if how.corners {
				return expr.Mul(scaled(twice, 0.5), plus(length, -1))
			}
			return scaled(plus(expr.Mul(twice, length), -1), 0.5)
		})
	}
	y := n.Cast(n.sample(x, points, how), x.DType)
	return n.MoveAxis(n.splitAxis(y, 1, outputs...), 1+axes, 1)
}

func affineGrid(n *node) *ir.Value {
	size := n.lengths(n.neededSizes(1, "size"))
	if len(size) != 4 && len(size) != 5 {
		n.Fail(tensor.ErrShape, "its size has %d elements, and must have 4 or 5", len(size))
	}
	axes, t := len(size)-2, n.floats(0).DType.Compute()
	theta := n.Unsqueeze(n.shaped(n.in(0), "theta", size[0], sym.Const(axes), sym.Const(axes+1)), 1, axes)
	return n.compute(theta.DType, func(f *formula) expr.Expr {
		sum := f.read(n.at(theta, 2+axes, axes))
		for i, length := range size[2:] {
			span := f.size(t, length)
			offset := expr.Sub(scaled(f.as(t, n.counting(length, axes-i)), 2), plus(span, -1))
			if n.flag("align_corners") {
				span = expr.Max(plus(span, -1), like(span, 1))
			}
			sum = expr.Add(sum, expr.Mul(f.read(n.at(theta, 2+axes, axes-1-i)), expr.Div(offset, span)))
		}
		return sum
	})
}

// deformConv samples a column for each output position, and multiplies the filters by those.
func deformConv(n *node) *ir.Value {
	x, w := n.ranked(0, 3), n.exactly(1, n.floats(0).Rank())
	slides, groups := n.convSlides(x, w), n.positive("group", 1)
	shape := n.Conv(x, w, slides, groups).Shape // which is never computed, but checks the sizes
	batch, outputs, taps, sets := shape[0], shape[2:], sym.Product(w.Shape[2:]...), sym.Const(n.positive("offset_group", 1))
	perTap := func(i int, what string, count sym.Dim) *ir.Value { // [batch·sets, taps, count, positions]
		v := n.shaped(n.in(i), what, ir.With(shape, 1, sym.Product(sets, taps, count))...)
		return n.Reshape(v, sym.Mul(batch, sets), taps, count, sym.Product(outputs...))
	}
	offsets, t := perTap(2, "the tensor of offsets", sym.Const(len(slides))), x.DType.Compute()
	var points []*ir.Value
	for i, s := range slides {
		plain := n.compute(t, func(f *formula) expr.Expr {
			tap, position := f.read(n.counting(w.Dim(2+i), 2*len(slides)-1-i)), f.read(n.counting(outputs[i], len(slides)-1-i))
			return expr.Sub(expr.Add(scaled(tap, float64(s.Dilation)), scaled(position, float64(s.Stride))), f.size(tensor.Int64, s.Before))
		})
		plain = n.flatten(n.Broadcast(plain, slices.Concat(w.Shape[2:], outputs)...), len(slides))
		points = append(points, n.mergeAxes(n.Binary(expr.Add, plain, n.at(offsets, 2, i)), 1, 3))
	}
	images := n.mergeAxes(n.splitAxis(x, 1, sets, n.quotient(x.Dim(1), sets)), 0, 2)
	columns := n.sample(images, points, sampling{filter: &linearFilter, outside: "zeros"})
	if n.optional(4) != nil {
		columns = n.Binary(expr.Mul, columns, n.Reshape(perTap(4, "the mask", sym.One), columns.Dim(0), columns.Dim(1), sym.One))
	}
	g, depth := sym.Const(groups), sym.Mul(w.Dim(1), taps)
	columns = n.Reshape(n.Transpose(n.Cast(columns, x.DType), 0, 2, 1), batch, g, depth, sym.Product(outputs...))
	return n.withBias(n.Reshape(n.MatMul(n.Reshape(w, g, sym.Div(w.Dim(0), g), depth), columns), shape...), n.optional(3))
}

func roiAlign(n *node) *ir.Value {
	r := host.Regions{Largest: n.choice("mode", "avg", "max") == "max", Samples: max(n.int("sampling_ratio", 0), 0)}
	r.Scale = n.float("spatial_scale", 1)
	r.HalfPixel = n.opset >= 16 && n.choice("coordinate_transformation_mode", "half_pixel", "output_half_pixel") == "half_pixel"
	return n.poolRegions(r.Align, n.in(1), n.exactly(2, 1), n.positive("output_height", 1), n.positive("output_width", 1))
}

func maxRoiPool(n *node) *ir.Value {
	n.need("pooled_shape")
	size, regions := n.perAxis("pooled_shape", 2, 1), n.shaped(n.in(1), "the list of regions", n.in(1).Dim(0), sym.Const(5))
	r := host.Regions{Scale: n.float("spatial_scale", 1)}
	return n.poolRegions(r.Max, n.part(regions, 1, sym.One, sym.Const(4)), n.at(regions, 1, 0), size[0], size[1])
}

func (n *node) poolRegions(run func(pace host.Pace, in, out []tensor.Tensor) error, edges, images *ir.Value, height, width int) *ir.Value {
	x := n.widened(n.MoveAxis(n.exactly(0, 4), 1, 3))
	edges = n.shaped(edges, "the list of regions", images.Dim(0), sym.Const(4))
	args := []*ir.Value{x, n.Cast(edges, tensor.Float64), n.checked(n.Cast(images, tensor.Int64), x.Dim(0))}
	result := ir.Type{DType: x.DType, Shape: []sym.Dim{images.Dim(0), sym.Const(height), sym.Const(width), x.Dim(3)}}
	return n.MoveAxis(n.Cast(n.Host(&ir.Host{Run: run}, args, result)[0], n.floats(0).DType), 3, 1)
}
