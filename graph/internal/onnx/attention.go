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
