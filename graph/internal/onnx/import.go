// Package onnx imports ONNX's operators, and their old forms, as instructions.
//
// To add an operator, write its importer in its family's file and list it in
// that file's table. An importer fails through its [node], never by returning
// an error, and computes on symbolic sizes, so that one function serves fixed
// shapes, dynamic ones, and sizes that are known only at run time.
package onnx

import (
	"runtime"

	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/graph/internal/fold"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/onnx/proto"
)

// Import returns the swept graph of a model that passed [Check]. Shapes
// overrides what it declares of its inputs.
func Import(m *proto.Model, shapes map[string][]int, bounds *ir.Bounds) (*ir.Graph, error) {
	nodes, err := Measure(m, bounds.Limits)
	if err != nil {
		return nil, err
	}
	im := &importing{Builder: ir.NewBuilder(&ir.Graph{Bounds: bounds}), functions: functionsOf(m), effort: &effort{left: nodes*maxRepeats + spareImports}}
	err = ir.Catch(func() {
		s := im.newScope(m.Graph.Nodes, m.Graph.Initializers, m.Opsets)
		s.importInputs(Inputs(m.Graph), shapes)
		s.importNodes()
		s.importOutputs(m.Graph.Outputs)
	})
	if err != nil {
		return nil, err
	}
	im.Graph.Sweep()
	return im.Graph, nil
}

// importing is the state of a call of Import.
type importing struct {
	*ir.Builder
	functions map[functionKey]*proto.Function
	effort    *effort
}

// effort is shared by all bodies. It bounds what [Measure] cannot foresee: a body is imported again
// when its shapes turn out to vary, with those within it, and a function may be handed a graph.
type effort struct {
	left  int // nodes that may still be imported
	depth int
}

const maxRepeats, spareImports = 64, 1 << 13

func (im *importing) stored(t *proto.Tensor) *ir.Value {
	layout, err := t.Layout()
	im.Must(err)
	return im.Constant(t.Name, ir.TypeOf(layout), t.ReadInto)
}

func (s *scope) importNode(p *proto.Node) {
	outer, name := s.Nodes, NameOf(p)
	if s.caller != nil {
		name = s.caller.name + "/" + name
	}
	s.Nodes = []ir.Node{{Name: name, OpType: p.OpType}}
	if s.effort.left--; s.effort.left < 0 {
		s.Fail(errs.ErrUnsupported, "the bodies around it must be compiled more than %d times over before their shapes settle", maxRepeats)
	}
	if s.effort.depth > s.Graph.Bounds.Nesting {
		s.Must(s.Graph.Bounds.TooDeep())
	}
	s.effort.depth++
	defer func() { s.effort.depth-- }()
	n := &node{scope: s, proto: p, name: name, opset: s.opsets[p.Domain], outputs: make([]*ir.Value, len(p.Outputs))}
	for _, input := range p.Inputs {
		var v *ir.Value
		if input != "" {
			v = s.value(input)
		}
		n.inputs = append(n.inputs, v)
	}
	n.build()
	for i, output := range p.Outputs {
		if output == "" {
			continue
		}
		if n.outputs[i] == nil {
			s.Fail(errs.ErrUnsupported, "its output %d, %q", i, output)
		}
		s.define(output, n.fold(n.outputs[i]))
	}
	s.Nodes = outer
}

func (n *node) build() {
	defer func() {
		// Importers check what they can name. This keeps a malformed node that they
		// did not foresee from ending the caller's process.
		caught := recover()
		if err, ok := caught.(runtime.Error); ok {
			n.invalid("its inputs or attributes are malformed (%v)", err)
		} else if caught != nil {
			panic(caught)
		}
	}()
	p := n.proto
	if f := n.functions[functionKey{p.Domain, p.OpType, p.Overload}]; f != nil {
		n.call(f)
		return
	}
	if n.opset == 0 {
		n.invalid("the model imports no opset for its domain %q", p.Domain)
	}
	n.setOutput(0, operators[OperatorOf(p)](n))
}

// fold computes v now if it is a small constant, so that later nodes can look at it.
func (n *node) fold(v *ir.Value) *ir.Value {
	if _, done := ir.DefinedBy[ir.Literal](v); done || !v.Constant || !v.IsSmall() {
		return v
	}
	return fold.Constant(n.Builder, v)
}

// call expands a function that the model defines.
func (n *node) call(f *proto.Function) {
	s := n.newScope(f.Nodes, nil, f.Opsets)
	s.function, s.caller = f, n
	for i, name := range f.Inputs {
		s.define(name, first(n.inputs[min(i, len(n.inputs)):]))
	}
	s.importNodes()
	for i, name := range f.Outputs {
		n.setOutput(i, s.value(name))
	}
}
