package onnx

import (
	"slices"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// windows slide over images.
var windows = family{
	"AveragePool": averagePool,
	"Conv":        conv,
	"MaxPool":     func(n *node) *ir.Value { return n.pool(dnn.MaxPool) },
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
	mode := n.choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
	slides := make([]ir.Slide, axes)
	for i := range slides {
		s := ir.Slide{Taps: taps[i], Stride: strides[i], Dilation: dilations[i]}
		switch mode {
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

func conv(n *node) *ir.Value {
	x, w, groups := n.ranked(0, 3), n.in(1), n.int("group", 1)
	if w.Rank() != x.Rank() {
		n.Fail(tensor.ErrShape, "its input, %v, and its filters, %v, must have one rank", x.Type, w.Type)
	}
	taps, fixed := sym.Ints(w.Shape[2:])
	if n.has("kernel_shape") {
		taps = n.perAxis("kernel_shape", x.Rank()-2, 1)
	} else if !fixed {
		n.unsupported("filters whose size varies")
	}
	if groups < 1 || groups > maxWindow {
		n.invalid("its group is %d, and must be positive", groups)
	}
	y := n.Conv(x, w, n.slides(x, taps), groups)
	if bias := n.optional(2); bias != nil {
		y = n.Binary(expr.Add, y, n.perChannel(bias, y))
	}
	return y
}

func (n *node) pool(op dnn.PoolOp) *ir.Value {
	x := n.ranked(0, 3)
	n.need("kernel_shape")
	slides := n.slides(x, n.perAxis("kernel_shape", x.Rank()-2, 1))
	return n.Pool(ir.Pool{Op: op, Slides: slides, Ceil: n.flag("ceil_mode")}, x)
}

func averagePool(n *node) *ir.Value {
	if n.flag("count_include_pad") {
		return n.pool(dnn.AveragePoolWithPadding)
	}
	return n.pool(dnn.AveragePool)
}
