package onnx

import (
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// gathers read through indices.
var gathers = family{
	"Gather":          gather,
	"GatherElements":  gatherElements,
	"GatherND":        gatherND,
	"ReverseSequence": reverseSequence,
}

func gather(n *node) *ir.Value {
	x, indices := n.in(0), n.in(1)
	axis := n.axis(0, x.Rank())
	if indices.Rank() > 0 || indices.Ints == nil || indices.DType == tensor.Bool {
		return n.take(x, axis, indices)
	}
	// One position that is known before the run is a view.
	index, length := indices.Ints[0], x.Shape[axis]
	n.Require(sym.And(sym.LessEqual(sym.Neg(length), index), sym.Less(index, length)), "index %v is outside an axis of length %v", index, length)
	return n.Squeeze(n.part(x, axis, fromEnd(index, length), sym.One), axis)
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
			x = n.part(x, other, sym.Zero, length)
		}
	}
	return n.takeAlong(x, axis, indices)
}

// takeAlong is x with indices, which has its rank, in place of the positions along an axis.
func (n *node) takeAlong(x *ir.Value, axis int, indices *ir.Value) *ir.Value {
	return n.Gather(n.Unsqueeze(n.MoveAxis(x, axis, 0), 1+axis, 1), indices)
}

func reverseSequence(n *node) *ir.Value {
	x, batch, time := n.ranked(0, 2), n.int("batch_axis", 1), n.int("time_axis", 0)
	if batch+time != 1 || batch*time != 0 {
		n.invalid("its batch_axis and time_axis are %d and %d; one must be 0 and the other 1", batch, time)
	}
	lengths := n.Unsqueeze(n.shaped(n.in(1), "sequence_lens", x.Dim(batch)), 1, x.Rank()-batch-1)
	return n.takeAlong(x, time, n.compute(tensor.Int64, func(f *formula) expr.Expr {
		step, last := f.read(n.positions(x, time)), plus(f.as(tensor.Int64, lengths), -1)
		return expr.Select(expr.Less(last, step), step, expr.Sub(last, step))
	}))
}

func gatherND(n *node) *ir.Value {
	x, tuples, batch := n.in(0), n.ranked(1, 1), n.int("batch_dims", 0)
	last := tuples.Rank() - 1
	width := n.fixed(tuples.Shape[last], "the last axis of its indices")
	if width < 1 || batch < 0 || batch > last || width > x.Rank()-batch {
		n.Fail(tensor.ErrShape, "%v cannot index %v after %d batch axes", tuples.Type, x.Type, batch)
	}
	rest := x.Rank() - batch - width
	var indices []*ir.Value
	for i := range width {
		index := n.at(tuples, last, i)
		indices = append(indices, n.Unsqueeze(index, last, rest))
		x = n.MoveAxis(x, batch+i, i)
	}
	if batch > 0 {
		x = n.Unsqueeze(x, width+batch, last-batch)
	}
	return n.Gather(x, indices...)
}
