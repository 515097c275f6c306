package onnx

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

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

// cut splits an axis into parts of the given lengths.
func (n *node) cut(x *ir.Value, axis int, lengths ...sym.Dim) (parts []*ir.Value) {
	n.Same(x.Dim(axis), sym.Sum(lengths...), "an axis of length %v cannot be split into parts that add up to %v")
	start := sym.Zero
	for _, length := range lengths {
		parts, start = append(parts, n.part(x, axis, start, length)), sym.Add(start, length)
	}
	return parts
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

// positions returns the int64 tensor that holds, for each element of x, its position along an axis.
func (n *node) positions(x *ir.Value, axis int) *ir.Value {
	return n.counting(x.Shape[axis], x.Rank()-axis-1)
}

// fitted requires that v broadcasts to the shape of x, and returns it so.
func (n *node) fitted(v, x *ir.Value) *ir.Value { return n.Broadcast(v, x.Shape...) }

// plusOptional adds y, unless that is nil.
func (n *node) plusOptional(x, y *ir.Value) *ir.Value {
	if y == nil {
		return x
	}
	return n.Binary(expr.Add, x, n.fitted(y, x))
}
