package onnx

import (
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/onnx/proto"
	"github.com/shale-go/shale/graph/internal/sym"
)

// An inner is a node as seen from within a body of its own: its methods build there.
type inner struct {
	*node
	body *ir.Body
}

func (n *node) within(body *ir.Body) inner {
	im, s, copied := *n.importing, *n.scope, *n
	im.Builder, s.importing, copied.scope = body.Builder, &im, &s
	in := inner{&copied, body}
	s.values, s.initializers = map[string]*ir.Value{}, nil
	s.outer = func(name string) *ir.Value { return in.capture(n.value(name)) }
	return in
}

// capture returns the body's own value for a tensor or a container from around it.
func (in inner) capture(v *ir.Value) *ir.Value {
	if v == nil {
		return nil
	}
	c, ok := asContainer(v)
	if !ok {
		return in.body.Capture(v)
	}
	if c.isPacked() {
		c.elements, c.table = in.capture(c.elements), in.capture(c.table)
	}
	c.list = each(c.list, in.capture)
	return c.value()
}

// graph returns an attribute that is a subgraph of so many inputs and outputs.
func (n *node) graph(name string, inputs, outputs int) *proto.Graph {
	g := n.need(name).Graph
	if g == nil {
		n.invalid("its %s is not a graph", name)
	}
	if has := len(Inputs(g)); has != inputs || len(g.Outputs) != outputs {
		n.invalid("its %s has %d inputs and %d outputs, and must have %d and %d", name, has, len(g.Outputs), inputs, outputs)
	}
	return g
}

// expand imports a subgraph where n builds, and returns its outputs.
func (n *node) expand(g *proto.Graph, args ...*ir.Value) []*ir.Value {
	s := n.newScope(g.Nodes, g.Initializers, n.opsets)
	s.function, s.caller, s.outer = n.function, n.caller, n.value
	for i, in := range Inputs(g) {
		s.define(in.Name, args[i])
	}
	s.importNodes()
	return each(g.Outputs, func(out proto.ValueInfo) *ir.Value { return s.needed(out.Name) })
}

// loop is [ir.Builder.Loop] for values that may be containers. What is known of
// a carried container's tensors widens until the body keeps to it.
func (n *node) loop(trips sym.Dim, initial []*ir.Value, trip func(in inner, number *ir.Value, carried []*ir.Value) ir.Trip) []*ir.Value {
	forms := each(initial, formOf)
	parts := n.toTensors(forms, initial)
	results := n.Loop(trips, parts, func(body *ir.Body, number *ir.Value, carried []*ir.Value) ir.Trip {
		in := n.within(body)
		t := trip(in, number, fromTensors(forms, carried))
		for i, v := range t.Carried {
			wider := n.widen(forms[i], formOf(v))
			if wider.isContainer() != forms[i].isContainer() {
				n.invalid("its body turns carried tensor %d into an optional", i)
			}
			forms[i], t.Revised = wider, t.Revised || !wider.equal(forms[i])
		}
		t.Carried, t.Stacked = in.toTensors(forms, t.Carried), each(t.Stacked, n.tensor)
		return t
	})
	return append(fromTensors(forms, results), results[len(parts):]...)
}
