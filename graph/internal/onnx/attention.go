package onnx

import (
	"math"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

var attentions = family{
	"Attention":       standardAttention,
	"RotaryEmbedding": rotaryEmbedding,

	"com.microsoft.Attention":           projectedAttention,
	"com.microsoft.GroupQueryAttention": groupQueryAttention,
	"com.microsoft.MultiHeadAttention":  multiHeadAttention,
	"com.microsoft.RotaryEmbedding":     runtimeRotaryEmbedding,
}

func standardAttention(n *node) *ir.Value {
	a := &attention{
		q: n.splitHeads(n.in(0), "q_num_heads"), k: n.splitHeads(n.in(1), "kv_num_heads"), v: n.splitHeads(n.in(2), "kv_num_heads"),
		capsBias: true,
	}
	a.Offset = n.remember(a, n.optional(4), n.optional(5))
	start, after := n.Size(tensor.Int64, a.Offset), n.int("right_window_size", -1)
	n.setOutput(1, a.k)
	n.setOutput(2, a.v)
	if mask := n.optional(3); mask != nil && mask.DType == tensor.Bool {
		n.hide(a, n.extended(mask, a.k.Dim(2), 0))
	} else if mask != nil {
		n.addBias(a, n.extended(n.Cast(mask, a.q.DType.Compute()), a.k.Dim(2), math.Inf(-1)))
	}
	if n.optional(6) != nil {
		lengths := n.shaped(n.in(6), "nonpad_kv_seqlen", a.q.Dim(0))
		n.hide(a, n.firstKeys(a, lengths))
		start = n.Binary(expr.Sub, lengths, n.Size(tensor.Int64, a.q.Dim(2)))
	}
	if a.Causal = n.flag("is_causal"); a.Causal && n.optional(6) != nil {
		a.Causal, after = false, 0 // each of the batch has its own offset
	}
	n.window(a, start, n.int("left_window_size", -1), after)
	y, shown := n.attend(a), stage(n.int("qk_matmul_output_mode", 0))
	if shown < multiplied || shown > normalized {
		n.invalid("its qk_matmul_output_mode is %d, and must be from 0 to 3", shown)
	}
	if n.wants(3) {
		n.setOutput(3, n.Cast(n.scores(a, shown), a.q.DType))
	}
	if n.in(0).Rank() == 3 {
		return n.joinHeads(y)
	}
	return y
}

// window hides the keys that lie further before or after a query than so many. A negative count is no limit.
func (n *node) window(a *attention, start *ir.Value, before, after int) {
	if before >= 0 {
		n.hide(a, n.Unary(func(d expr.Expr) expr.Expr { return expr.LessEqual(like(d, -float64(before)), d) }, n.ahead(a, start)))
	}
	if after >= 0 {
		n.hide(a, n.Unary(func(d expr.Expr) expr.Expr { return expr.LessEqual(d, like(d, float64(after))) }, n.ahead(a, start)))
	}
}

// extended pads the last axis of a mask that is too short.
func (n *node) extended(mask *ir.Value, length sym.Dim, with float64) *ir.Value {
	if mask.Rank() == 0 {
		return mask
	}
	last := mask.Rank() - 1
	missing := n.length(sym.Sub(length, mask.Shape[last]))
	padded := n.Concat(last, mask, n.filled(mask.DType, with, ir.With(mask.Shape, last, missing)...))
	return n.Reshape(padded, ir.With(mask.Shape, last, length)...)
}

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
