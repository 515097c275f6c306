package onnx

import (
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/tensor"
)

// gathers read through indices.
var gathers = family{
	"Gather":         gather,
	"GatherElements": gatherElements,
	"GatherND":       gatherND,
}

func gather(n *node) *ir.Value {
	x, indices := n.in(0), n.in(1)
	axis := n.axis(0, x.Rank())
	if indices.Rank() > 0 || indices.Ints == nil || indices.DType == tensor.Bool {
		return n.Take(x, axis, indices)
	}
	// One position that is known before the run is a view.
	index, length := indices.Ints[0], x.Shape[axis]
	n.Require(sym.And(sym.LessEqual(sym.Neg(length), index), sym.Less(index, length)), "index %v is outside an axis of length %v", index, length)
	return n.Squeeze(n.Slice(x, axis, fromEnd(index, length), sym.One, sym.One), axis)
}

func gatherElements(n *node) *ir.Value {
	x, indices := n.in(0), n.in(1)
	axis := n.axis(0, x.Rank())
	if indices.Rank() != x.Rank() {
		n.Fail(tensor.ErrShape, "its data, %v, and its indices, %v, must have one rank", x.Type, indices.Type)
	}
	for other, length := range indices.Shape {
		if other != axis {
			n.Require(sym.LessEqual(length, x.Shape[other]), "its indices are %v long where its data is %v", length, x.Shape[other])
			x = n.Slice(x, other, sym.Zero, length, sym.One)
		}
	}
	return n.Gather(n.Unsqueeze(n.MoveAxis(x, axis, 0), 1+axis, 1), indices)
}

func gatherND(n *node) *ir.Value {
	x, tuples, batch := n.in(0), n.ranked(1, 1), n.int("batch_dims", 0)
	last := tuples.Rank() - 1
	width, fixed := tuples.Shape[last].Int()
	if !fixed {
		n.unsupported("indices whose last axis varies")
	}
	if width < 1 || batch < 0 || batch > last || int(width) > x.Rank()-batch {
		n.Fail(tensor.ErrShape, "%v cannot index %v after %d batch axes", tuples.Type, x.Type, batch)
	}
	rest := x.Rank() - batch - int(width)
	var indices []*ir.Value
	for i := range int(width) {
		index := n.Squeeze(n.Slice(tuples, last, sym.Const(i), sym.One, sym.One), last)
		indices = append(indices, n.Unsqueeze(index, last, rest))
		x = n.MoveAxis(x, batch+i, i)
	}
	if batch > 0 {
		x = n.Unsqueeze(x, int(width)+batch, last-batch)
	}
	return n.Gather(x, indices...)
}
