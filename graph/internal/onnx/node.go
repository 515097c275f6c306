package onnx

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/onnx/proto"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/tensor"
)

// A node is what an importer works with: the node's inputs and attributes, and
// all the methods of [ir.Builder].
type node struct {
	*scope
	proto *proto.Node
	name  string
	// opset is the version of the node's domain that the model uses.
	opset           int
	inputs, outputs []*ir.Value // nil where left out
}

func (n *node) invalid(format string, args ...any) { n.Fail(errs.ErrModel, format, args...) }

func (n *node) unsupported(format string, args ...any) { n.Fail(errs.ErrUnsupported, format, args...) }

// optional returns an input, or nil if it is left out.
func (n *node) optional(i int) *ir.Value {
	if i >= len(n.inputs) || n.inputs[i] == nil {
		return nil
	}
	return n.in(i)
}

// in returns an input that must be there.
func (n *node) in(i int) *ir.Value { return n.tensor(n.anything(i)) }

// anything is in for an input that may be a sequence or an optional.
func (n *node) anything(i int) *ir.Value {
	if i >= len(n.inputs) || n.inputs[i] == nil {
		n.invalid("its input %d is missing", i)
	}
	return n.inputs[i]
}

// ranked is in for an input that must have so many axes or more.
func (n *node) ranked(i, least int) *ir.Value {
	if n.in(i).Rank() < least {
		n.Fail(tensor.ErrShape, "its input %d is %v, and must have %d axes or more", i, n.in(i).Type, least)
	}
	return n.in(i)
}

// all returns the inputs of an operator that takes one or more.
func (n *node) all() []*ir.Value {
	for i := range max(len(n.inputs), 1) {
		n.in(i)
	}
	return n.inputs
}

// wants reports whether the model asks for an output.
func (n *node) wants(i int) bool { return i < len(n.outputs) && n.proto.Outputs[i] != "" }

func (n *node) setOutput(i int, v *ir.Value) {
	if n.wants(i) {
		n.outputs[i] = v
	}
}

// attribute returns an attribute, or nil. In a function, it follows a reference to the caller's.
func (n *node) attribute(name string) *proto.Attribute {
	a := n.proto.Attribute(name)
	if a == nil || a.Ref == "" || n.caller == nil {
		return a
	}
	if given := n.caller.attribute(a.Ref); given != nil {
		return given
	}
	return (&proto.Node{Attributes: n.function.Defaults}).Attribute(a.Ref)
}

func (n *node) has(name string) bool { return n.attribute(name) != nil }

// need fails unless the node has an attribute.
func (n *node) need(name string) *proto.Attribute {
	if !n.has(name) {
		n.invalid("its attribute %s is missing", name)
	}
	return n.attribute(name)
}

// first returns a list's first element. Some writers leave out a value that is zero.
func first[T any](list []T) (value T) {
	if len(list) > 0 {
		value = list[0]
	}
	return value
}

func (n *node) int(name string, otherwise int) int {
	if a := n.attribute(name); a != nil {
		return int(first(a.Ints))
	}
	return otherwise
}

func (n *node) flag(name string) bool { return n.int(name, 0) != 0 }

func (n *node) float(name string, otherwise float64) float64 {
	if a := n.attribute(name); a != nil {
		return float64(first(a.Floats))
	}
	return otherwise
}

// choice returns a string attribute that must be one of choices, the first being the default.
func (n *node) choice(name string, choices ...string) string {
	if !n.has(name) || first(n.need(name).Strings) == "" {
		return choices[0]
	}
	text := first(n.need(name).Strings)
	if !slices.Contains(choices, text) {
		n.invalid("its %s is %q, and must be one of %q", name, text, choices)
	}
	return text
}

// ints returns a list of integers, which is nil if the attribute is absent.
func (n *node) ints(name string) []int {
	a := n.attribute(name)
	if a == nil {
		return nil
	}
	list := make([]int, len(a.Ints))
	for i, x := range a.Ints {
		list[i] = int(x)
	}
	return list
}

func (n *node) dtype(name string) tensor.DType {
	a := n.need(name)
	code := proto.DataType(first(a.Ints))
	if len(a.Strings) > 0 {
		code = proto.DataTypeNamed(a.Strings[0])
	}
	dtype, err := code.DType()
	n.Must(err)
	return dtype
}

// sizes returns integers that old opsets give as an attribute and new ones as
// an input. It is nil if the node has neither.
func (n *node) sizes(input int, attribute string) []sym.Dim {
	if v := n.optional(input); v != nil {
		return n.Ints(n.fold(v))
	}
	if n.has(attribute) {
		return sym.Consts(n.ints(attribute)...)
	}
	return nil
}

// neededSizes is sizes for a list that the node must have.
func (n *node) neededSizes(input int, attribute string) []sym.Dim {
	list := n.sizes(input, attribute)
	if list == nil {
		n.invalid("its %s is missing", attribute)
	}
	return list
}

// scalar returns an input of one element as a value of rank 0.
func (n *node) scalar(i int) *ir.Value {
	n.Same(n.in(i).Len(), sym.One, "an input has %v elements, and must have %v")
	return n.Reshape(n.in(i))
}
