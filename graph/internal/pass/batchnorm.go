package pass

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
)

// foldBatchNorm turns (conv(x, w) + bias)·scale + shift, which is what a batch
// normalisation after a convolution imports as, into conv(x, w·scale) +
// (bias·scale + shift). The scaled filters are a new value, so others that
// share w keep it as it was.
func foldBatchNorm(b *ir.Builder, in *ir.Instr) *ir.Value {
	scaled, shift := withConstant(in.Result(), expr.Add)
	biased, scale := withConstant(scaled, expr.Mul)
	if biased == nil {
		return nil
	}
	conv, bias := withConstant(biased, expr.Add)
	if conv == nil {
		conv = biased
	}
	op, ok := ir.DefinedBy[ir.Conv](conv)
	if !ok || !conv.Def.Args[1].Constant || conv.Uses > 1 || biased.Uses > 1 || scaled.Uses > 1 {
		return nil
	}
	if !conv.DType.IsFloat() || !in.Result().Equal(conv.Type) || !byChannel(scale, conv) || !byChannel(shift, conv) || bias != nil && !byChannel(bias, conv) {
		return nil
	}
	x, w := conv.Def.Args[0], conv.Def.Args[1]
	w = b.Binary(expr.Mul, w, b.Reshape(scale, ir.With(ir.Ones(w.Rank()), 0, scale.Len())...))
	if bias != nil {
		shift = b.Binary(expr.Add, shift, b.Binary(expr.Mul, scale, bias))
	}
	b.Nodes = conv.Def.Nodes
	folded := b.Emit(op, conv.Type, x, w)
	b.Nodes = in.Nodes
	return b.Binary(expr.Add, folded, shift)
}

// byChannel reports whether c varies along no axis of an image but its channels.
func byChannel(c, image *ir.Value) bool {
	shape := slices.Concat(ir.Ones(image.Rank()-c.Rank()), c.Shape)
	return slices.Equal(ir.With(shape, 1, sym.One), ir.Ones(image.Rank()))
}
