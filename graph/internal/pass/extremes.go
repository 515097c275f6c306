package pass

import (
	"math"
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/parallel"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// halfRanges has, for each half type, the magnitudes between which the largest element of
// a tensor should lie. Below that, too many of the others would be subnormal.
var halfRanges = map[tensor.DType]struct{ least, most float64 }{
	tensor.Float16:  {0x1p-12, 65504},
	tensor.BFloat16: {0, 0x1.fep127},
}

// findExtremes returns the values that a half type may be unable to hold: constants outside
// its range, such as those of masks, and all that follows from one until it is normalised.
func findExtremes(g *ir.Graph, half tensor.DType) map[*ir.Value]bool {
	limits, extreme, huge := halfRanges[half], map[*ir.Value]bool{}, map[*ir.Value]bool{}
	magnitudes := largestOfEach(g)
	for i, in := range g.Instrs {
		sources, tiny, tooLarge := in.Args, false, false
		switch in.Op.(type) {
		case ir.Literal, *ir.Weight:
			largest := magnitudes[i]
			tiny, tooLarge = 0 < largest && largest < limits.least, largest > limits.most
		case ir.Attention:
			sources = in.Args[2:3]
		case ir.Softmax, ir.LayerNorm:
			sources = slices.DeleteFunc(slices.Clone(in.Args), func(v *ir.Value) bool { return !v.Constant || is[ir.Softmax](in.Result()) })
		case ir.MatMul, ir.Conv, ir.ConvTranspose, ir.Gather:
			tiny = slices.ContainsFunc(in.Operands(), func(v *ir.Value) bool { return extreme[v] })
		default:
			tiny = in.Op.Traits().View && extreme[in.Args[0]]
		}
		tooLarge = tooLarge || slices.ContainsFunc(sources, func(v *ir.Value) bool { return huge[v] }) ||
			in.Op.Traits().Out && largestConstant(in.Out, map[expr.Expr]float64{}) > limits.most
		for _, v := range in.Results {
			huge[v] = tooLarge && v.DType.IsFloat()
			extreme[v] = huge[v] || tiny
		}
	}
	return extreme
}

// largestConstant returns the largest finite magnitude among the float32 constants that can
// make e's value large. That leaves out what is only compared, or is an outer limit.
func largestConstant(e expr.Expr, known map[expr.Expr]float64) float64 {
	largest, seen := known[e]
	if seen || e.Type() == tensor.Bool {
		return largest
	}
	if c, _ := expr.AsFloat(e); e.Type() == tensor.Float32 && math.Abs(c) <= math.MaxFloat32 {
		largest = math.Abs(c)
	}
	operands := expr.Operands(e)
	for _, x := range operands {
		c, _ := expr.AsFloat(x)
		isLimit := len(operands) == 2 && (c > 0 && e == expr.Min(operands[0], operands[1]) || c < 0 && e == expr.Max(operands[0], operands[1]))
		if !isLimit {
			largest = max(largest, largestConstant(x, known))
		}
	}
	known[e] = largest
	return largest
}

// largestOfEach returns largestOf for each instruction that is a stored constant. It reads several at once.
func largestOfEach(g *ir.Graph) []float64 {
	const maxReaders = 8
	magnitudes := make([]float64, len(g.Instrs))
	ir.Rethrow(parallel.Do(len(g.Instrs), maxReaders, func(i, _ int) (err error) {
		switch in := g.Instrs[i]; in.Op.(type) {
		case ir.Literal, *ir.Weight:
			magnitudes[i], err = largestOf(in.Result())
		}
		return err
	}))
	return magnitudes
}

// largestOf returns the largest finite magnitude in a stored constant, or 0 unless it is float32.
func largestOf(v *ir.Value) (float64, error) {
	if v.DType != tensor.Float32 {
		return 0, nil
	}
	var data []float32
	factor := 1.0
	if weight, ok := ir.DefinedBy[*ir.Weight](v); ok {
		stored := ir.Stored{Type: v.Type, Load: weight.Load}
		if q := weight.Quantized; q != nil && q.Scales.DType == v.DType { // a bound spares expanding it
			stored, factor = q.Scales, 15
		}
		layout := stored.Layout()
		buffer, err := hipgo.Host().Alloc(layout.Extent())
		if err != nil {
			return 0, err
		}
		defer buffer.Close()
		loaded := tensor.View(buffer.Span(), layout)
		if err := stored.Load(loaded); err != nil {
			return 0, v.Def.Blame(err)
		}
		data, _ = tensor.Data[float32](loaded)
	} else {
		data, _ = tensor.Data[float32](v.Def.Op.(ir.Literal).Tensor(v.Type))
	}
	const infinity = 0x7f800000
	var largest uint32 // magnitudes are in the order of their bits
	for _, x := range data {
		if bits := math.Float32bits(x) &^ (1 << 31); bits > largest && bits < infinity {
			largest = bits
		}
	}
	return factor * float64(math.Float32frombits(largest)), nil
}
