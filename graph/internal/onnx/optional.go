package onnx

import (
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/tensor"
)

// optionals make and read values that may be absent.
var optionals = family{
	"Optional":           optional,
	"OptionalGetElement": func(n *node) *ir.Value { return n.contentOf(n.anything(0)) },
	"OptionalHasElement": optionalHasElement,
}

func optional(n *node) *ir.Value {
	if first(n.inputs) != nil {
		return optionalOf(n.inputs[0]).value()
	}
	if n.need("type").Type == nil {
		n.invalid("its attribute type is not a type")
	}
	declared := n.need("type").Type
	dtype, err := declared.Type.DType()
	n.Must(err)
	c := emptySequence(dtype)
	c.Sequence, c.Optional, c.absent = declared.Sequence, true, true
	return c.value()
}

func optionalHasElement(n *node) *ir.Value {
	if first(n.inputs) == nil {
		return n.Size(tensor.Bool, sym.Zero)
	}
	return n.Size(tensor.Bool, optionalOf(n.inputs[0]).present())
}

// contentOf returns what an optional holds, or else v itself.
func (n *node) contentOf(v *ir.Value) *ir.Value {
	c, ok := asContainer(v)
	if !ok || !c.Optional {
		return v
	}
	n.Require(sym.Less(sym.Zero, c.present()), "its optional input is absent")
	if c.Optional = false; c.Sequence {
		return c.value()
	}
	return n.member(c, sym.Zero)
}
