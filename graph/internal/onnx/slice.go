package onnx

import (
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// sliceOperators cut tensors apart, and put them together.
var sliceOperators = family{
	"CenterCropPad": centerCropPad,
	"Concat":        func(n *node) *ir.Value { return n.Concat(n.axis(1, n.in(0).Rank()), n.all()...) },
	"Pad":           pad,
	"Slice":         slice,
	"Split":         split,
	"Trilu":         trilu,
}

func slice(n *node) *ir.Value {
	x, starts, ends := n.in(0), n.neededSizes(1, "starts"), n.neededSizes(2, "ends")
	axes, steps := n.sizes(3, "axes"), n.sizes(4, "steps")
	if axes == nil {
		axes = sym.Consts(ir.Axes(0, len(starts))...)
	}
	if steps == nil {
		steps = ir.Ones(len(starts))
	}
	starts = n.spread(axes, starts, repeat(sym.Zero, x.Rank()))
	ends = n.spread(axes, ends, x.Shape)
	steps = n.spread(axes, steps, ir.Ones(x.Rank()))
	for axis, length := range x.Shape {
		step := sym.Clamp(steps[axis], sym.Const(-sym.MaxSize), sym.Const(sym.MaxSize))
		backwards := sym.Less(step, sym.Zero) // which moves both limits down by 1
		last := sym.Sub(length, backwards)
		start := sym.Clamp(fromEnd(starts[axis], length), sym.Zero, last)
		end := sym.Clamp(fromEnd(ends[axis], length), sym.Neg(backwards), last)
		if starts[axis] != sym.Zero || ends[axis] != length || step != sym.One {
			x = n.Slice(x, axis, start, stepsBetween(n, start, end, step), step)
		}
	}
	return x
}

func split(n *node) *ir.Value {
	x, lengths := n.in(0), n.lengths(n.sizes(1, "split"))
	axis, parts := n.axis(0, x.Rank()), len(n.outputs)
	if len(lengths) == 0 && parts > 0 { // equal, but for a shorter last one
		each := sym.CeilDiv(x.Shape[axis], sym.Const(parts))
		lengths = append(repeat(each, parts-1), n.length(sym.Sub(x.Shape[axis], sym.Mul(each, sym.Const(parts-1)))))
	}
	if len(lengths) != parts {
		n.invalid("it has %d lengths for %d outputs", len(lengths), parts)
	}
	return n.setOutputs(n.cut(x, axis, lengths...))
}

func pad(n *node) *ir.Value {
	x, axes := n.in(0), n.sizes(3, "axes")
	if axes == nil {
		axes = sym.Consts(ir.Axes(0, x.Rank())...)
	}
	attribute := "pads"
	if n.has("paddings") {
		attribute = "paddings"
	}
	pads, none := n.neededSizes(1, attribute), repeat(sym.Zero, x.Rank())
	before, after := n.spread(axes, pads[:len(pads)/2], none), n.spread(axes, pads[len(pads)/2:], none)
	for axis := range x.Rank() {
		// Negative padding crops.
		head, tail := sym.Max(sym.Neg(before[axis]), sym.Zero), sym.Max(sym.Neg(after[axis]), sym.Zero)
		x = n.part(x, axis, head, n.length(sym.Sub(x.Shape[axis], sym.Add(head, tail))))
		if head, tail = sym.Max(before[axis], sym.Zero), sym.Max(after[axis], sym.Zero); head != sym.Zero || tail != sym.Zero {
			x = n.padAxis(x, axis, head, tail)
		}
	}
	return x
}

func centerCropPad(n *node) *ir.Value {
	x, axes := n.in(0), sym.Consts(n.ints("axes")...)
	if !n.has("axes") {
		axes = sym.Consts(ir.Axes(0, x.Rank())...)
	}
	for axis, want := range n.spread(axes, n.lengths(n.neededSizes(1, "shape")), x.Shape) {
		kept, two := sym.Min(want, x.Shape[axis]), sym.Const(2)
		x = n.part(x, axis, sym.Div(sym.Sub(x.Shape[axis], kept), two), kept)
		if missing := sym.Sub(want, kept); missing != sym.Zero {
			x = n.padAxis(x, axis, sym.Div(missing, two), sym.Sub(missing, sym.Div(missing, two)))
		}
	}
	return x
}

func (n *node) padAxis(x *ir.Value, axis int, before, after sym.Dim) *ir.Value {
	mode := n.choice("mode", "constant", "edge", "reflect", "wrap")
	if mode == "constant" {
		value := n.Scalar(x.DType, n.float("value", 0))
		if n.optional(2) != nil {
			value = n.scalar(2)
		}
		fill := func(length sym.Dim) *ir.Value { return n.Broadcast(value, ir.With(x.Shape, axis, length)...) }
		return n.Concat(axis, fill(before), x, fill(after))
	}
	arg := func(i int) expr.Expr { return expr.Arg(i, tensor.Int64) }
	position, length := expr.Sub(arg(0), arg(1)), arg(2)
	last := expr.Sub(length, like(length, 1))
	var source expr.Expr
	switch mode {
	case "edge":
		source = expr.Min(expr.ReLU(position), last)
	case "wrap":
		source = floorMod(position, length)
	case "reflect":
		period := expr.Max(expr.Add(last, last), like(last, 1))
		phase := floorMod(position, period)
		source = expr.Min(phase, expr.Sub(period, phase))
	}
	positions := n.Iota(sym.Sum(before, x.Shape[axis], after))
	return n.Take(x, axis, n.Map(tensor.Int64, source, positions, n.Size(tensor.Int64, before), n.Size(tensor.Int64, x.Shape[axis])))
}

func trilu(n *node) *ir.Value {
	x, k := n.ranked(0, 2), n.Size(tensor.Int64, sym.Zero)
	if n.optional(1) != nil {
		k = n.scalar(1)
	}
	diagonal := n.Binary(expr.Sub, n.positions(x, x.Rank()-1), n.positions(x, x.Rank()-2))
	keeps := expr.LessEqual
	if n.int("upper", 1) != 0 {
		keeps = swapped(keeps)
	}
	return n.Where(n.Binary(keeps, diagonal, k), x, n.Scalar(x.DType, 0))
}
