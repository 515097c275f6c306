package onnx

import (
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

// exactly is in for an input that must have just so many axes.
func (n *node) exactly(i, rank int) *ir.Value {
	if n.in(i).Rank() != rank {
		n.Fail(tensor.ErrShape, "its input %d is %v, and must have %d axes", i, n.in(i).Type, rank)
	}
	return n.in(i)
}

// floats is in for an input that must be floating-point.
func (n *node) floats(i int) *ir.Value {
	if !n.in(i).DType.IsFloat() {
		n.Fail(tensor.ErrDType, "its input %d must be floating-point, not %v", i, n.in(i).DType)
	}
	return n.in(i)
}

// given returns an input, or nil if it is left out or, as exporters also write that, empty.
func (n *node) given(i int) *ir.Value {
	if v := n.optional(i); v != nil && v.Len() != sym.Zero {
		return v
	}
	return nil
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

// size returns an input of one integer, for use as a size.
func (n *node) size(i int) sym.Dim { return n.number(n.scalar(i)) }

// number returns the one integer in v, for use as a size.
func (n *node) number(v *ir.Value) sym.Dim { return n.Ints(n.fold(v))[0] }

// fixed returns a size that must not vary.
func (n *node) fixed(d sym.Dim, what string) int {
	known, ok := d.Int()
	if !ok {
		n.unsupported("%s varies; fix the inputs' shapes when compiling", what)
	}
	return int(known)
}

// setOutputs gives n all its outputs, and returns the first.
func (n *node) setOutputs(values []*ir.Value) *ir.Value {
	for i, v := range values {
		n.setOutput(i, v)
	}
	return first(values)
}

// refuse fails if the node has any input from first on, or sets any of the attributes.
func (n *node) refuse(first int, attributes ...string) {
	for i := first; i < len(n.inputs); i++ {
		if n.optional(i) != nil {
			n.unsupported("its input %d", i)
		}
	}
	for _, name := range attributes {
		if n.flag(name) {
			n.unsupported("its attribute %s", name)
		}
	}
}
