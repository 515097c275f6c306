package onnx

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/tensor"
)

// shapeOperators read shapes, or rearrange a tensor without dropping any of it.
var shapeOperators = family{
	"DepthToSpace": depthToSpace,
	"Expand":       expand,
	"Flatten":      func(n *node) *ir.Value { return n.flatten(n.in(0), n.int("axis", 1)) },
	"Reshape":      reshape,
	"Shape":        shapeOf,
	"Size":         func(n *node) *ir.Value { return n.Size(tensor.Int64, n.in(0).Len()) },
	"SpaceToDepth": spaceToDepth,
	"Squeeze":      squeeze,
	"Tile":         tile,
	"Transpose":    transpose,
	"Unsqueeze":    unsqueeze,
}

func shapeOf(n *node) *ir.Value {
	rank := n.in(0).Rank()
	place := func(axis int) int {
		if axis < 0 {
			axis += rank
		}
		return min(max(axis, 0), rank)
	}
	start, end := place(n.int("start", 0)), place(n.int("end", rank))
	return n.Sizes(n.in(0).Shape[start:max(start, end)]...)
}

func reshape(n *node) *ir.Value {
	x, shape := n.in(0), n.neededSizes(1, "shape")
	n.CheckType(ir.Type{DType: x.DType, Shape: ir.Ones(len(shape))})
	inferred := make([]sym.Dim, len(shape)) // whether each is the -1
	for axis, d := range shape {
		inferred[axis] = sym.Equal(d, sym.Const(-1))
		if !n.flag("allowzero") && axis < x.Rank() {
			d = n.copyIfZero(d, x.Shape[axis])
		}
		shape[axis] = n.length(sym.Select(inferred[axis], sym.One, d))
	}
	n.Require(sym.LessEqual(sym.Sum(inferred...), sym.One), "its shape has more than one -1")
	n.CheckType(ir.Type{DType: x.DType, Shape: shape}) // so that the product cannot overflow
	known := sym.Product(shape...)
	for axis := range shape {
		shape[axis] = sym.Select(inferred[axis], sym.Div(x.Len(), known), shape[axis])
	}
	n.Same(x.Len(), sym.Product(shape...), "%v elements cannot take a shape that has %v")
	return n.Reshape(x, shape...)
}

// copyIfZero returns the length that d asks for, where 0 asks for the old one.
// A d that is the length of some axis is taken at its word, and checked: that
// keeps the shapes of dynamic models simple enough to compare.
func (n *node) copyIfZero(d, old sym.Dim) sym.Dim {
	isZero := sym.Equal(d, sym.Zero)
	if d.IsConst() || !d.NonNegative() {
		return sym.Select(isZero, old, d)
	}
	if d != old {
		n.Require(sym.Or(sym.Not(isZero), sym.Equal(old, sym.Zero)), "an empty axis of its shape would stand for length %v; set allowzero", old)
	}
	return d
}

// flatten makes a matrix whose columns are the axes from axis on.
func (n *node) flatten(x *ir.Value, axis int) *ir.Value {
	if axis != x.Rank() {
		axis = n.resolve(axis, x.Rank())
	}
	return n.Reshape(x, sym.Product(x.Shape[:axis]...), sym.Product(x.Shape[axis:]...))
}

func squeeze(n *node) *ir.Value {
	x, axes := n.in(0), n.sizes(1, "axes")
	if len(axes) == 0 {
		for axis, d := range x.Shape {
			if d == sym.One {
				axes = append(axes, sym.Const(axis))
			} else {
				n.Require(sym.Not(sym.Equal(d, sym.One)), "it lists no axes, and an axis that varies has length %v; fix the input's shape when compiling", d)
			}
		}
	}
	mask := n.mask(axes, x.Rank())
	for axis, d := range x.Shape {
		n.Require(sym.Or(sym.Not(mask[axis]), sym.Equal(d, sym.One)), "an axis of length %v cannot be squeezed", d)
	}
	return n.Reshape(x, without(x.Shape, mask, len(axes))...)
}

func unsqueeze(n *node) *ir.Value {
	x, axes := n.in(0), n.neededSizes(1, "axes")
	if len(axes) > tensor.MaxRank {
		n.unsupported("a tensor of more than %d axes", tensor.MaxRank)
	}
	return n.Reshape(x, withOnes(x.Shape, n.mask(axes, x.Rank()+len(axes)))...)
}

func transpose(n *node) *ir.Value {
	perm := n.ints("perm")
	if perm == nil {
		perm = ir.Axes(0, n.in(0).Rank())
		slices.Reverse(perm)
	}
	return n.Transpose(n.in(0), perm...)
}

func expand(n *node) *ir.Value {
	return n.Broadcast(n.in(0), n.BroadcastShape(n.in(0).Shape, n.lengths(n.neededSizes(1, "shape")))...)
}

func tile(n *node) *ir.Value {
	x, repeats := n.in(0), []sym.Dim(nil)
	if n.optional(2) != nil { // before opset 6: a count and an axis, as floats
		number := func(i int) []sym.Dim { return []sym.Dim{n.number(n.Cast(n.scalar(i), tensor.Int64))} }
		repeats = n.lengths(n.spread(number(2), number(1), ir.Ones(x.Rank())))
	} else {
		repeats = n.lengths(n.neededSizes(1, "repeats"))
	}
	if len(repeats) != x.Rank() {
		n.Fail(tensor.ErrShape, "it has %d repeats for %v", len(repeats), x.Type)
	}
	for axis, count := range repeats {
		if count != sym.One {
			copies := n.Unsqueeze(x, axis, 1)
			copies = n.Broadcast(copies, ir.With(copies.Shape, axis, count)...)
			x = n.Reshape(copies, ir.With(x.Shape, axis, sym.Mul(count, x.Shape[axis]))...)
		}
	}
	return x
}

func depthToSpace(n *node) *ir.Value {
	x, side := n.exactly(0, 4), sym.Const(n.positive("blocksize", 0))
	batch, channels, height, width := x.Dim(0), n.quotient(x.Dim(1), sym.Mul(side, side)), x.Dim(2), x.Dim(3)
	if n.choice("mode", "DCR", "CRD") == "DCR" {
		x = n.Transpose(n.Reshape(x, batch, side, side, channels, height, width), 0, 3, 4, 1, 5, 2)
	} else {
		x = n.Transpose(n.Reshape(x, batch, channels, side, side, height, width), 0, 1, 4, 2, 5, 3)
	}
	return n.Reshape(x, batch, channels, sym.Mul(height, side), sym.Mul(width, side))
}

func spaceToDepth(n *node) *ir.Value {
	x, side := n.exactly(0, 4), sym.Const(n.positive("blocksize", 0))
	batch, channels, height, width := x.Dim(0), x.Dim(1), n.quotient(x.Dim(2), side), n.quotient(x.Dim(3), side)
	x = n.Transpose(n.Reshape(x, batch, channels, height, side, width, side), 0, 3, 5, 1, 2, 4)
	return n.Reshape(x, batch, sym.Product(channels, side, side), height, width)
}
