package onnx

import (
	"math"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// An attention is what every attention operator comes down to.
type attention struct {
	// These are [batch, heads, length, width]. Several heads of q may share one of k and v.
	q, k, v *ir.Value
	// bias is added to the scores, [batch, heads, queries, keys], and visible hides
	// those where it is false. Each is broadcast, and may be nil.
	bias, visible *ir.Value
	// Attention hides, besides, the keys that follow a query.
	ir.Attention
	// capsBias says that the attribute softcap limits the scores with their bias, and not before it.
	capsBias bool
	// sink, which may be nil, is each head's score for one more key, whose value is 0.
	sink *ir.Value
}

// hide hides more scores: those where visible is false.
func (n *node) hide(a *attention, visible *ir.Value) {
	if a.visible != nil {
		visible = n.Binary(expr.And, a.visible, visible)
	}
	a.visible = visible
}

// addBias adds to the bias. It does nothing with nil.
func (n *node) addBias(a *attention, bias *ir.Value) {
	if bias != nil && a.bias != nil {
		a.bias = n.Binary(expr.Add, a.bias, n.widened(bias))
	} else if bias != nil {
		a.bias = n.widened(bias)
	}
}

// ahead returns, for each query and key, by how far the key follows the query. The
// first query stands at start, which is a scalar or has one value for each of the batch.
func (n *node) ahead(a *attention, start *ir.Value) *ir.Value {
	return n.compute(tensor.Int32, func(f *formula) expr.Expr {
		read := func(v *ir.Value) expr.Expr { return f.read(n.Cast(v, tensor.Int32)) }
		query := expr.Add(read(n.positions(a.q, 2)), read(n.Unsqueeze(start, start.Rank(), 3)))
		return expr.Sub(read(n.Iota(a.k.Dim(2))), query)
	})
}

// firstKeys is whether a key is among the first so many, given a count for each of the batch.
func (n *node) firstKeys(a *attention, counts *ir.Value) *ir.Value {
	return n.Binary(expr.Less, n.Cast(n.Iota(a.k.Dim(2)), counts.DType), n.Unsqueeze(counts, 1, 3))
}

// hiding is the bias at or below which exporters mean to hide a key.
const hiding = -10000

// attend returns [batch, heads, queries, width]. It reads the attributes scale and
// softcap. A query that sees no key gives zeros.
func (n *node) attend(a *attention) *ir.Value {
	n.SameType(a.q, a.k, a.v)
	n.shaped(a.k, "the tensor of keys", a.q.Dim(0), a.k.Dim(1), a.k.Dim(2), a.q.Dim(3))
	n.shaped(a.v, "the tensor of values", a.q.Dim(0), a.k.Dim(1), a.k.Dim(2), a.v.Dim(3))
	n.quotient(a.q.Dim(1), a.k.Dim(1))
	if a.sink != nil {
		return n.byHeads(n.Cast(n.scores(a, normalized), a.v.DType), a.v)
	}
	f := &formula{n: n}
	score := n.score(f, a, expr.Result(0, a.q.DType), capped)
	return n.Attention(a.Attention, a.q, a.k, a.v, score, f.inputs...)
}

// A stage is how far the scores have come. The numbers are those of qk_matmul_output_mode.
type stage int

const (
	multiplied stage = iota
	masked
	capped
	normalized
)

// score takes the product of a query and a key to a stage short of the last.
func (n *node) score(f *formula, a *attention, product expr.Expr, upTo stage) expr.Expr {
	t, shape := product.Type(), ir.With(a.q.Shape, 3, a.k.Dim(2))
	if scale := n.float("scale", 0); scale != 0 {
		product = scaled(product, scale)
	} else if width, ok := a.q.Dim(3).Int(); ok {
		product = scaled(product, 1/math.Sqrt(float64(width)))
	} else {
		product = expr.Div(product, expr.Sqrt(f.size(t, a.q.Dim(3))))
	}
	if upTo == multiplied {
		return product
	}
	limited := func(x expr.Expr) expr.Expr {
		if limit := n.float("softcap", 0); limit > 0 && upTo == capped {
			return scaled(expr.Tanh(scaled(x, 1/limit)), limit)
		}
		return x
	}
	score := limited(product)
	if a.bias != nil {
		bias := f.as(t, n.Broadcast(a.bias, shape...))
		if score = expr.Add(score, bias); a.capsBias && limited(product) != product {
			// Capped, a bias that is meant to hide a key would let it through.
			score = expr.Select(expr.Less(like(bias, hiding), bias), limited(expr.Add(product, bias)), score)
		}
	}
	if a.visible != nil {
		score = expr.Select(f.read(n.Broadcast(a.visible, shape...)), score, like(score, math.Inf(-1)))
	}
	return score
}

// scores stores all the scores at a stage, which attend does not.
func (n *node) scores(given *attention, upTo stage) *ir.Value {
	a := new(*given)
	if a.Causal {
		n.window(a, n.Size(tensor.Int64, a.Offset), -1, 0)
	}
	products := n.byHeads(n.widened(a.q), n.widened(n.Transpose(a.k, 0, 1, 3, 2)))
	scores := n.compute(products.DType, func(f *formula) expr.Expr { return n.score(f, a, f.read(products), min(upTo, capped)) })
	if upTo < normalized {
		return scores
	}
	if a.sink != nil {
		scores = n.Concat(3, scores, n.Broadcast(n.Unsqueeze(n.widened(a.sink), 1, 2), rowShape(scores, 3)...))
	}
	weights := n.compute(scores.DType, func(f *formula) expr.Expr {
		best := f.read(n.Reduce(problem.Max, scores, rowShape(scores, 3)))
		return onlyIf(expr.Not(expr.Equal(best, like(best, math.Inf(-1)))), f.read(n.Softmax(ir.Softmax{Axis: 3}, scores)))
	})
	return n.part(weights, 3, sym.Zero, a.k.Dim(2))
}

// byHeads multiplies each head of x by the one of y that it shares with its neighbours.
func (n *node) byHeads(x, y *ir.Value) *ir.Value {
	rows := sym.Mul(n.quotient(x.Dim(1), y.Dim(1)), x.Dim(2))
	return n.Reshape(n.MatMul(n.Reshape(x, x.Dim(0), y.Dim(1), rows, x.Dim(3)), y), ir.With(x.Shape, 3, y.Dim(3))...)
}

// splitHeads turns [batch, length, heads·width] into [batch, heads, length, width],
// given the attribute that counts the heads. A tensor of four axes is that already.
func (n *node) splitHeads(x *ir.Value, attribute string) *ir.Value {
	if x.Rank() == 4 {
		return x
	}
	if x.Rank() != 3 {
		n.Fail(tensor.ErrShape, "it has the input %v where it needs 3 or 4 axes", x.Type)
	}
	heads := sym.Const(n.positive(attribute, 0))
	return n.Transpose(n.splitAxis(x, 2, heads, n.quotient(x.Dim(2), heads)), 0, 2, 1, 3)
}

// joinHeads undoes splitHeads.
func (n *node) joinHeads(x *ir.Value) *ir.Value { return n.mergeAxes(n.Transpose(x, 0, 2, 1, 3), 2, 4) }

// remember puts the earlier keys and values, which may be nil, before the new ones. It returns their length.
func (n *node) remember(a *attention, keys, values *ir.Value) sym.Dim {
	if (keys == nil) != (values == nil) {
		n.invalid("it needs both past keys and past values, or neither")
	}
	if keys == nil {
		return sym.Zero
	}
	a.k, a.v = n.Concat(2, keys, a.k), n.Concat(2, values, a.v)
	return keys.Dim(2)
}
