// Package proto decodes ONNX's protobuf messages into plain structs. It notes
// where large tensors lie and skips them, until [Tensor.Read] is called.
//
// The numbers in its switches are the field numbers of onnx.proto.
package proto

import (
	"errors"
	"math"

	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/graph/internal/limit"
)

// Model is a ModelProto.
type Model struct {
	Opsets    map[string]int // by domain, the standard one being ""
	Graph     *Graph
	Functions []*Function

	file      *File           // nil if it was built in Go
	locations map[string]bool // of its external data
}

// Graph is a GraphProto.
type Graph struct {
	Nodes           []*Node
	Initializers    []*Tensor
	Inputs, Outputs []ValueInfo
}

// Function is a FunctionProto: an operator that the model itself defines.
type Function struct {
	Domain, Name, Overload string
	Inputs, Outputs        []string
	Defaults               []*Attribute
	Nodes                  []*Node
	Opsets                 map[string]int
}

// Node is a NodeProto. An empty name among its inputs or outputs is one left out.
type Node struct {
	Name                     string
	Domain, OpType, Overload string
	Inputs, Outputs          []string
	Attributes               []*Attribute
}

// Attribute is an AttributeProto. A single value is a list of one.
type Attribute struct {
	Name string
	// Ref names the attribute of the enclosing function that gives the value.
	Ref     string
	Ints    []int64
	Floats  []float32
	Strings []string
	Tensor  *Tensor
	Graph   *Graph
	Type    *ValueInfo
}

// Attribute returns the attribute of that name, or nil.
func (n *Node) Attribute(name string) *Attribute {
	for _, a := range n.Attributes {
		if a.Name == name {
			return a
		}
	}
	return nil
}

// Decode decodes the model that the file holds.
func (s *File) Decode(limits limit.Limits) (*Model, error) {
	m := &Model{Opsets: map[string]int{}, file: s, locations: map[string]bool{}}
	err := s.decode(func(d *decoder) {
		d.locations, d.limits = m.locations, limits
		if s.isLFSPointer() {
			d.fail(errors.New("this is a Git LFS pointer; fetch the model with git lfs pull"))
			return
		}
		for f := range d.fields(d.whole()) {
			switch f.number {
			case 7:
				m.Graph = d.graph(f)
			case 8:
				d.opset(f, m.Opsets)
			case 25:
				m.Functions = append(m.Functions, d.function(f))
			}
		}
		if m.Graph == nil {
			d.fail(errors.New("it holds no graph"))
		}
		if d.err != nil && !errors.Is(d.err, errs.ErrLimit) {
			d.err = notONNX(d.err)
		}
	})
	return m, err
}

func notONNX(cause error) error {
	return errors.New("not a whole ONNX model file, nor a saved program: " + cause.Error())
}

func (d *decoder) domain(f field) string {
	if name := d.text(f); name != "ai.onnx" {
		return name
	}
	return ""
}

func (d *decoder) opset(message field, into map[string]int) {
	domain, version := "", 0
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			domain = d.domain(f)
		case 2:
			version = int(min(f.value, math.MaxInt32))
		}
	}
	into[domain] = version
}

func (d *decoder) graph(message field) *Graph {
	g := new(Graph)
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			g.Nodes = append(g.Nodes, d.node(f))
		case 5:
			g.Initializers = append(g.Initializers, d.tensor(f))
		case 11:
			g.Inputs = append(g.Inputs, d.valueInfo(f))
		case 12:
			g.Outputs = append(g.Outputs, d.valueInfo(f))
		}
	}
	return g
}

func (d *decoder) function(message field) *Function {
	fn := &Function{Opsets: map[string]int{}}
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			fn.Name = d.text(f)
		case 4:
			fn.Inputs = append(fn.Inputs, d.text(f))
		case 5:
			fn.Outputs = append(fn.Outputs, d.text(f))
		case 7:
			fn.Nodes = append(fn.Nodes, d.node(f))
		case 9:
			d.opset(f, fn.Opsets)
		case 10:
			fn.Domain = d.domain(f)
		case 11:
			fn.Defaults = append(fn.Defaults, d.attribute(f))
		case 13:
			fn.Overload = d.text(f)
		}
	}
	return fn
}

func (d *decoder) node(message field) *Node {
	if d.nodes++; d.nodes > d.limits.Nodes {
		d.fail(d.limits.TooManyNodes())
	}
	n := new(Node)
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			n.Inputs = append(n.Inputs, d.text(f))
		case 2:
			n.Outputs = append(n.Outputs, d.text(f))
		case 3:
			n.Name = d.text(f)
		case 4:
			n.OpType = d.text(f)
		case 5:
			n.Attributes = append(n.Attributes, d.attribute(f))
		case 7:
			n.Domain = d.domain(f)
		case 8:
			n.Overload = d.text(f)
		}
	}
	return n
}

func (d *decoder) attribute(message field) *Attribute {
	a := new(Attribute)
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			a.Name = d.text(f)
		case 2, 7:
			a.Floats = d.appendFloats(a.Floats, f)
		case 3, 8:
			a.Ints = d.appendInts(a.Ints, f)
		case 4, 9:
			a.Strings = append(a.Strings, d.text(f))
		case 5:
			a.Tensor = d.tensor(f)
		case 6:
			a.Graph = d.graph(f)
		case 14:
			a.Type = new(ValueInfo)
			d.valueType(f, a.Type)
		case 21:
			a.Ref = d.text(f)
		}
	}
	return a
}
