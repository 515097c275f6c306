package onnx

import (
	"slices"
	"strings"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
)

// windows slide over images.
var windows = family{
	"AveragePool":   averagePool,
	"Conv":          conv,
	"ConvTranspose": convTranspose,
	"LpPool":        lpPool,
	"MaxPool":       maxPool,
}

// maxWindow bounds each parameter of a window, so that their products cannot overflow.
const maxWindow = 1<<30 - 1

// perAxis returns an attribute of count values, which are least if it is absent.
func (n *node) perAxis(name string, count, least int) []int {
	list := n.ints(name)
	if len(list) == 0 {
		return repeat(least, count)
	}
	if len(list) != count || slices.Min(list) < least || slices.Max(list) > maxWindow {
		n.invalid("its %s is %v, and must be %d values from %d to 2^30", name, list, count, least)
	}
	return list
}

// slides reads how a window of so many taps moves over x.
func (n *node) slides(x *ir.Value, taps []int) []ir.Slide {
	axes := len(taps)
	strides, dilations, pads := n.perAxis("strides", axes, 1), n.perAxis("dilations", axes, 1), n.perAxis("pads", 2*axes, 0)
	slides := make([]ir.Slide, axes)
	for i := range slides {
		s := ir.Slide{Taps: taps[i], Stride: strides[i], Dilation: dilations[i]}
		switch n.autoPad() {
		case "NOTSET":
			s.Before, s.After = sym.Const(pads[i]), sym.Const(pads[axes+i])
		case "SAME_UPPER":
			s.Before, s.After = samePadding(s, x.Dim(2+i))
		case "SAME_LOWER":
			s.After, s.Before = samePadding(s, x.Dim(2+i))
		}
		slides[i] = s
	}
	return slides
}

func (n *node) autoPad() string {
	return n.choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
}

// samePadding returns the halves of the padding that leaves ⌈length/stride⌉ positions.
func samePadding(s ir.Slide, length sym.Dim) (smaller, larger sym.Dim) {
	stride := sym.Const(s.Stride)
	lastStart := sym.Mul(sym.Div(sym.Sub(length, sym.One), stride), stride)
	total := sym.Max(sym.Sub(sym.Add(lastStart, sym.Const(s.Reach())), length), sym.Zero)
	smaller = sym.Div(total, sym.Const(2))
	return smaller, sym.Sub(total, smaller)
}

// perChannel shapes a vector so that it broadcasts along the channels of x.
func (n *node) perChannel(v, x *ir.Value) *ir.Value {
	n.Same(v.Len(), x.Dim(1), "it has %v values for %v channels")
	return n.Reshape(v, ir.With(ir.Ones(x.Rank()-1), 0, v.Len())...)
}

// convSlides reads how the filters w move over x.
func (n *node) convSlides(x, w *ir.Value) []ir.Slide {
	if n.has("kernel_shape") {
		return n.slides(x, n.kernelShape(x))
	}
	var taps []int
	for _, length := range w.Shape[2:] {
		taps = append(taps, n.fixed(length, "the size of its filters"))
	}
	return n.slides(x, taps)
}

// withBias adds a bias, which may be nil, to each channel.
func (n *node) withBias(y, bias *ir.Value) *ir.Value {
	if bias == nil {
		return y
	}
	return n.Binary(expr.Add, y, n.perChannel(bias, y))
}

func conv(n *node) *ir.Value {
	x := n.ranked(0, 3)
	w := n.exactly(1, x.Rank())
	return n.withBias(n.Conv(x, w, n.convSlides(x, w), n.positive("group", 1)), n.optional(2))
}

