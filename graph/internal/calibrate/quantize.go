package calibrate

import (
	"math"
	"slices"

	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// Quantize is the pass that makes layers multiply bytes. Those with a name that grids lacks stay as they are.
func Quantize(g *ir.Graph, grids map[string]*Grid) {
	q := quantizer{layers: map[*ir.Instr]*Layer{}, grids: grids, stored: map[*ir.Value]*bytes{}, biased: map[*ir.Value]bool{}}
	for _, l := range Layers(g) {
		if !slices.ContainsFunc(l.Names, func(name string) bool { return grids[name] == nil }) {
			q.layers[l.instr] = l
		}
	}
	q.findImages(g)
	g.Rewrite(q.rewrite)
}

type quantizer struct {
	layers map[*ir.Instr]*Layer
	grids  map[string]*Grid
	// images has the values that need be stored only as bytes, with a layer that reads each.
	images map[*ir.Instr][]*Layer // by Map, and then by argument
	stored map[*ir.Value]*bytes
	biased map[*ir.Value]bool // sums of a product and its correction
}

// bytes is a value on a grid.
type bytes struct {
	levels *ir.Value
	axis   int
	grid   *Grid
}

// findImages finds the Maps, such as residual additions, that alone keep a convolution's input from being stored only as bytes.
func (q *quantizer) findImages(g *ir.Graph) {
	reader, needed := map[*ir.Value]*Layer{}, map[*ir.Value]bool{}
	for _, in := range g.Instrs {
		_, isMap := in.Op.(ir.Map)
		for _, v := range in.Args {
			if l := q.layers[in]; l != nil && l.isConv() {
				reader[v] = l
			} else if _, isInput := ir.DefinedBy[ir.Input](v); !isMap || isInput {
				needed[v] = true
			}
		}
	}
	q.images = map[*ir.Instr][]*Layer{}
	for _, in := range g.Instrs {
		if _, isMap := in.Op.(ir.Map); isMap {
			for _, v := range in.Args {
				l := reader[v]
				if needed[v] || v.Constant {
					l = nil
				}
				q.images[in] = append(q.images[in], l)
			}
		}
	}
}

func (q *quantizer) rewrite(b *ir.Builder, in *ir.Instr) *ir.Value {
	if l := q.layers[in]; l != nil {
		product, bias := l.multiply(b, q.bytesOf(b, in.Args[0], l).levels, q.grids[l.Names[0]])
		sum := b.Binary(expr.Add, product, bias)
		q.biased[sum] = true
		return sum
	}
	for i, l := range q.images[in] {
		if l != nil {
			x := q.bytesOf(b, in.Args[i], l)
			steps, zeros := x.grid.parameters(b, input{x.levels, x.axis})
			in.Args[i].Uses--
			in.Args[i] = b.Dequantize(x.levels, steps, zeros, tensor.Float32)
			in.Args[i].Uses++
		}
	}
	return q.mergeBiases(b, in)
}

// bytesOf returns x as a layer reads it.
func (q *quantizer) bytesOf(b *ir.Builder, x *ir.Value, l *Layer) *bytes {
	grid := q.grids[l.Names[0]]
	if len(grid.Steps) != l.channels || l.isPadded() && !grid.hasOneZero() {
		b.Fail(errs.ErrName, "its calibration is that of another model's layer")
	}
	if s := q.stored[x]; s == nil || s.axis != l.axis || !s.grid.equal(grid) {
		q.stored[x] = &bytes{grid.levels(b, input{x, l.axis}), l.axis, grid}
	}
	return q.stored[x]
}

// mergeBiases adds a layer's own bias to its correction.
func (q *quantizer) mergeBiases(b *ir.Builder, in *ir.Instr) *ir.Value {
	if _, isMap := in.Op.(ir.Map); !isMap || len(in.Args) != 2 || in.Out != expr.Add(expr.Arg(0, tensor.Float32), expr.Arg(1, tensor.Float32)) {
		return nil
	}
	for i, sum := range in.Args {
		bias := in.Args[1-i]
		if q.biased[sum] && bias.Constant && sum.Equal(in.Result().Type) {
			if merged := b.Binary(expr.Add, sum.Def.Args[1], bias); merged.Len() == sum.Def.Args[1].Len() {
				return b.Binary(expr.Add, sum.Def.Args[0], merged)
			}
		}
	}
	return nil
}

// multiply returns the layer's product for levels on a grid, and the bias that it needs.
func (l *Layer) multiply(b *ir.Builder, levels *ir.Value, grid *Grid) (product, bias *ir.Value) {
	var zero *ir.Value                                                         // the bias can stand in for zero points, except at padding
	means, centres := make([]float64, l.channels), make([]float64, l.channels) // in steps
	if l.isPadded() {
		zero = b.Tensor(tensor.Scalar(grid.Zeros[0]))
	}
	for c := range centres {
		means[c] = float64(grid.Means[c]) / float64(grid.Steps[c])
		if centres[c] = means[c]; zero == nil {
			centres[c] += float64(grid.Zeros[c])
		}
	}

	w, scales := l.weights(), make([]float32, l.outputs)
	l.each(func(at, output, channel int) {
		if x := float32(math.Abs(float64(w[at]*grid.Steps[channel]))) / math.MaxInt8; x > scales[output] {
			scales[output] = x
		}
	})
	least := max(slices.Max(scales)*0x1p-36, 0x1p-100) // a dead channel's would keep later passes from folding them all
	for output, scale := range scales {
		scales[output] = max(scale, least)
	}
	rounded, missing := make([]int8, len(w)), make([]float64, l.outputs)
	l.each(func(at, output, channel int) { w[at] *= grid.Steps[channel] / scales[output] })
	for at := 0; at < len(w); at += l.taps {
		roundTaps(rounded[at:at+l.taps], w[at:at+l.taps])
	}
	l.each(func(at, output, channel int) {
		missing[output] += float64(w[at])*means[channel] - float64(rounded[at])*centres[channel]
	})
	biases := make([]float32, l.outputs)
	for output, x := range missing {
		biases[output] = float32(x) * scales[output]
	}

	result, axis := l.instr.Result(), 1
	shape, _ := sym.Ints(l.instr.Args[1].Shape)
	if l.isConv() {
		axis = 0
	}
	x := b.Dequantize(levels, b.Scalar(tensor.Float32, 1), zero, tensor.Float32)
	weights := b.Dequantize(b.Tensor(tensor.From(rounded).Reshape(shape...)), along(b, scales, axis, len(shape)), nil, tensor.Float32)
	if axis = result.Rank() - 1; l.isConv() {
		axis = 1
	}
	return b.Emit(l.instr.Op, result.Type, x, weights), along(b, biases, axis, result.Rank())
}

// roundTaps rounds a window's weights so that their sum is nearest too. Neighbouring
// pixels are alike, so the error in that sum is the one that matters most.
func roundTaps(to []int8, from []float32) {
	var lost float32
	for i, x := range from {
		to[i] = int8(math.RoundToEven(float64(x)))
		lost += x - float32(to[i])
	}
	for range len(from) / 2 {
		if -0.5 <= lost && lost <= 0.5 {
			return
		}
		way, best := float32(math.Copysign(1, float64(lost))), 0
		for i := range from {
			if way*(from[i]-float32(to[i])) > way*(from[best]-float32(to[best])) {
				best = i
			}
		}
		if way*float32(to[best]) == math.MaxInt8 {
			return
		}
		to[best], lost = to[best]+int8(way), lost-way
	}
}
