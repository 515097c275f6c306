package onnx

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// scatters write through indices.
var scatters = family{
	"Col2Im":          col2Im,
	"MaxUnpool":       maxUnpool,
	"OneHot":          oneHot,
	"Scatter":         scatterElements,
	"ScatterElements": scatterElements,
	"ScatterND":       scatterND,
	"TensorScatter":   tensorScatter,
}

var adding = ir.Scatter{Combine: true, Combiner: problem.Sum}

func (n *node) scatterOp() ir.Scatter {
	combiners := map[string]problem.Combiner{"add": problem.Sum, "mul": problem.Product, "min": problem.Min, "max": problem.Max}
	combiner, combine := combiners[n.choice("reduction", "none", "add", "mul", "min", "max")]
	return ir.Scatter{Combine: combine, Combiner: combiner}
}

// checked returns indices into an axis as int64, counted from its start. One
// that lies outside it fails the run.
func (n *node) checked(indices *ir.Value, length sym.Dim) *ir.Value {
	return n.Gather(n.Iota(length), indices)
}

// places returns the row-major place in shape of the index that has these coordinates.
func (n *node) places(shape []sym.Dim, coordinates []*ir.Value) *ir.Value {
	return n.compute(tensor.Int64, func(f *formula) expr.Expr {
		place := expr.Int(tensor.Int64, 0)
		for axis, coordinate := range coordinates {
			place = expr.Add(expr.Mul(place, f.size(tensor.Int64, shape[axis])), f.read(coordinate))
		}
		return place
	})
}

func scatterElements(n *node) *ir.Value {
	x := n.in(0)
	axis, indices := n.axis(0, x.Rank()), n.exactly(1, x.Rank())
	coordinates := make([]*ir.Value, x.Rank())
	for other, length := range indices.Shape {
		if other == axis {
			coordinates[axis] = n.checked(indices, x.Shape[axis])
			continue
		}
		n.Require(sym.LessEqual(length, x.Shape[other]), "its indices are %v long where its data is %v", length, x.Shape[other])
		coordinates[other] = n.positions(indices, other)
	}
	return n.Scatter(n.scatterOp(), x, x.Rank(), n.places(x.Shape, coordinates), n.in(2))
}

func scatterND(n *node) *ir.Value {
	x, tuples := n.in(0), n.ranked(1, 1)
	last := tuples.Rank() - 1
	width := n.fixed(tuples.Shape[last], "the last axis of its indices")
	if width > x.Rank() {
		n.Fail(tensor.ErrShape, "%v cannot index %v", tuples.Type, x.Type)
	}
	var coordinates []*ir.Value
	for axis := range width {
		coordinates = append(coordinates, n.checked(n.at(tuples, last, axis), x.Shape[axis]))
	}
	return n.Scatter(n.scatterOp(), x, width, n.Broadcast(n.places(x.Shape, coordinates), tuples.Shape[:last]...), n.in(2))
}

func tensorScatter(n *node) *ir.Value {
	cache := n.ranked(0, 2)
	axis, starts := n.axis(-2, cache.Rank()), n.filled(tensor.Int64, 0, cache.Dim(0))
	if axis == 0 {
		n.invalid("its axis is the batch's")
	}
	if n.optional(2) != nil {
		starts = n.shaped(n.in(2), "write_indices", cache.Dim(0))
	}
	return n.overwrite(cache, n.exactly(1, cache.Rank()), axis, starts, n.choice("mode", "linear", "circular") == "circular")
}

// overwrite puts update into a cache along an axis, from a start for each of the batch.
func (n *node) overwrite(cache, update *ir.Value, axis int, starts *ir.Value, circular bool) *ir.Value {
	var coordinates []*ir.Value
	for other := range axis {
		coordinates = append(coordinates, n.counting(cache.Shape[other], axis-other))
	}
	slots := n.compute(tensor.Int64, func(f *formula) expr.Expr {
		slot := expr.Add(f.as(tensor.Int64, n.Unsqueeze(starts, 1, axis)), f.read(n.Iota(update.Shape[axis])))
		if circular {
			return floorMod(slot, f.size(tensor.Int64, cache.Shape[axis]))
		}
		return slot
	})
	coordinates = append(coordinates, n.checked(slots, cache.Shape[axis]))
	return n.Scatter(ir.Scatter{}, cache, axis+1, n.places(cache.Shape, coordinates), update)
}

