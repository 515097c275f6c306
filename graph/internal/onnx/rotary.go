package onnx

import (
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// A rotation is the cosines and sines, [batch, length, pairs], by which to turn pairs of a head's elements.
type rotation struct {
	cos, sin    *ir.Value
	interleaved bool // a pair is two neighbours, and not one from each half
}

// lookUp returns the rotation of positions, [batch, length], from tables with a row for each position.
func (n *node) lookUp(cos, sin, positions *ir.Value, interleaved bool) rotation {
	if cos.Rank() != 2 || sin.Rank() != 2 || positions.Rank() != 2 {
		n.Fail(tensor.ErrShape, "its caches and its positions are %v, %v and %v, and must be matrices", cos.Type, sin.Type, positions.Type)
	}
	return rotation{n.Take(cos, 0, positions), n.Take(sin, 0, positions), interleaved}
}

// rotate turns the first so many elements of each head of x, [batch, heads, length, width].
func (n *node) rotate(x *ir.Value, count sym.Dim, r rotation) *ir.Value {
	two, rest := sym.Const(2), n.length(sym.Sub(x.Dim(3), count))
	half := n.quotient(count, two)
	n.Require(sym.LessEqual(half, sym.Min(r.cos.Dim(2), r.sin.Dim(2))), "its caches are too narrow to turn %v pairs", half)
	shape, partner := []sym.Dim{two, half}, 3
	if r.interleaved {
		shape, partner = []sym.Dim{half, two}, 4
	}
	pairs := n.splitAxis(n.part(x, 3, sym.Zero, count), 3, shape...)
	table := func(v *ir.Value) *ir.Value {
		return n.fitted(n.Unsqueeze(n.Unsqueeze(n.part(v, 2, sym.Zero, half), 1, 1), partner, 1), pairs)
	}
	t := x.DType.Compute()
	signs := n.Cast(n.Unsqueeze(n.Tensor(tensor.From([]float32{-1, 1})), 1, 4-partner), t)
	turned := n.compute(x.DType, func(f *formula) expr.Expr {
		across := expr.Mul(f.read(n.reversed(pairs, partner)), expr.Mul(f.as(t, table(r.sin)), f.read(signs)))
		return expr.Add(expr.Mul(f.read(pairs), f.as(t, table(r.cos))), across)
	})
	return n.Reshape(n.Concat(3, n.mergeAxes(turned, 3, 5), n.part(x, 3, count, rest)), x.Shape...)
}

// rotateInput rotates the first input, whose heads are x.
func (n *node) rotateInput(x *ir.Value, r rotation) *ir.Value {
	count := x.Dim(3)
	if n.int("rotary_embedding_dim", 0) != 0 {
		count = sym.Const(n.positive("rotary_embedding_dim", 0))
	}
	if x = n.rotate(x, count, r); n.floats(0).Rank() == 3 {
		return n.joinHeads(x)
	}
	return x
}

func rotaryEmbedding(n *node) *ir.Value {
	x := n.splitHeads(n.in(0), "num_heads")
	if n.optional(3) != nil {
		return n.rotateInput(x, n.lookUp(n.in(1), n.in(2), n.in(3), n.flag("interleaved")))
	}
	return n.rotateInput(x, rotation{n.exactly(1, 3), n.exactly(2, 3), n.flag("interleaved")})
}

func runtimeRotaryEmbedding(n *node) *ir.Value {
	n.refuse(4, "is_packed_batching")
	x, positions := n.in(0), n.in(1)
	if x.Rank() == 3 && n.int("num_heads", 0) == 0 {
		width := sym.Mul(n.in(2).Dim(1), sym.Const(2))
		x = n.Transpose(n.splitAxis(x, 2, n.quotient(x.Dim(2), width), width), 0, 2, 1, 3)
	}
	if x = n.splitHeads(x, "num_heads"); positions.Rank() < 2 { // the first, from which the others count on
		positions = n.Unsqueeze(n.Binary(expr.Add, n.scalar(1), n.Iota(x.Dim(2))), 0, 1)
	}
	return n.rotateInput(x, n.lookUp(n.in(2), n.in(3), positions, n.flag("interleaved")))
}
