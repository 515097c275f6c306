// Package onnx imports ONNX's operators, and their old forms, as instructions.
//
// To add an operator, write its importer in its family's file and list it in
// that file's table. An importer fails through its [node], never by returning
// an error, and computes on symbolic sizes, so that one function serves fixed
// shapes, dynamic ones, and sizes that are known only at run time.
package onnx

import (
	"cmp"
	"fmt"
	"runtime"

	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/graph/internal/exec"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/onnx/proto"
)

// Import returns the swept graph of a model that passed [Check]. Shapes
// overrides what it declares of its inputs.
func Import(m *proto.Model, shapes map[string][]int) (*ir.Graph, error) {
	im := &importing{Builder: ir.NewBuilder(new(ir.Graph)), functions: functionsOf(m)}
	err := ir.Catch(func() {
		s := im.newScope(m.Graph.Nodes, m.Graph.Initializers, m.Opsets)
		for i, in := range Inputs(m.Graph) {
			s.define(in.Name, im.input(i, in, shapes))
		}
		s.importNodes()
		declared := make(map[string]bool)
		for _, out := range m.Graph.Outputs {
			if im.Nodes = nil; !declared[out.Name] {
				im.Output(len(declared), out.Name, s.value(out.Name))
				declared[out.Name] = true
			}
		}
	})
	if err != nil {
		return nil, err
	}
	im.Graph.Sweep()
	return im.Graph, nil
}

// Inputs returns the graph's own inputs: those with no initializer.
func Inputs(g *proto.Graph) []proto.ValueInfo {
	constant := make(map[string]bool)
	for _, t := range g.Initializers {
		constant[t.Name] = true
	}
	var inputs []proto.ValueInfo
	for _, in := range g.Inputs {
		if !constant[in.Name] {
			inputs = append(inputs, in)
		}
	}
	return inputs
}

// importing is the state of a call of Import.
type importing struct {
	*ir.Builder
	functions map[functionKey]*proto.Function
	nodes     int // imported so far
}

// maxNodes bounds a model with its functions expanded.
const maxNodes = 1 << 22

func (im *importing) input(index int, in proto.ValueInfo, shapes map[string][]int) *ir.Value {
	if in.Sequence || in.Optional {
		im.Fail(errs.ErrUnsupported, "input %q is a sequence or an optional", in.Name)
	}
	dtype, err := in.Type.DType()
	if err != nil {
		im.Must(fmt.Errorf("input %q: %w", in.Name, err))
	}
	sizes, given := shapes[in.Name]
	if !given {
		if in.Shape == nil {
			im.Fail(errs.ErrUnsupported, "the model does not say how many axes input %q has; give its shape when compiling", in.Name)
		}
		for _, dim := range in.Shape {
			sizes = append(sizes, int(dim.Size))
		}
	}
	return im.Input(index, in.Name, dtype, sizes)
}

func (im *importing) stored(t *proto.Tensor) *ir.Value {
	layout, err := t.Layout()
	im.Must(err)
	return im.Constant(t.Name, ir.TypeOf(layout), t.ReadInto)
}

// A scope holds the names of a graph, or of one call of a function.
type scope struct {
	*importing
	opsets map[string]int
	body   []*proto.Node

	values       map[string]*ir.Value // nil for a function's input that was left out
	initializers map[string]*proto.Tensor
	producers    map[string]*proto.Node
	started      map[*proto.Node]bool

	// These are set for a function.
	function *proto.Function
	caller   *node
}

func (im *importing) newScope(body []*proto.Node, initializers []*proto.Tensor, opsets map[string]int) *scope {
	s := &scope{
		importing: im, opsets: opsets, body: body,
		values: map[string]*ir.Value{}, initializers: map[string]*proto.Tensor{},
		producers: map[string]*proto.Node{}, started: map[*proto.Node]bool{},
	}
	for _, t := range initializers {
		s.initializers[t.Name] = t
	}
	for _, n := range body {
		for _, name := range n.Outputs {
			s.producers[name] = n
		}
	}
	return s
}

func (s *scope) define(name string, v *ir.Value) {
	if _, ok := s.values[name]; ok {
		s.Fail(errs.ErrModel, "%q is defined twice", name)
	}
	s.values[name] = v
}

// value returns what a name stands for, importing its node first if need be:
// some exporters list nodes out of order.
func (s *scope) value(name string) *ir.Value {
	if v, ok := s.values[name]; ok {
		return v
	}
	switch n, t := s.producers[name], s.initializers[name]; {
	case t != nil:
		s.define(name, s.stored(t))
	case n == nil || name == "":
		s.Fail(errs.ErrModel, "nothing defines %q", name)
	case s.started[n]:
		s.Fail(errs.ErrModel, "%q depends on itself", name)
	default:
		s.importNode(n)
	}
	return s.values[name]
}

func (s *scope) importNodes() {
	for _, n := range s.body {
		if !s.started[n] {
			s.importNode(n)
		}
	}
}

// nameOf returns a node's name, or that of its first output if it has none.
func nameOf(n *proto.Node) string {
	if len(n.Outputs) == 0 {
		return n.Name
	}
	return cmp.Or(n.Name, n.Outputs[0])
}

func (s *scope) importNode(p *proto.Node) {
	outer, name := s.Nodes, nameOf(p)
	if s.caller != nil {
		name = s.caller.name + "/" + name
	}
	s.Nodes, s.started[p] = []ir.Node{{Name: name, OpType: p.OpType}}, true
	if s.nodes++; s.nodes > maxNodes {
		s.Fail(errs.ErrUnsupported, "a model of more than %d nodes", maxNodes)
	}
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
	n.setOutput(0, operators[qualified(p.Domain, p.OpType)](n))
}

// fold computes v now if it is a small constant, so that later nodes can look at it.
func (n *node) fold(v *ir.Value) *ir.Value {
	if _, done := ir.DefinedBy[ir.Literal](v); done || !v.Constant || !v.IsSmall() {
		return v
	}
	return exec.Fold(n.Builder, v)
}

// call expands a function that the model defines.
func (n *node) call(f *proto.Function) {
	for outer := n.scope; outer.caller != nil; outer = outer.caller.scope {
		if outer.function == f {
			n.invalid("the function %q calls itself", f.Name)
		}
	}
	s := n.newScope(f.Nodes, nil, f.Opsets)
	s.function, s.caller = f, n
	for i, name := range f.Inputs {
		s.define(name, n.optional(i))
	}
	s.importNodes()
	for i, name := range f.Outputs {
		n.setOutput(i, s.value(name))
	}
}
