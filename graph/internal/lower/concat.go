package lower

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile/expr"
)

// A whole is the memory of a Concat's result, which its parts may be computed in.
type whole struct {
	Operand
	order []int
}

// place returns where v belongs in the Concat that it is part of, if it can be
// computed there with its axes in the given order.
func (b *Binding) place(v *ir.Value, shape, order []int) (Operand, bool) {
	if v.Part == nil || v.Part.Of.ID >= b.program.Segments[b.index].end {
		return Operand{}, false
	}
	if order == nil {
		order = ir.Axes(0, v.Rank())
	}
	concat := v.Part.Of
	axis, size, start := concat.Def.Op.(ir.Concat).Axis, b.shape(concat), b.int(v.Part.Start)
	// The checks that the parts agree are yet to come.
	fitted := slices.Clone(size)
	if fitted[axis] = shape[axis]; !slices.Equal(fitted, shape) || ordered(v.DType, size, order).Err() != nil {
		return Operand{}, false
	}
	w := b.whole(concat, order)
	// Libraries refuse to write among what they read, even where no element is shared.
	for _, arg := range b.current.Args {
		if b.operand(arg).Buffer == w.Buffer {
			return Operand{}, false
		}
	}
	part, err := w.slice(axis, start, shape[axis], 1)
	return part, err == nil && slices.Equal(w.order, order)
}

// whole returns a Concat's memory. Unless its readers have a wish, the first to ask chooses the order.
func (b *Binding) whole(concat *ir.Value, order []int) whole {
	w, ok := b.wholes[concat]
	if !ok {
		if concat.Order != nil {
			order = concat.Order
		}
		w = whole{b.memoryFor(concat, order), order}
		b.wholes[concat] = w
	}
	return w
}

func bindConcat(b *Binding, in *ir.Instr) {
	axis, parts := in.Op.(ir.Concat).Axis, b.operands(in.Args)
	var order []int
	largest := 0
	for _, part := range parts {
		if part.fills(part.Shape()) && part.Len() > largest {
			order, largest = part.order(), part.Len()
		}
	}
	out, start := b.whole(in.Result(), order).Operand, 0
	b.define(in.Result(), out)
	for _, part := range parts {
		if to := b.slice(out, axis, start, part.Dim(axis), 1); to != part {
			b.compute("concat", to, expr.Arg(0, part.DType()), part)
		}
		start += part.Dim(axis)
	}
}
