package onnx

import (
	"cmp"
	"maps"
	"slices"

	"github.com/shale-go/shale/graph/internal/onnx/proto"
)

// NameOf returns a node's name, or that of its first output if it has none.
func NameOf(n *proto.Node) string {
	if len(n.Outputs) == 0 {
		return n.Name
	}
	return cmp.Or(n.Name, n.Outputs[0])
}

// OperatorOf returns a node's key in the tables of operators.
func OperatorOf(n *proto.Node) string {
	if n.Domain == "" {
		return n.OpType
	}
	return n.Domain + "." + n.OpType
}

// NamesRead lists a node's inputs, and the names that its subgraphs take from around them.
func NamesRead(n *proto.Node) []string {
	names := n.Inputs
	for _, a := range n.Attributes {
		if a.Graph != nil {
			names = slices.Concat(names, outerNames(a.Graph))
		}
	}
	return names
}

func outerNames(g *proto.Graph) []string {
	names := make(map[string]bool)
	for _, out := range g.Outputs {
		names[out.Name] = true
	}
	for _, n := range g.Nodes {
		for _, name := range NamesRead(n) {
			names[name] = true
		}
	}
	for _, n := range g.Nodes {
		for _, name := range n.Outputs {
			delete(names, name)
		}
	}
	for _, in := range g.Inputs {
		delete(names, in.Name)
	}
	for _, t := range g.Initializers {
		delete(names, t.Name)
	}
	return slices.Sorted(maps.Keys(names))
}
