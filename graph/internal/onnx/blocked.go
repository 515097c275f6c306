package onnx

import (
	"github.com/shale-go/shale/graph/internal/fold"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// blocked is a matrix of levels, with its scales and zero points in blocks along an axis. The zero points may be nil.
type blocked struct {
	levels, scales, zeros *ir.Value
	axis, block           int
}

// quantizedWeight returns expanded, which is what m stands for, as a weight that remembers m if kernels can read that.
func (n *node) quantizedWeight(expanded *ir.Value, m blocked) *ir.Value {
	const wordLevels = 8
	isFloat := func(v *ir.Value) bool { return v.DType.Compute() == tensor.Float32 && !v.DType.IsNarrow() }
	if !expanded.Constant || expanded.IsSmall() || expanded.Rank() != 2 || !expanded.Len().Within(1, 1<<62) ||
		m.levels.DType != tensor.Int4 && m.levels.DType != tensor.Uint4 || !isFloat(expanded) || !isFloat(m.scales) ||
		m.zeros != nil && m.zeros.DType != m.levels.DType && !isFloat(m.zeros) ||
		m.block%wordLevels != 0 && !expanded.Dim(m.axis).Within(0, int64(m.block)) {
		return expanded
	}
	stored := func(v *ir.Value) ir.Stored {
		if v == nil {
			return ir.Stored{}
		}
		return ir.Stored{Type: v.Type, Load: fold.LoaderOf(v)}
	}
	q := &ir.Quantized{Levels: stored(m.levels), Scales: stored(m.scales), Zeros: stored(m.zeros), Axis: m.axis, Block: m.block}
	return n.Emit(&ir.Weight{Name: n.name, Load: fold.LoaderOf(expanded), Work: 1, Quantized: q}, expanded.Type)
}

// blocksOf reads the inputs of DequantizeLinear. One scale for each row is one block along the other axis.
func (n *node) blocksOf(axis int) (m blocked, ok bool) {
	x, scales, zeros := n.in(0), n.in(1), n.optional(2)
	if x.Rank() != 2 || !x.Constant || x.DType.Bits() != 4 || zeros != nil && zeros.Len() != scales.Len() {
		return m, false
	}
	shape := ir.Ones(2)
	if m.block = n.int("block_size", 0); scales.Len() == sym.One {
		m.block = 0
	} else if m.axis = n.resolve(axis, 2); m.block != 0 {
		shape = scales.Shape
	} else if scales.Rank() == 1 {
		shape[m.axis], m.axis = scales.Len(), 1-m.axis
	} else {
		return m, false
	}
	if m.block == 0 {
		m.block = n.fixed(x.Dim(m.axis), "an axis of its input")
	}
	if m.levels, m.scales = x, n.Reshape(scales, shape...); zeros != nil {
		m.zeros = n.Reshape(zeros, shape...)
	}
	return m, true
}

// take is Take. Of a quantised table whose blocks run along its rows, it expands only the rows that it gathers.
func (n *node) take(x *ir.Value, axis int, indices *ir.Value) *ir.Value {
	weight, ok := ir.DefinedBy[*ir.Weight](x)
	if !ok || weight.Quantized == nil || weight.Quantized.Axis != 1 || axis != 0 {
		return n.Take(x, axis, indices)
	}
	q, last := weight.Quantized, indices.Rank()
	table := func(s ir.Stored) *ir.Value { return n.Constant(weight.Name, s.Type, s.Load) }
	parameter := func(s ir.Stored) *ir.Value {
		rows := n.Take(n.Broadcast(table(s), x.Dim(0), s.Dim(1)), 0, indices)
		if s.Dim(1) == sym.One {
			return rows
		}
		return n.repeated(rows, last, sym.Const(q.Block), x.Dim(1))
	}
	levels := n.takeLevels(table(q.Levels), indices)
	return n.compute(x.DType, func(f *formula) expr.Expr {
		steps := f.as(tensor.Float32, levels)
		if q.Zeros.Load != nil {
			steps = expr.Sub(steps, f.as(tensor.Float32, parameter(q.Zeros)))
		}
		return expr.Mul(steps, f.as(tensor.Float32, parameter(q.Scales)))
	})
}

// takeLevels gathers rows of 4-bit levels, from a table whose bytes each hold one from either half of a row.
func (n *node) takeLevels(levels, indices *ir.Value) *ir.Value {
	number := func(x int) expr.Expr { return expr.Int(tensor.Int32, int64(x)) }
	width, bias := levels.Dim(1), 0
	if levels.DType == tensor.Int4 {
		bias = 8
	}
	half := sym.CeilDiv(width, sym.Const(2))
	if sym.Add(half, half) != width {
		levels = n.Concat(1, levels, n.part(levels, 1, sym.Zero, sym.One))
	}
	pairs := fold.Constant(n.Builder, n.compute(tensor.Uint8, func(f *formula) expr.Expr {
		from := func(start sym.Dim) expr.Expr {
			return expr.Add(f.read(n.part(levels, 1, start, half)), number(bias))
		}
		return expr.Or(from(sym.Zero), expr.ShiftLeft(from(half), number(4)))
	}))
	last := indices.Rank()
	rows := n.Unsqueeze(n.Take(pairs, 0, indices), last, 1)
	halves := n.compute(tensor.Int8, func(f *formula) expr.Expr {
		shifted := expr.ShiftRight(f.read(rows), f.read(n.Tensor(tensor.From([]int32{0, 4}, 2, 1))))
		return expr.Sub(expr.And(shifted, number(15)), number(bias))
	})
	return n.part(n.mergeAxes(halves, last, last+2), last, sym.Zero, width)
}

// gatherBlockQuantized is DequantizeLinear and then Gather. Bytes hold several levels along their last axis.
func gatherBlockQuantized(n *node) *ir.Value {
	levels, scales, zeros := n.ranked(0, 1), n.floats(2), n.optional(3)
	gathered, axis := n.resolve(n.int("gather_axis", 0), levels.Rank()), n.resolve(n.int("quantize_axis", 1), levels.Rank())
	block := n.positive("block_size", 128)
	if last := levels.Rank() - 1; levels.DType == tensor.Uint8 {
		rows := sym.Product(levels.Shape[:last]...)
		levels = n.levelsOf(0, rows, zeros == nil)
		levels = n.Reshape(levels, ir.With(n.in(0).Shape, last, levels.Dim(1))...)
		if zeros != nil {
			zeros = n.levelsOf(3, sym.Product(zeros.Shape[:zeros.Rank()-1]...), false)
			zeros = n.leading(n.Reshape(zeros, ir.With(n.in(3).Shape, n.in(3).Rank()-1, zeros.Dim(1))...), scales.Dim(-1))
		}
	}
	return n.take(n.dequantizeBlocks(blocked{levels, scales, zeros, axis, block}), gathered, n.in(1))
}

// leading is the start of x's last axis.
func (n *node) leading(x *ir.Value, length sym.Dim) *ir.Value {
	n.Require(sym.LessEqual(length, x.Dim(-1)), "it has %v levels or zero points in a row, and needs %v", x.Dim(-1), length)
	return n.part(x, x.Rank()-1, sym.Zero, length)
}

// dequantizeBlocks returns what m stands for, in the type of its scales.
func (n *node) dequantizeBlocks(m blocked) *ir.Value {
	x, block, wide := m.levels, sym.Const(m.block), m.scales.DType.Compute()
	spread := func(v *ir.Value) *ir.Value {
		v = n.shaped(v, "a tensor of scales or zero points", ir.With(x.Shape, m.axis, sym.CeilDiv(x.Dim(m.axis), block))...)
		return n.repeated(v, m.axis, block, x.Dim(m.axis))
	}
	return n.quantizedWeight(n.compute(m.scales.DType, func(f *formula) expr.Expr {
		steps := f.as(wide, x)
		if m.zeros != nil {
			steps = expr.Sub(steps, f.as(wide, spread(m.zeros)))
		}
		return expr.Mul(steps, f.read(spread(m.scales)))
	}), m)
}
