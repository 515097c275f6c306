package onnx

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/tensor"
)

// A form is what is known of a container. The zero form is a plain tensor's.
type form struct {
	ir.Container
	// vacant says that it holds no tensor, so that Shape means nothing.
	vacant bool
}

func (f form) isContainer() bool { return f.Sequence || f.Optional }

func (f form) equal(g form) bool {
	return f.Optional == g.Optional && f.vacant == g.vacant && (f.Shape == nil) == (g.Shape == nil) && slices.Equal(f.Shape, g.Shape)
}

// A container is a sequence or an optional. It exists only while importing.
//
// As long as its tensors can be counted it is a list of them, and costs nothing
// at run time. Otherwise it is packed, as [ir.Container] describes.
type container struct {
	form
	list            []*ir.Value
	absent          bool
	elements, table *ir.Value
}

// Traits lets a container pose as a value's definition, so that it can have a name.
func (container) Traits() ir.Traits { return ir.Traits{Name: "container"} }

func (c container) value() *ir.Value { return &ir.Value{Def: &ir.Instr{Op: c}} }

func asContainer(v *ir.Value) (container, bool) { return ir.DefinedBy[container](v) }

// tensor fails if v is a container.
func (n *node) tensor(v *ir.Value) *ir.Value {
	if _, ok := asContainer(v); ok {
		n.Fail(tensor.ErrDType, "it is given a sequence or an optional where it needs a tensor")
	}
	return v
}

func (c container) isPacked() bool { return c.table != nil }

func (c container) length() sym.Dim {
	if c.isPacked() {
		return c.table.Dim(0)
	}
	return sym.Const(len(c.list))
}

// present is 0 for an optional that is absent, and otherwise 1.
func (c container) present() sym.Dim {
	switch {
	case c.absent:
		return sym.Zero
	case c.isPacked() && c.Optional:
		return c.elements.Dim(0)
	}
	return sym.One
}

// formOf returns v's form. A tensor's has the type and shape that it would give a container.
func formOf(v *ir.Value) form {
	if c, ok := asContainer(v); ok {
		return c.form
	}
	shape := each(v.Shape, func(d sym.Dim) int {
		if size, fixed := d.Int(); fixed {
			return int(size)
		}
		return -1
	})
	return form{Container: ir.Container{DType: v.DType, Shape: shape}}
}

// widen returns the form of a value that is of either form.
func (n *node) widen(f, g form) form {
	if !f.isContainer() && !g.isContainer() {
		return f
	}
	if f.Sequence != g.Sequence {
		n.Fail(tensor.ErrDType, "a value is a sequence in one place, and a tensor in another")
	}
	f.Optional = f.Optional || g.Optional
	return n.admit(f, g)
}

// admit returns f, widened to hold g's tensors too.
func (n *node) admit(f, g form) form {
	switch {
	case f.DType != g.DType:
		n.Fail(tensor.ErrDType, "the tensors of a sequence or an optional must have one type, and are %v and %v", f.DType, g.DType)
	case g.vacant:
	case f.vacant:
		f.Shape, f.vacant = g.Shape, false
	case g.Shape == nil || len(f.Shape) != len(g.Shape):
		f.Shape = nil
	default:
		f.Shape = slices.Clone(f.Shape)
		for axis, size := range f.Shape {
			if size != g.Shape[axis] {
				f.Shape[axis] = -1
			}
		}
	}
	return f
}

func emptySequence(dtype tensor.DType) container {
	return container{form: form{Container: ir.Container{Sequence: true, DType: dtype}, vacant: true}}
}

func (n *node) sequenceOf(dtype tensor.DType, list ...*ir.Value) container {
	c := emptySequence(dtype)
	for _, v := range list {
		c.form = n.admit(c.form, formOf(n.tensor(v)))
	}
	c.list = list
	return c
}

// optionalOf returns the optional that holds v, or v if that is one.
func optionalOf(v *ir.Value) container {
	c, ok := asContainer(v)
	if !ok {
		c = container{form: formOf(v), list: []*ir.Value{v}}
	}
	c.Optional = true
	return c
}

// pack returns c's elements, as a vector, and its table.
func (im *importing) pack(c container) (elements, table *ir.Value) {
	if c.isPacked() {
		return im.Reshape(c.elements, c.elements.Dim(1)), c.table
	}
	vectors := []*ir.Value{im.Tensor(tensor.New(c.DType, 0))}
	rows := []*ir.Value{im.Tensor(tensor.New(tensor.Int64, 0, ir.TableWidth))}
	for _, v := range c.list {
		row := make([]sym.Dim, ir.TableWidth)
		row[ir.TableCount], row[ir.TableRank] = v.Len(), sym.Const(v.Rank())
		copy(row[ir.TableShape:], v.Shape)
		vectors, rows = append(vectors, im.Reshape(v, v.Len())), append(rows, im.Unsqueeze(im.Sizes(row...), 0, 1))
	}
	return im.Concat(0, vectors...), im.Concat(0, rows...)
}

// toTensors returns the tensors that values travel as, given their forms at the other end.
func (im *importing) toTensors(forms []form, values []*ir.Value) []*ir.Value {
	var tensors []*ir.Value
	for i, v := range values {
		c, ok := asContainer(v)
		switch {
		case !forms[i].isContainer():
			tensors = append(tensors, v)
			continue
		case !ok:
			c = optionalOf(v)
		}
		elements, table := im.pack(c)
		tensors = append(tensors, im.Reshape(elements, c.present(), elements.Len()), table)
	}
	return tensors
}

// fromTensors undoes toTensors. It ignores any tensors that are left over.
func fromTensors(forms []form, tensors []*ir.Value) []*ir.Value {
	values := make([]*ir.Value, len(forms))
	for i, f := range forms {
		if values[i], tensors = tensors[0], tensors[1:]; f.isContainer() {
			values[i], tensors = container{form: f, elements: values[i], table: tensors[0]}.value(), tensors[1:]
		}
	}
	return values
}
