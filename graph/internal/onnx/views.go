package onnx

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/tensor"
)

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

// positive returns an attribute that counts something.
func (n *node) positive(name string, otherwise int) int {
	count := n.int(name, otherwise)
	if count < 1 || count > maxWindow {
		n.invalid("its %s is %d, and must be from 1 to 2^30", name, count)
	}
	return count
}

// floatList returns an attribute's floats, or none if it is absent.
func (n *node) floatList(name string) []float32 {
	if !n.has(name) {
		return nil
	}
	return slices.Clone(n.need(name).Floats)
}

// dtypeOr is dtype for an attribute that may be absent.
func (n *node) dtypeOr(name string, otherwise tensor.DType) tensor.DType {
	if n.int(name, 0) == 0 {
		return otherwise
	}
	return n.dtype(name)
}

// shaped requires that v has a shape, and returns it. The error calls it what.
func (n *node) shaped(v *ir.Value, what string, shape ...sym.Dim) *ir.Value {
	if v.Rank() != len(shape) {
		n.Fail(tensor.ErrShape, "%s is %v, and must have %d axes", what, v.Type, len(shape))
	}
	for axis, length := range shape {
		n.Same(v.Shape[axis], length, what+" is %v long on an axis where it must be %v")
	}
	return n.Reshape(v, shape...)
}

// part takes count positions along an axis, from start on.
func (n *node) part(x *ir.Value, axis int, start, count sym.Dim) *ir.Value {
	return n.Slice(x, axis, start, count, sym.One)
}

// at takes one position along an axis, and drops the axis.
func (n *node) at(x *ir.Value, axis, position int) *ir.Value {
	return n.Squeeze(n.part(x, axis, sym.Const(position), sym.One), axis)
}

func (n *node) reversed(x *ir.Value, axis int) *ir.Value {
	return n.Slice(x, axis, sym.Sub(x.Shape[axis], sym.One), x.Shape[axis], sym.Const(-1))
}

// splitAxis makes several axes of one.
func (n *node) splitAxis(x *ir.Value, axis int, lengths ...sym.Dim) *ir.Value {
	return n.Reshape(x, slices.Concat(x.Shape[:axis], lengths, x.Shape[axis+1:])...)
}

// mergeAxes makes one axis of those from first up to, but without, end.
func (n *node) mergeAxes(x *ir.Value, first, end int) *ir.Value {
	return n.Reshape(x, slices.Concat(x.Shape[:first], []sym.Dim{sym.Product(x.Shape[first:end]...)}, x.Shape[end:])...)
}

// around merges a shape into three axes: all before the given one, that one, and
// all after. The axis may be known only at run time.
func (n *node) around(shape []sym.Dim, axis sym.Dim) []sym.Dim {
	three, met := ir.Ones(3), sym.Zero
	for i, is := range n.mask([]sym.Dim{axis}, len(shape)) {
		for k, belongs := range []sym.Dim{sym.Not(sym.Or(met, is)), is, met} {
			three[k] = sym.Mul(three[k], sym.Select(belongs, shape[i], sym.One))
		}
		met = sym.Or(met, is)
	}
	return three
}

// counting returns 0 to length-1 along an axis that has so many after it.
func (n *node) counting(length sym.Dim, after int) *ir.Value {
	return n.Unsqueeze(n.Iota(length), 1, after)
}

// filled returns a tensor that repeats one number.
func (n *node) filled(dtype tensor.DType, value float64, shape ...sym.Dim) *ir.Value {
	return n.Broadcast(n.Scalar(dtype, value), shape...)
}

// widened is x in its compute type.
func (n *node) widened(x *ir.Value) *ir.Value { return n.Cast(x, x.DType.Compute()) }
