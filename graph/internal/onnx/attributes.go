package onnx

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/onnx/proto"
	"github.com/shale-go/shale/tensile/tensor"
)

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

// dtypeOr is dtype for an attribute that may be absent.
func (n *node) dtypeOr(name string, otherwise tensor.DType) tensor.DType {
	if n.int(name, 0) == 0 {
		return otherwise
	}
	return n.dtype(name)
}

// floatList returns an attribute's floats, or none if it is absent.
func (n *node) floatList(name string) []float32 {
	if !n.has(name) {
		return nil
	}
	return slices.Clone(n.need(name).Floats)
}

// positive returns an attribute that counts something.
func (n *node) positive(name string, otherwise int) int {
	count := n.int(name, otherwise)
	if count < 1 || count > maxWindow {
		n.invalid("its %s is %d, and must be from 1 to 2^30", name, count)
	}
	return count
}
