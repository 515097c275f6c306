package pass

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
)

// foldPadding gives a convolution the zeros that are joined to its input's
// spatial axes, which is what a Pad imports as. Pooling is left alone: its own
// padding takes no part in a maximum.
func foldPadding(b *ir.Builder, in *ir.Instr) *ir.Value {
	op, ok := in.Op.(ir.Conv)
	if !ok {
		return nil
	}
	x := in.Args[0]
	op.Slides = slices.Clone(op.Slides)
	for range op.Slides {
		concat, ok := ir.DefinedBy[ir.Concat](x)
		if !ok || concat.Axis < 2 {
			break
		}
		parts, s := x.Def.Args, &op.Slides[concat.Axis-2]
		i := slices.IndexFunc(parts, isNotZeros)
		if i < 0 || slices.ContainsFunc(parts[i+1:], isNotZeros) {
			break
		}
		s.Before = sym.Add(s.Before, lengthOf(parts[:i], concat.Axis))
		s.After = sym.Add(s.After, lengthOf(parts[i+1:], concat.Axis))
		x = parts[i]
	}
	if x == in.Args[0] {
		return nil
	}
	return b.Emit(op, in.Result().Type, x, in.Args[1])
}

func isNotZeros(v *ir.Value) bool { return !isAll(v, 0) }

func lengthOf(parts []*ir.Value, axis int) (length sym.Dim) {
	for _, part := range parts {
		length = sym.Add(length, part.Shape[axis])
	}
	return length
}
