package onnx

import (
	"math"

	"github.com/shale-go/shale/graph/internal/host"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// searches pick elements by their values, so most have sizes that depend on data.
var searches = family{
	"Compress":          compress,
	"NonMaxSuppression": nonMaxSuppression,
	"NonZero":           nonZero,
	"TopK":              topK,
	"TfIdfVectorizer":   tfIdf,
	"Unique":            unique,
}

func topK(n *node) *ir.Value {
	x, counts := n.in(0), n.neededSizes(1, "k")
	if len(counts) != 1 {
		n.invalid("its k has %d elements, and must have 1", len(counts))
	}
	axis := n.axis(-1, x.Rank())
	positions := n.Sort(ir.Sort{Axis: axis, Descending: n.int("largest", 1) != 0}, x, n.length(counts[0]))
	n.setOutput(1, positions)
	return n.takeAlong(x, axis, positions)
}

// integers is the type of an int64 tensor.
func integers(shape ...sym.Dim) ir.Type { return ir.Type{DType: tensor.Int64, Shape: shape} }

// counted returns the first rows of a host instruction's result, as many as another says.
func (n *node) counted(rows, count *ir.Value) *ir.Value {
	return n.part(rows, 0, sym.Zero, sym.Max(n.number(count), sym.Zero))
}

// placesOfTrue lists where x is not zero, in row-major order.
func (n *node) placesOfTrue(x *ir.Value) *ir.Value {
	found := n.Host(&ir.Host{Run: host.NonZero}, []*ir.Value{n.Cast(x, tensor.Bool)}, integers(x.Len()), integers())
	return n.counted(found[0], found[1])
}

func nonZero(n *node) *ir.Value {
	x := n.in(0)
	places := n.placesOfTrue(x)
	strides := make([]sym.Dim, x.Rank())
	for axis := range strides {
		strides[axis] = sym.Product(x.Shape[axis+1:]...)
	}
	column := func(list []sym.Dim) *ir.Value { return n.Unsqueeze(n.Sizes(list...), 1, 1) }
	return n.Binary(expr.Rem, n.Binary(expr.Div, n.Unsqueeze(places, 0, 1), column(strides)), column(x.Shape))
}

// alongAxis returns the first input and its attribute "axis", or else all its elements in a vector.
func (n *node) alongAxis() (x *ir.Value, axis int) {
	if x = n.in(0); n.has("axis") {
		return x, n.axis(0, x.Rank())
	}
	return n.Reshape(x, x.Len()), 0
}

func compress(n *node) *ir.Value {
	x, axis := n.alongAxis()
	return n.Take(x, axis, n.placesOfTrue(n.exactly(1, 1)))
}

func unique(n *node) *ir.Value {
	x, axis := n.alongAxis()
	sorted := n.int("sorted", 1) != 0
	key, run := tensor.Int64, host.Unique[int64](sorted)
	if x.DType.IsFloat() {
		key, run = tensor.Float64, host.Unique[float64](sorted)
	} else if x.DType == tensor.Uint64 {
		key, run = tensor.Uint64, host.Unique[uint64](sorted)
	}
	rows, list := n.flatten(n.Cast(n.MoveAxis(x, axis, 0), key), 1), integers(x.Shape[axis])
	found := n.Host(&ir.Host{Run: run}, []*ir.Value{rows}, list, list, list, integers())
	firsts := n.counted(found[0], found[3])
	n.setOutput(1, firsts)
	n.setOutput(2, found[1])
	n.setOutput(3, n.part(found[2], 0, sym.Zero, firsts.Dim(0)))
	return n.Take(x, axis, firsts)
}

func nonMaxSuppression(n *node) *ir.Value {
	scores := n.Cast(n.exactly(1, 3), tensor.Float32)
	boxes := n.Cast(n.shaped(n.in(0), "boxes", scores.Dim(0), scores.Dim(2), sym.Const(4)), tensor.Float32)
	setting := func(i int, dtype tensor.DType, otherwise float64) *ir.Value {
		if n.given(i) == nil {
			return n.Scalar(dtype, otherwise)
		}
		return n.Cast(n.scalar(i), dtype)
	}
	most, room := setting(2, tensor.Int64, 0), scores.Dim(2)
	if most.Ints != nil {
		room = sym.Clamp(most.Ints[0], sym.Zero, room)
	}
	args := []*ir.Value{boxes, scores, most, setting(3, tensor.Float32, 0), setting(4, tensor.Float32, math.Inf(-1))}
	rows := integers(sym.Product(scores.Dim(0), scores.Dim(1), room), sym.Const(3))
	found := n.Host(&ir.Host{Run: host.Suppress(n.flag("center_point_box"))}, args, rows, integers())
	return n.counted(found[0], found[1])
}
