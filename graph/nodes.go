package graph

import (
	"fmt"
	"maps"
	"slices"

	"github.com/shale-go/shale/graph/internal/onnx"
	"github.com/shale-go/shale/graph/internal/onnx/proto"
)

// A Node is one use of an operator in a model.
type Node struct {
	// Name is the model's, or that of the first output if it gives none.
	Name string
	// Op is the operator, named as for [Builder.Op].
	Op string
	// Inputs and Outputs name values; "" is one that is left out. After a node's own
	// inputs come the values that its bodies take from around them.
	Inputs, Outputs []string
	// Attributes has each attribute as text for people, such as "strides=[2 2]".
	Attributes []string
}

// Nodes returns the nodes of the main graph, each after those that it reads.
func (m *Model) Nodes() []Node {
	nodes := make([]Node, len(m.proto.Graph.Nodes))
	for i, n := range m.proto.Graph.Nodes {
		nodes[i] = Node{Name: onnx.NameOf(n), Op: onnx.OperatorOf(n), Inputs: slices.Clone(onnx.NamesRead(n)), Outputs: slices.Clone(n.Outputs)}
		for _, a := range n.Attributes {
			nodes[i].Attributes = append(nodes[i].Attributes, a.Name+"="+attributeText(a))
		}
	}
	return nodes
}

// Weights describes the main graph's initializers.
func (m *Model) Weights() []Port {
	var ports []Port
	for _, t := range m.proto.Graph.Initializers {
		ports = append(ports, portOf(t))
	}
	return ports
}

// Opsets returns the version of each operator set that the model uses, the standard one being "".
func (m *Model) Opsets() map[string]int { return maps.Clone(m.proto.Opsets) }

// ExternalDataFiles returns the files of external data that were found beside an ONNX file,
// as sorted, slash-separated paths from its folder. A saved program needs none.
func (m *Model) ExternalDataFiles() []string {
	if m.ahead != nil {
		return nil
	}
	own, files := m.proto.Files()
	delete(files, own)
	return slices.Sorted(maps.Keys(files))
}

func portOf(t *proto.Tensor) Port {
	dtype, _ := t.Type.DType() // zero if shale lacks it
	return Port{Name: t.Name, DType: dtype, Shape: dimsOf(convert[int](t.Dims))}
}

func attributeText(a *proto.Attribute) string {
	switch {
	case a.Tensor != nil:
		port := portOf(a.Tensor)
		return fmt.Sprintf("%v%v", port.DType, port.Shape)
	case a.Graph != nil:
		return fmt.Sprintf("{%d nodes}", len(a.Graph.Nodes))
	case a.Type != nil:
		return "{a type}"
	case len(a.Strings) > 0:
		return listText("%q", a.Strings)
	case len(a.Floats) > 0:
		return listText("%v", a.Floats)
	}
	return listText("%v", a.Ints)
}

func listText[T any](format string, list []T) string {
	if len(list) == 1 {
		return fmt.Sprintf(format, list[0])
	}
	return fmt.Sprintf(format, list)
}
