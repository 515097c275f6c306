package onnx

import (
	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/onnx/proto"
)

// A scope holds the names of a graph, of one call of a function, or of one use of a subgraph.
type scope struct {
	*importing
	opsets map[string]int
	nodes  []*proto.Node

	values       map[string]*ir.Value // nil for a function's input that was left out
	initializers map[string]*proto.Tensor

	// These are set for a function, and for the subgraphs in it.
	function *proto.Function
	caller   *node

	// outer is set for a subgraph, and finds the names around it.
	outer func(name string) *ir.Value
}

func (im *importing) newScope(nodes []*proto.Node, initializers []*proto.Tensor, opsets map[string]int) *scope {
	s := &scope{importing: im, opsets: opsets, nodes: nodes, values: map[string]*ir.Value{}, initializers: map[string]*proto.Tensor{}}
	for _, t := range initializers {
		s.initializers[t.Name] = t
	}
	return s
}

func (s *scope) define(name string, v *ir.Value) {
	if _, ok := s.values[name]; ok {
		s.Fail(errs.ErrModel, "%q is defined twice", name)
	}
	s.set(name, v)
}

func (s *scope) set(name string, v *ir.Value) {
	if most := s.Graph.Bounds.Rank; v != nil && v.Rank() > most {
		s.Fail(errs.ErrLimit, "%q has %d axes, and the limit on rank is %d", name, v.Rank(), most)
	}
	s.values[name] = v
}

// value returns what a name stands for.
func (s *scope) value(name string) *ir.Value {
	v, ok := s.values[name]
	switch {
	case ok:
	case s.initializers[name] != nil:
		v = s.stored(s.initializers[name])
	case s.outer != nil && name != "":
		v = s.outer(name)
	default:
		s.Fail(errs.ErrModel, "nothing defines %q", name)
	}
	s.set(name, v)
	return v
}

// needed is value for a name that must not be a function's input that was left out.
func (s *scope) needed(name string) *ir.Value {
	v := s.value(name)
	if v == nil {
		s.Fail(errs.ErrModel, "%q is left out, and is needed", name)
	}
	return v
}

func (s *scope) importNodes() {
	nodes, err := Sorted(s.nodes)
	s.Must(err)
	for _, n := range nodes {
		s.importNode(n)
	}
}
