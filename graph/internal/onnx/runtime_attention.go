package onnx

import (
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// These are ONNX Runtime's own attention operators.

// projectedAttention has the projection of its input to queries, keys and values in it.
func projectedAttention(n *node) *ir.Value {
	n.refuse(6, "past_present_share_buffer", "do_rotary")
	projected := n.plusOptional(n.MatMul(n.exactly(0, 3), n.exactly(1, 2)), n.optional(2))
	widths := repeat(sym.Div(projected.Dim(2), sym.Const(3)), 3)
	if n.has("qkv_hidden_sizes") {
		widths = sym.Consts(n.perAxis("qkv_hidden_sizes", 3, 1)...)
	}
	parts := n.cut(projected, 2, widths...)
	a := &attention{q: n.splitHeads(parts[0], "num_heads"), k: n.splitHeads(parts[1], "num_heads"), v: n.splitHeads(parts[2], "num_heads")}
	past := sym.Zero
	if n.optional(4) != nil {
		n.Same(n.exactly(4, 5).Dim(0), sym.Const(2), "its past has %v parts, and must have %v")
		past = n.remember(a, n.at(n.in(4), 0, 0), n.at(n.in(4), 0, 1))
	}
	if n.wants(1) {
		n.setOutput(1, n.Concat(0, n.Unsqueeze(a.k, 0, 1), n.Unsqueeze(a.v, 0, 1)))
	}
	return n.joinHeads(n.attendPadded(a, past, n.optional(3), n.optional(5)))
}

func multiHeadAttention(n *node) *ir.Value {
	n.refuse(8)
	var parts []*ir.Value
	unpack := func(x *ir.Value, count int) { // [batch, length, heads, count, width]
		n.Same(x.Dim(3), sym.Const(count), "a packed input has %v parts, and must have %v")
		for i := range count {
			parts = append(parts, n.Transpose(n.at(x, 3, i), 0, 2, 1, 3))
		}
	}
	if n.in(0).Rank() == 5 {
		unpack(n.in(0), 3)
	} else if parts = append(parts, n.splitHeads(n.exactly(0, 3), "num_heads")); n.in(1).Rank() == 5 {
		unpack(n.in(1), 2)
	} else {
		parts = append(parts, n.splitHeads(n.in(1), "num_heads"), n.splitHeads(n.in(2), "num_heads"))
	}
	if n.optional(3) != nil {
		width := func(i int) sym.Dim { return sym.Mul(parts[i].Dim(1), parts[i].Dim(3)) }
		for i, bias := range n.cut(n.exactly(3, 1), 0, width(0), width(1), width(2)) {
			if x := n.optional(i); x == nil || x.Rank() != 4 { // keys and values of four axes have theirs already
				parts[i] = n.plusOptional(parts[i], n.Reshape(bias, parts[i].Dim(1), sym.One, parts[i].Dim(3)))
			}
		}
	}
	a := &attention{q: parts[0], k: parts[1], v: parts[2]}
	past := n.remember(a, n.optional(6), n.optional(7))
	y := n.attendPadded(a, past, n.optional(4), n.optional(5))
	n.setOutput(1, a.k)
	n.setOutput(2, a.v)
	if n.wants(3) {
		n.setOutput(3, n.Cast(n.scores(a, capped), a.q.DType))
	}
	return n.joinHeads(y)
}

// attendPadded attends with a mask of padding and a bias, either of which may be nil.
func (n *node) attendPadded(a *attention, past sym.Dim, mask, bias *ir.Value) *ir.Value {
	n.addBias(a, bias)
	if mask != nil {
		n.addBias(a, n.compute(a.q.DType.Compute(), func(f *formula) expr.Expr {
			return onlyIf(expr.Not(f.read(n.unpadded(a, mask))), expr.Const(float32(n.float("mask_filter_value", hiding))))
		}))
	}
	a.Causal, a.Offset = n.flag("unidirectional"), past
	return n.attend(a)
}

// unpadded reads a mask in any of its forms.
func (n *node) unpadded(a *attention, mask *ir.Value) *ir.Value {
	batch := a.q.Dim(0)
	switch mask.Rank() {
	case 1: // where each of the batch ends, and then perhaps where each starts
		hasStarts := sym.Equal(mask.Len(), sym.Add(batch, batch))
		n.Require(sym.Or(hasStarts, sym.Equal(mask.Len(), batch)), "its mask has %v values for a batch of %v", mask.Len(), batch)
		starts := n.part(mask, 0, sym.Mul(hasStarts, batch), batch)
		starts = n.Binary(expr.Mul, starts, n.Size(mask.DType, hasStarts))
		return n.Binary(expr.And, n.firstKeys(a, n.part(mask, 0, sym.Zero, batch)), n.Unary(expr.Not, n.firstKeys(a, starts)))
	case 2, 3:
		return n.Unary(func(x expr.Expr) expr.Expr { return expr.Less(like(x, 0), x) }, n.Unsqueeze(mask, 1, 4-mask.Rank()))
	}
	n.unsupported("the mask %v", mask.Type)
	return nil
}

// groupQueryAttention keeps each sequence of the batch at the start of its cache,
// which grows only if it is shorter than total_sequence_length.
func groupQueryAttention(n *node) *ir.Value {
	n.refuse(12, "kv_cache_bit_width", "sliding_window_cache")
	a := n.groupedHeads()
	batch, queries, total := a.q.Dim(0), a.q.Dim(2), n.length(n.size(6))
	n.Same(n.in(5).Len(), batch, "its seqlens_k has %v values for a batch of %v")
	lengths := n.compute(tensor.Int64, func(f *formula) expr.Expr { return plus(f.read(n.Reshape(n.in(5), batch)), 1) })
	starts := n.compute(tensor.Int64, func(f *formula) expr.Expr { // a first prompt may be padded at its end
		return expr.ReLU(expr.Sub(f.read(lengths), f.size(tensor.Int64, queries)))
	})
	if n.flag("do_rotary") {
		r := n.lookUp(n.in(7), n.in(8), n.groupedPositions(starts, queries), n.flag("rotary_interleaved"))
		count := sym.Mul(r.cos.Dim(2), sym.Const(2))
		a.q, a.k = n.rotate(a.q, count, r), n.rotate(a.k, count, r)
	}
	for i, fresh := range []**ir.Value{&a.k, &a.v} {
		cache := n.part(*fresh, 2, sym.Zero, sym.Zero)
		if n.optional(3+i) != nil {
			cache = n.exactly(3+i, 4)
		}
		room := n.filled(cache.DType, 0, ir.With(cache.Shape, 2, sym.Max(sym.Sub(total, cache.Dim(2)), sym.Zero))...)
		cache = n.overwrite(n.Concat(2, cache, room), *fresh, 2, starts, false)
		n.setOutput(1+i, cache)
		*fresh = n.part(cache, 2, sym.Zero, total)
	}
	if n.hide(a, n.firstKeys(a, lengths)); n.int("causal", 1) != 0 {
		n.window(a, starts, -1, 0)
		a.Causal, a.Offset = true, sym.Max(sym.Sub(total, queries), sym.Zero) // which spares work that none of the batch needs
	}
	n.window(a, starts, n.int("local_window_size", -1)-1, -1)
	if n.optional(10) != nil {
		n.addBias(a, n.part(n.exactly(10, 4), 3, sym.Zero, total))
	}
	if a.sink = n.optional(11); a.sink == nil && n.int("smooth_softmax", 0) > 0 {
		a.sink = n.filled(a.q.DType, 0, sym.One)
	}
	return n.joinHeads(n.attend(a))
}

func (n *node) groupedHeads() *attention {
	parts := []*ir.Value{n.exactly(0, 3), n.given(1), n.given(2)}
	if parts[1] == nil || parts[2] == nil {
		heads, shared := sym.Const(n.positive("num_heads", 0)), sym.Const(n.positive("kv_num_heads", 0))
		width := n.quotient(parts[0].Dim(2), sym.Sum(heads, shared, shared))
		parts = n.cut(parts[0], 2, sym.Mul(heads, width), sym.Mul(shared, width), sym.Mul(shared, width))
	}
	return &attention{q: n.splitHeads(parts[0], "num_heads"), k: n.splitHeads(parts[1], "kv_num_heads"), v: n.splitHeads(parts[2], "kv_num_heads")}
}

func (n *node) groupedPositions(starts *ir.Value, count sym.Dim) *ir.Value {
	if n.optional(9) != nil {
		return n.in(9)
	}
	return n.Binary(expr.Add, n.Unsqueeze(starts, 1, 1), n.Iota(count))
}