func convTranspose(n *node) *ir.Value {
	x := n.ranked(0, 3)
	w, groups := n.exactly(1, x.Rank()), n.positive("group", 1)
	slides, extra, wanted := n.convSlides(x, w), n.perAxis("output_padding", x.Rank()-2, 0), n.ints("output_shape")
	if len(wanted) != 0 && len(wanted) != len(slides) && len(wanted) != x.Rank() {
		n.invalid("its output_shape is %v, for an input of %d axes", wanted, x.Rank())
	}
	shape := ir.With(x.Shape, 1, sym.Mul(w.Dim(1), sym.Const(groups)))
	for i := range slides {
		s, length := &slides[i], &shape[2+i]
		n.Same(w.Dim(2+i), sym.Const(s.Taps), "the filters have %v taps along an axis, and kernel_shape says %v")
		full := sym.Add(s.Span(x.Dim(2+i)), sym.Const(extra[i]))
		switch {
		case len(wanted) > 0:
			*length = sym.Const(wanted[len(wanted)-len(slides)+i])
			s.Before = n.cutBefore(full, *length)
		case strings.HasPrefix(n.autoPad(), "SAME"):
			*length = sym.Mul(x.Dim(2+i), sym.Const(s.Stride))
			s.Before = n.cutBefore(full, *length)
		default:
			*length = sym.Sub(full, sym.Add(s.Before, s.After))
		}
		s.After = sym.Sub(s.Span(x.Dim(2+i)), sym.Add(s.Before, *length))
	}
	n.SameType(x, w)
	n.Same(x.Dim(1), w.Dim(0), "the input has %v channels, and the filters need %v")
	n.quotient(x.Dim(1), sym.Const(groups))
	y := n.Emit(ir.ConvTranspose{Slides: slides, Groups: groups}, ir.Type{DType: x.DType, Shape: n.lengths(shape)}, x, w)
	return n.withBias(y, n.optional(2))
}

// cutBefore is how much of its start a transposed convolution drops, to have a length.
func (n *node) cutBefore(full, length sym.Dim) sym.Dim {
	excess := sym.Max(sym.Sub(full, length), sym.Zero)
	if n.autoPad() == "SAME_UPPER" {
		return sym.Div(excess, sym.Const(2))
	}
	return sym.CeilDiv(excess, sym.Const(2))
}

func (n *node) pool(op dnn.PoolOp) *ir.Value {
	x := n.ranked(0, 3)
	return n.Pool(ir.Pool{Op: op, Slides: n.slides(x, n.kernelShape(x)), Ceil: n.flag("ceil_mode")}, x)
}

func (n *node) kernelShape(x *ir.Value) []int {
	n.need("kernel_shape")
	return n.perAxis("kernel_shape", x.Rank()-2, 1)
}

func maxPool(n *node) *ir.Value {
	y, numbering := n.pool(dnn.MaxPool), dnn.WithinTensor
	if n.flag("storage_order") {
		numbering = dnn.WithinTensorColumnMajor
	}
	if n.wants(1) {
		n.setOutput(1, n.Emit(ir.ArgPool{Pool: y.Def.Op.(ir.Pool), Numbering: numbering}, integers(y.Shape...), n.in(0)))
	}
	return y
}

func averagePool(n *node) *ir.Value {
	if n.flag("count_include_pad") {
		return n.pool(dnn.AveragePoolWithPadding)
	}
	return n.pool(dnn.AveragePool)
}

// lpPool takes sums from means, with padding enough that every window is whole.
func lpPool(n *node) *ir.Value {
	before, after := n.powers()
	x, taps := n.Unary(before, n.widened(n.floats(0))), 1.0
	slides, shape := n.slides(x, n.kernelShape(x)), n.pool(dnn.AveragePool).Shape
	for i, s := range slides {
		slides[i].After = sym.Max(sym.Sub(s.Span(shape[2+i]), sym.Add(s.Before, x.Dim(2+i))), sym.Zero)
		taps *= float64(s.Taps)
	}
	means := n.Reshape(n.Pool(ir.Pool{Op: dnn.AveragePoolWithPadding, Slides: slides}, x), shape...)
	return n.Cast(n.Unary(after, n.times(means, taps)), n.in(0).DType)
}