func maxUnpool(n *node) *ir.Value {
	x, shape := n.ranked(0, 3), n.sizes(2, "")
	if shape == nil {
		shape = slices.Clone(x.Shape)
		for i, s := range n.slides(x, n.kernelShape(x)) {
			shape[2+i] = sym.Sub(s.Span(x.Dim(2+i)), sym.Add(s.Before, s.After))
		}
	}
	zeros := n.filled(x.DType, 0, n.lengths(shape)...)
	return n.Scatter(ir.Scatter{}, zeros, zeros.Rank(), n.Cast(n.in(1), tensor.Int64), x)
}

// col2Im adds each block to a padded image, with a row for each pixel, and then crops that.
func col2Im(n *node) *ir.Value {
	x, image, block := n.exactly(0, 3), n.lengths(n.neededSizes(1, "image_shape")), n.lengths(n.neededSizes(2, "block_shape"))
	axes := len(image)
	if len(block) != axes {
		n.Fail(tensor.ErrShape, "its image has %d axes, and its blocks %d", axes, len(block))
	}
	strides, dilations, pads := n.perAxis("strides", axes, 1), n.perAxis("dilations", axes, 1), n.perAxis("pads", 2*axes, 0)
	padded, places := make([]sym.Dim, axes), n.filled(tensor.Int64, 0, sym.One, sym.One) // [taps, blocks]
	for i := range axes {
		padded[i] = sym.Add(image[i], sym.Const(pads[i]+pads[axes+i]))
		room := n.length(sym.Sub(sym.Sub(padded[i], sym.One), sym.Mul(sym.Sub(block[i], sym.One), sym.Const(dilations[i]))))
		taps, blocks := n.counting(block[i], 2), n.Iota(sym.Add(sym.Div(room, sym.Const(strides[i])), sym.One))
		places = n.compute(tensor.Int64, func(f *formula) expr.Expr {
			outer := expr.Mul(f.read(n.Reshape(places, places.Dim(0), sym.One, places.Dim(1), sym.One)), f.size(tensor.Int64, padded[i]))
			return expr.Add(outer, expr.Add(scaled(f.read(taps), float64(dilations[i])), scaled(f.read(blocks), float64(strides[i]))))
		})
		places = n.flatten(places, 2)
	}
	batch, channels := x.Dim(0), n.quotient(x.Dim(1), places.Dim(0))
	updates := n.Transpose(n.splitAxis(x, 1, channels, places.Dim(0)), 2, 3, 0, 1)
	y := n.Scatter(adding, n.filled(x.DType, 0, append(padded, batch, channels)...), axes, places, updates)
	for i := range axes {
		y = n.part(y, i, sym.Const(pads[i]), image[i])
	}
	return n.Transpose(y, append([]int{axes, axes + 1}, ir.Axes(0, axes)...)...)
}

func oneHot(n *node) *ir.Value {
	indices, depth := n.in(0), n.length(n.number(n.Cast(n.scalar(1), tensor.Int64)))
	axis, values := n.axis(-1, indices.Rank()+1), n.shaped(n.in(2), "values", sym.Const(2))
	hot := n.compute(tensor.Bool, func(f *formula) expr.Expr {
		index := f.as(tensor.Int64, n.Unsqueeze(indices, axis, 1))
		index = expr.Add(index, onlyIf(isNegative(index), f.size(tensor.Int64, depth)))
		return expr.Equal(index, f.read(n.counting(depth, indices.Rank()-axis)))
	})
	return n.Where(hot, n.at(values, 0, 1), n.at(values, 0, 0))
}
