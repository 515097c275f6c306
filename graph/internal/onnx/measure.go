package onnx

import (
	"fmt"

	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/graph/internal/limit"
	"github.com/shale-go/shale/graph/internal/onnx/proto"
)

// Measure counts a model's nodes as if its functions were expanded, and refuses one that has
// too many or nests too deep. It visits each function once, however often that is called.
func Measure(m *proto.Model, limits limit.Limits) (nodes int, err error) {
	r := ruler{limits: limits, functions: functionsOf(m), known: map[*proto.Function]*size{}}
	whole, err := r.measure(m.Graph.Nodes, 0)
	return whole.nodes, err
}

type size struct{ nodes, nesting int }

type ruler struct {
	limits    limit.Limits
	functions map[functionKey]*proto.Function
	known     map[*proto.Function]*size // nil while it is being measured
}

func (r *ruler) measure(nodes []*proto.Node, depth int) (whole size, err error) {
	if depth > r.limits.Nesting {
		return whole, r.limits.TooDeep()
	}
	add := func(inner size, failure error) {
		if err == nil {
			whole, err = size{limit.Sum(whole.nodes, inner.nodes), max(whole.nesting, inner.nesting+1)}, failure
		}
	}
	whole.nodes = len(nodes)
	for _, n := range nodes {
		if f := r.functions[functionKey{n.Domain, n.OpType, n.Overload}]; f != nil {
			add(r.call(n, f, depth+1))
		}
		for _, a := range n.Attributes {
			if a.Graph != nil && err == nil {
				add(r.measure(a.Graph.Nodes, depth+1))
			}
		}
		switch {
		case err != nil:
			return whole, err
		case whole.nodes > r.limits.Nodes:
			return whole, r.limits.TooManyNodes()
		case depth+whole.nesting > r.limits.Nesting:
			return whole, r.limits.TooDeep()
		}
	}
	return whole, nil
}

func (r *ruler) call(n *proto.Node, f *proto.Function, depth int) (size, error) {
	switch known, met := r.known[f]; {
	case known != nil:
		return *known, nil
	case met:
		return size{}, fmt.Errorf("node %q: %w: the function %q calls itself", NameOf(n), errs.ErrModel, f.Name)
	}
	r.known[f] = nil
	body, err := r.measure(f.Nodes, depth)
	r.known[f] = &body
	return body, err
}
