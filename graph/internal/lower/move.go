package lower

import (
	"fmt"
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func (b *Binding) copy(to, from Operand) { b.compute("copy", to, expr.Arg(0, from.DType()), from) }

type copyKey struct {
	from Operand
	to   tensor.Layout
}

// arrange returns x in memory, dense in the given order. It copies only if it
// must, and once for all who ask.
func (b *Binding) arrange(x Operand, order []int) Operand {
	key := copyKey{x, ordered(x.DType(), x.Shape(), order)}
	if x.Buffer != nil && x.Matches(key.to) {
		return x
	}
	if _, ok := b.copies[key]; !ok {
		b.copies[key] = b.allocate(key.to)
		b.copy(b.copies[key], x)
	}
	return b.copies[key]
}

// memory returns v in memory, in any order.
func (b *Binding) memory(v *ir.Value) Operand {
	x := b.operand(v)
	if x.Buffer == nil {
		return b.arrange(x, nil)
	}
	return x
}

func bindView(b *Binding, in *ir.Instr) {
	x, shape := b.operand(in.Args[0]), b.shape(in.Result())
	switch op := in.Op.(type) {
	case ir.Transpose:
		x.Layout = x.Permute(op.Perm...)
	case ir.Broadcast:
		x.Layout = x.Broadcast(shape...)
	case ir.Slice:
		x = b.slice(x, op.Axis, b.int(op.Start), shape[op.Axis], b.int(op.Step))
	case ir.Reshape:
		if x.Reshape(shape...).Err() != nil {
			x = b.arrange(x, nil)
		}
		x.Layout = x.Reshape(shape...)
	}
	b.define(in.Result(), x)
}

func bindReinterpret(b *Binding, in *ir.Instr) {
	x := b.memory(in.Args[0])
	b.define(in.Result(), x.with(tensor.Strided(in.Result().DType, x.Shape(), x.Strides())))
}

func (b *Binding) slice(x Operand, axis, start, count, step int) Operand {
	if b.err != nil {
		return x
	}
	x, b.err = x.slice(axis, start, count, step)
	return x
}

func bindGather(b *Binding, in *ir.Instr) {
	data, inputs := b.memory(in.Args[0]), b.operands(in.Args[1:])
	indexed := len(inputs)
	for axis := range indexed {
		if data.Stride(axis) < 0 { // a Gather's memory starts at index 0
			data = b.arrange(data, nil)
		}
	}
	source := tensor.Strided(data.DType(), data.Shape()[indexed:], data.Strides()[indexed:])
	out := b.result(in.Result(), gatherOrder(source, in.Result().Rank()))
	p := problem.Gather{Out: out.Layout, Source: source}
	for axis := range indexed {
		index := expr.Cast(expr.Arg(axis, inputs[axis].DType()), tensor.Int64)
		fromEnd := expr.Add(index, expr.Arg(indexed+axis, tensor.Int64))
		// An index too far below zero stays as it is, for the error to quote.
		zero := expr.Int(tensor.Int64, 0)
		wraps := expr.And(expr.Less(index, zero), expr.LessEqual(zero, fromEnd))
		p.Axes = append(p.Axes, problem.Indexed{Size: data.Dim(axis), Stride: data.Stride(axis), Index: expr.Select(wraps, fromEnd, index)})
		inputs = append(inputs, scalar(data.Dim(axis)))
	}
	p.Inputs, p.Name = problemInputs(inputs), gatherName(in)
	b.kernel("gather", p, out, append([]Operand{data}, inputs...)...)
}

// gatherOrder keeps innermost the axis that is so in the source, if no index moves
// along it. Then whole runs are copied, and an image stays channels-last.
func gatherOrder(source tensor.Layout, rank int) []int {
	for axis := range source.Rank() {
		if inner := rank - source.Rank() + axis; source.Stride(axis) == 1 && source.Dim(axis) > 1 {
			return append(slices.Delete(ir.Axes(0, rank), inner, inner+1), inner)
		}
	}
	return nil
}

// gatherName says, for an error, where the indices came from.
func gatherName(in *ir.Instr) string {
	if input, ok := ir.DefinedBy[ir.Input](in.Args[1].Source()); ok && input.Name != "" {
		return fmt.Sprintf("input %q, in %v", input.Name, in.Nodes[0])
	}
	return in.Nodes[0].String()
}
