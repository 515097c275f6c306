package pass

import (
	"math"
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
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
	var scratch []float32
	for _, in := range g.Instrs {
		sources, tiny, tooLarge := in.Args, false, false
		switch in.Op.(type) {
		case ir.Literal, *ir.Weight:
			largest := largestOf(in.Result(), &scratch)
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
			in.Op.Traits().Out && expr.LargestConstant(in.Out) > limits.most
		for _, v := range in.Results {
			huge[v] = tooLarge && v.DType.IsFloat()
			extreme[v] = huge[v] || tiny
		}
	}
	return extreme
}

// largestOf returns the largest finite magnitude in a stored constant, or 0 unless it is float32.
func largestOf(v *ir.Value, scratch *[]float32) float64 {
	if v.DType != tensor.Float32 {
		return 0
	}
	var data []float32
	factor := 1.0
	if weight, ok := ir.DefinedBy[*ir.Weight](v); ok {
		stored := ir.Stored{Type: v.Type, Load: weight.Load}
		if q := weight.Quantized; q != nil && q.Scales.DType == v.DType { // a bound spares expanding it
			stored, factor = q.Scales, 15
		}
		shape, _ := sym.Ints(stored.Shape)
		count, _ := stored.Len().Int()
		*scratch = slices.Grow((*scratch)[:0], int(count))
		data = (*scratch)[:count]
		ir.Rethrow(v.Def.Blame(stored.Load(tensor.From(data).Reshape(shape...))))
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
	return factor * float64(math.Float32frombits(largest))
}
