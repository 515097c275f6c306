package onnx

import (
	"math"

	"github.com/shale-go/shale/graph/internal/host"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

var signalOperators = family{
	"BlackmanWindow":  cosineWindow(0.42, -0.5, 0.08),
	"DFT":             dft,
	"HammingWindow":   cosineWindow(25.0/46, -21.0/46),
	"HannWindow":      cosineWindow(0.5, -0.5),
	"MelWeightMatrix": melWeights,
	"STFT":            stft,
}

// cosineWindow sums a multiple of each harmonic, from the constant one up.
func cosineWindow(multiples ...float64) importer {
	return func(n *node) *ir.Value {
		length := n.length(n.size(0))
		period := sym.Sub(length, sym.Const(1-min(n.int("periodic", 1), 1)))
		return n.compute(n.dtypeOr("output_datatype", tensor.Float32), func(f *formula) expr.Expr {
			turns, sum := expr.Div(f.real(n.Iota(length)), f.size(tensor.Float64, period)), expr.Const(multiples[0])
			for i, multiple := range multiples[1:] {
				sum = expr.Add(sum, scaled(expr.Cos(scaled(turns, 2*math.Pi*float64(i+1))), multiple))
			}
			return sum
		})
	}
}

func melWeights(n *node) *ir.Value {
	bands, length := n.length(n.size(0)), n.length(n.size(1))
	// The mel scale is a logarithm of this, so even steps in mels are even factors.
	warped := func(f *formula, i int) expr.Expr { return plus(scaled(f.real(n.scalar(i)), 1.0/700), 1) }
	edges := n.compute(tensor.Float64, func(f *formula) expr.Expr {
		count := sym.Add(bands, sym.Const(2))
		factor := expr.Pow(expr.Div(warped(f, 4), warped(f, 3)), expr.Div(f.real(n.Iota(count)), f.size(tensor.Float64, count)))
		hertz := scaled(plus(expr.Mul(warped(f, 3), factor), -1), 700)
		return expr.Floor(expr.Div(expr.Mul(hertz, f.size(tensor.Float64, sym.Add(length, sym.One))), f.real(n.scalar(2))))
	})
	return n.compute(n.dtypeOr("output_datatype", tensor.Float32), func(f *formula) expr.Expr {
		edge := func(i int) expr.Expr { return f.read(n.part(edges, 0, sym.Const(i), bands)) }
		bin, peak := f.real(n.counting(oneSide(length), 1)), edge(1)
		foot := expr.Select(expr.Less(bin, peak), edge(0), edge(2))
		slope := onlyIf(expr.Not(expr.Equal(foot, peak)), expr.ReLU(expr.Div(expr.Sub(bin, foot), expr.Sub(peak, foot))))
		return expr.Select(expr.Equal(bin, peak), like(bin, 1), slope)
	})
}

// oneSide counts the distinct points in the spectrum of a real signal.
func oneSide(length sym.Dim) sym.Dim { return sym.Add(sym.Div(length, sym.Const(2)), sym.One) }

func dft(n *node) *ir.Value {
	x, inverse, oneSided := n.ranked(0, 2), n.flag("inverse"), n.flag("onesided")
	axis, last := sym.Const(n.int("axis", 1)), x.Rank()-1
	if n.optional(2) != nil {
		axis = n.size(2)
	} else if n.opset >= 20 {
		axis = sym.Const(-2)
	}
	axis = fromEnd(axis, sym.Const(x.Rank()))
	n.Require(sym.And(sym.LessEqual(sym.Zero, axis), sym.Less(axis, sym.Const(last))), "a signal cannot lie along axis %v", axis)
	lines := n.Reshape(x, append(n.around(x.Shape[:last], axis), x.Dim(last))...)
	lines = n.Transpose(lines, 0, 2, 1, 3)
	length := lines.Dim(2)
	if n.optional(1) != nil {
		length = n.size(1)
	} else if inverse && oneSided {
		length = sym.Mul(sym.Sub(length, sym.One), sym.Const(2))
	}
	y := n.fourier(lines, length, inverse, oneSided)
	shape := n.spread([]sym.Dim{axis}, y.Shape[2:3], ir.With(x.Shape, last, y.Dim(3)))
	return n.Reshape(n.Transpose(y, 0, 2, 1, 3), shape...)
}

func stft(n *node) *ir.Value {
	x, step, window := n.in(0), n.size(1), n.optional(2)
	if x.Rank() == 2 { // PyTorch's exporter leaves out a real signal's last axis
		x = n.Unsqueeze(x, 2, 1)
	} else {
		x = n.exactly(0, 3)
	}
	length := x.Dim(1)
	if n.optional(3) != nil {
		length = n.length(n.size(3))
	} else if window != nil {
		length = window.Len()
	}
	n.Require(sym.Less(sym.Zero, step), "its frame_step is %v, and must be positive", step)
	count := sym.Add(sym.Div(n.length(sym.Sub(x.Dim(1), length)), step), sym.One)
	frames := n.Take(x, 1, n.compute(tensor.Int64, func(f *formula) expr.Expr {
		return expr.Add(expr.Mul(f.read(n.counting(count, 1)), f.size(tensor.Int64, step)), f.read(n.Iota(length)))
	}))
	if window != nil {
		frames = n.Binary(expr.Mul, frames, n.Unsqueeze(n.shaped(window, "the window", length), 1, 1))
	}
	return n.fourier(frames, length, false, n.int("onesided", 1) != 0)
}

// maxBasis is the longest transform that is one product with a constant matrix,
// which runs on any device.
const maxBasis = 1024

// fourier transforms x, which is [batch, batch, points, parts].
func (n *node) fourier(x *ir.Value, length sym.Dim, inverse, oneSided bool) *ir.Value {
	n.floats(0)
	n.Require(sym.Less(sym.Zero, length), "a transform cannot have length %v", length)
	n.Require(sym.Equal(x.Dim(3), sym.Clamp(x.Dim(3), sym.One, sym.Const(2))), "a signal's last axis has length %v, and must have 1 or 2", x.Dim(3))
	points, parts := sym.Max(length, sym.Zero), sym.Const(2)
	if oneSided && inverse {
		parts = sym.One
	} else if oneSided {
		points = oneSide(points)
	}
	transform := func(rows *ir.Value) *ir.Value {
		args := []*ir.Value{n.Cast(rows, tensor.Float64), n.Size(tensor.Int64, length)}
		result := ir.Type{DType: tensor.Float64, Shape: []sym.Dim{rows.Dim(0), points, parts}}
		return n.Cast(n.Host(&ir.Host{Run: host.Fourier(inverse)}, args, result)[0], x.DType)
	}
	var y *ir.Value
	if width := sym.Mul(x.Dim(2), x.Dim(3)); width.IsConst() && length.IsConst() && sym.Max(x.Dim(2), length).Within(1, maxBasis) {
		identity := n.Binary(expr.Equal, n.counting(width, 1), n.Iota(width))
		y = n.MatMul(n.mergeAxes(x, 2, 4), n.flatten(transform(n.splitAxis(identity, 1, x.Shape[2:]...)), 1))
	} else {
		y = transform(n.mergeAxes(x, 0, 2))
	}
	return n.Reshape(y, x.Dim(0), x.Dim(1), points, parts)
}
