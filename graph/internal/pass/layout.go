package pass

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
)

// chooseOrders tells each value how its first reader would like it laid out,
// looking through transposes. So a product whose result is transposed and then
// reshaped writes it where the reshape needs it, and nothing is copied.
//
// It is only a wish. Binding copies what a reader cannot take as it lies.
func chooseOrders(g *ir.Graph) {
	for _, in := range slices.Backward(g.Instrs) {
		if order := wish(in); order != nil {
			in.Args[0].Order = order
		}
		if _, ok := in.Op.(ir.Concat); ok && in.Result().Order != nil {
			for _, part := range in.Args {
				part.Order = in.Result().Order
			}
		}
	}
}

// wish returns the order that in would like its first argument to have, or nil.
func wish(in *ir.Instr) []int {
	switch op := in.Op.(type) {
	case ir.Conv, ir.ConvTranspose, ir.Pool:
		return ir.ChannelsLast(in.Args[0].Rank())
	case ir.Output:
		return ir.Axes(0, in.Args[0].Rank())
	case ir.Reshape:
		if !slices.Equal(longAxes(in.Args[0]), longAxes(in.Result())) {
			return ir.Axes(0, in.Args[0].Rank())
		}
	case ir.Transpose:
		if order := in.Result().Order; order != nil {
			return ir.Pick(op.Perm, order)
		}
	}
	return nil
}

func longAxes(v *ir.Value) []sym.Dim {
	return slices.DeleteFunc(slices.Clone(v.Shape), func(d sym.Dim) bool { return d == sym.One })
}
