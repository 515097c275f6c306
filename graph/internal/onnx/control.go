package onnx

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/onnx/proto"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

var controlFlow = family{"If": ifOf, "Loop": loopOf, "Scan": scanOf, "SequenceMap": sequenceMap}

// A branch is one side of an If, imported on trial.
type branch struct {
	inner
	graph   *proto.Graph
	outputs []*ir.Value
	misfit  error // why it cannot run on these shapes
}

func (n *node) tryBranch(g *proto.Graph) *branch {
	b := &branch{inner: n.within(n.NewBody()), graph: g}
	if b.misfit = ir.Catch(func() { b.outputs = b.expand(g) }); !errors.Is(b.misfit, tensor.ErrShape) && !errors.Is(b.misfit, tensile.ErrIndex) {
		ir.Rethrow(b.misfit)
	}
	return b
}

func ifOf(n *node) *ir.Value {
	cond := sym.Not(sym.Equal(n.size(0), sym.Zero))
	graphs := []*proto.Graph{n.graph("else_branch", 0, len(n.outputs)), n.graph("then_branch", 0, len(n.outputs))}
	if side, known := cond.Int(); known {
		return n.setOutputs(n.expand(graphs[side]))
	}
	then, otherwise := n.tryBranch(graphs[1]), n.tryBranch(graphs[0])
	// Where only one branch can be compiled, the run must take that one.
	only := func(b *branch, taken sym.Dim, why string) *ir.Value {
		n.Require(taken, strings.ReplaceAll(why, "%", "%%"))
		return n.setOutputs(n.expand(b.graph))
	}
	switch {
	case then.misfit != nil:
		return only(otherwise, sym.Not(cond), "the branch taken cannot run: "+then.misfit.Error())
	case otherwise.misfit != nil:
		return only(then, cond, "the branch taken cannot run: "+otherwise.misfit.Error())
	}
	forms := make([]form, len(n.outputs))
	for i := range forms {
		x, y := then.outputs[i], otherwise.outputs[i]
		forms[i] = n.widen(formOf(x), formOf(y))
		switch {
		case forms[i].isContainer() || x.Rank() == y.Rank():
		case x.Len() == sym.One && y.Len() == sym.One:
			shape := ir.Ones(max(x.Rank(), y.Rank()))
			then.outputs[i], otherwise.outputs[i] = then.Reshape(x, shape...), otherwise.Reshape(y, shape...)
		default:
			// PyTorch writes this for squeeze, whose author expects the axis to go.
			return only(then, cond, "its branches differ in rank, so only the first was compiled; fix the inputs' shapes when compiling")
		}
	}
	results := n.If(cond, then.body, otherwise.body, then.toTensors(forms, then.outputs), otherwise.toTensors(forms, otherwise.outputs))
	return n.setOutputs(fromTensors(forms, results))
}

func loopOf(n *node) *ir.Value {
	count := max(len(n.inputs)-2, 0)
	g := n.graph("body", 2+count, 1+max(len(n.outputs), count))
	ports := Inputs(g)
	trips := sym.Const(math.MaxInt64)
	if n.optional(0) != nil {
		trips = n.size(0)
	}
	if n.optional(1) != nil {
		trips = sym.Select(n.size(1), trips, sym.Zero)
	}
	initial := make([]*ir.Value, count)
	for i := range initial {
		if initial[i] = n.anything(2 + i); ports[2+i].Optional {
			initial[i] = optionalOf(initial[i]).value()
		}
	}
	return n.setOutputs(n.loop(trips, initial, func(in inner, number *ir.Value, carried []*ir.Value) ir.Trip {
		// Models declare these two as scalars or as vectors of one. In a trip, the condition held.
		number = in.Reshape(number, ir.Ones(len(ports[0].Shape))...)
		holds := in.Reshape(in.Tensor(tensor.Scalar(true)), ir.Ones(len(ports[1].Shape))...)
		outputs := in.expand(g, slices.Concat([]*ir.Value{number, holds}, carried)...)
		again := in.tensor(outputs[0])
		in.Same(again.Len(), sym.One, "its body's condition has %v elements, and must have %v")
		return ir.Trip{Again: in.Cast(again, tensor.Bool), Carried: outputs[1 : 1+count], Stacked: outputs[1+count:]}
	}))
}
