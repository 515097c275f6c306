package onnx

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/onnx/proto"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/tensor"
)

// A scanner is what a Scan says besides its inputs.
type scanner struct {
	body      *proto.Graph
	states    int
	backwards []int // by scanned input
}

func scanOf(n *node) *ir.Value {
	skipped, directions := 0, "scan_input_directions"
	if n.opset < 9 {
		skipped, directions = 1, "directions"
	}
	count, scanned := len(n.inputs)-skipped, n.int("num_scan_inputs", 0)
	if scanned < 1 || scanned > count || len(n.outputs) < count-scanned {
		n.invalid("it has %d inputs and %d outputs, and scans %d", count, len(n.outputs), scanned)
	}
	s := scanner{n.graph("body", count, len(n.outputs)), count - scanned, n.listOf(directions, scanned)}
	inputs := each(ir.Axes(skipped, len(n.inputs)), n.in)
	if n.opset < 9 {
		return n.setOutputs(s.batches(n, inputs))
	}
	for i, axis := range n.listOf("scan_input_axes", scanned) {
		x := inputs[s.states+i]
		inputs[s.states+i] = n.MoveAxis(x, n.resolve(axis, x.Rank()), 0)
	}
	outputs := s.scan(n, inputs)
	stacks := outputs[s.states:]
	backwards := n.listOf("scan_output_directions", len(stacks))
	for i, axis := range n.listOf("scan_output_axes", len(stacks)) {
		stacks[i] = n.MoveAxis(n.reverseIf(backwards[i], stacks[i]), 0, n.resolve(axis, stacks[i].Rank()))
	}
	return n.setOutputs(outputs)
}

// listOf returns an attribute of count integers, which are 0 if it is absent.
func (n *node) listOf(name string, count int) []int {
	list := n.ints(name)
	if len(list) == 0 {
		return make([]int, count)
	}
	if len(list) != count {
		n.invalid("its %s has %d values, and must have %d", name, len(list), count)
	}
	return list
}

func (n *node) reverseIf(backwards int, x *ir.Value) *ir.Value {
	if backwards == 0 {
		return x
	}
	return n.reversed(x, 0)
}

// commonLength requires that the values agree along their first axis.
func (n *node) commonLength(values []*ir.Value) sym.Dim {
	length := values[0].Dim(0)
	for _, v := range values {
		n.resolve(0, v.Rank())
		length = n.Same(length, v.Dim(0), "it scans inputs of lengths %v and %v, which must agree")
	}
	return length
}

// rows returns one position of each value's first axis. The values are from around the body.
func (in inner) rows(values []*ir.Value, position *ir.Value) []*ir.Value {
	return each(values, func(v *ir.Value) *ir.Value { return in.Take(in.capture(v), 0, position) })
}

// scan runs the body along the first axis of the inputs that are not states.
func (s scanner) scan(n *node, inputs []*ir.Value) []*ir.Value {
	scanned := slices.Clone(inputs[s.states:])
	length := n.commonLength(scanned)
	for i, x := range scanned {
		scanned[i] = n.reverseIf(s.backwards[i], x)
	}
	return n.loop(length, inputs[:s.states], func(in inner, number *ir.Value, states []*ir.Value) ir.Trip {
		outputs := in.expand(s.body, append(states, in.rows(scanned, number)...)...)
		return ir.Trip{Carried: each(outputs[:s.states], in.tensor), Stacked: outputs[s.states:]}
	})
}

// batches is the Scan of opset 8, whose values all start with a batch axis. Each
// member of the batch may have its own length, past which its outputs are 0.
func (s scanner) batches(n *node, inputs []*ir.Value) []*ir.Value {
	lengths := n.optional(0)
	return n.loop(n.commonLength(inputs), nil, func(in inner, member *ir.Value, _ []*ir.Value) ir.Trip {
		rows := in.rows(inputs, member)
		if lengths == nil {
			return ir.Trip{Stacked: s.scan(in.node, rows)}
		}
		in.Same(sym.Const(lengths.Rank()), sym.One, "its sequence_lens has %v axes, and must have %v")
		longest := in.commonLength(rows[s.states:])
		length := in.length(in.Ints(in.Cast(in.rows([]*ir.Value{lengths}, member)[0], tensor.Int64))[0])
		in.Require(sym.LessEqual(length, longest), "a sequence of length %v is in inputs of length %v", length, longest)
		for i := s.states; i < len(rows); i++ {
			rows[i] = in.part(rows[i], 0, sym.Zero, length)
		}
		outputs := s.scan(in.node, rows)
		for i := s.states; i < len(outputs); i++ {
			rest := ir.With(outputs[i].Shape, 0, in.length(sym.Sub(longest, length)))
			outputs[i] = in.Concat(0, outputs[i], in.filled(outputs[i].DType, 0, rest...))
		}
		return ir.Trip{Stacked: outputs}
	})
}
