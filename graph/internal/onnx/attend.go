package onnx

import (
	"math"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// An attention is what every attention operator comes down to.
type attention struct {
	// These are [batch, heads, length, width]. Several heads of q may share one of k and v.
	q, k, v *ir.Value
	// bias is added to the scores, [batch, heads, queries, keys], and visible hides
	// those where it is false. Each is broadcast, and may be nil.
	bias, visible *ir.Value
	// capsBias says that the attribute softcap limits the scores with their bias, and not before it.
	capsBias bool
	// sink, which may be nil, is each head's score for one more key, whose value is 0.
	sink *ir.Value
}

// attended is the result, [batch, heads, queries, width], and the stages of the scores on the way.
type attended struct {
	y                               *ir.Value
	scaled, biased, capped, weights *ir.Value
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

// causal is whether a key does not follow a query; see ahead.
func (n *node) causal(a *attention, start *ir.Value) *ir.Value {
	return n.Unary(func(d expr.Expr) expr.Expr { return expr.LessEqual(d, like(d, 0)) }, n.ahead(a, start))
}

// firstKeys is whether a key is among the first so many, given a count for each of the batch.
func (n *node) firstKeys(a *attention, counts *ir.Value) *ir.Value {
	return n.Binary(expr.Less, n.Cast(n.Iota(a.k.Dim(2)), counts.DType), n.Unsqueeze(counts, 1, 3))
}

// hiding is the bias at or below which exporters mean to hide a key.
const hiding = -10000

// attend reads the attributes scale and softcap. A query that sees no key gives zeros.
func (n *node) attend(a *attention) (r attended) {
	n.SameType(a.q, a.k, a.v)
	batch, heads, queries, keys, wide := a.q.Dim(0), a.q.Dim(1), a.q.Dim(2), a.k.Dim(2), n.floats(0).DType.Compute()
	n.shaped(a.k, "the tensor of keys", batch, a.k.Dim(1), keys, a.q.Dim(3))
	n.shaped(a.v, "the tensor of values", batch, a.k.Dim(1), keys, a.v.Dim(3))
	// Heads that share their keys are more rows of one product.
	rows := sym.Mul(n.quotient(heads, a.k.Dim(1)), queries)
	product := func(x, y *ir.Value) *ir.Value {
		return n.Reshape(n.MatMul(n.Reshape(x, batch, y.Dim(1), rows, x.Dim(3)), y), batch, heads, queries, y.Dim(3))
	}
	r.scaled = product(n.Binary(expr.Mul, n.widened(a.q), n.scoreScale(a, wide)), n.widened(n.Transpose(a.k, 0, 1, 3, 2)))
	n.maskScores(a, &r)

	scores := r.capped
	if a.sink != nil {
		scores = n.Concat(3, scores, n.Broadcast(n.Unsqueeze(n.Cast(a.sink, wide), 1, 2), batch, heads, queries, sym.One))
	}
	r.weights = n.Softmax(ir.Softmax{Axis: 3}, scores)
	if a.bias != nil || a.visible != nil {
		r.weights = n.Unary(func(w expr.Expr) expr.Expr { return expr.Select(expr.IsNaN(w), like(w, 0), w) }, r.weights)
	}
	r.weights = n.part(n.Cast(r.weights, a.v.DType), 3, sym.Zero, keys)
	r.y = product(r.weights, a.v)
	return r
}

func (n *node) scoreScale(a *attention, t tensor.DType) *ir.Value {
	if scale := n.float("scale", 0); scale != 0 {
		return n.Scalar(t, scale)
	}
	return n.fold(n.compute(t, func(f *formula) expr.Expr { return expr.Div(expr.Float(t, 1), expr.Sqrt(f.size(t, a.q.Dim(3)))) }))
}

func (n *node) maskScores(a *attention, r *attended) {
	t, limit := r.scaled.DType, n.float("softcap", 0)
	masked := func(limit float64) *ir.Value {
		return n.compute(t, func(f *formula) expr.Expr {
			capped := func(x expr.Expr) expr.Expr {
				if limit > 0 {
					return scaled(expr.Tanh(scaled(x, 1/limit)), limit)
				}
				return x
			}
			score := capped(f.read(r.scaled))
			if a.bias != nil {
				bias := f.as(t, n.fitted(a.bias, r.scaled))
				if score = expr.Add(score, bias); a.capsBias && limit > 0 {
					// Capped, a bias that is meant to hide a key would let it through.
					score = expr.Select(expr.Less(like(bias, hiding), bias), capped(expr.Add(f.read(r.scaled), bias)), score)
				}
			}
			if a.visible != nil {
				score = expr.Select(f.read(n.fitted(a.visible, r.scaled)), score, like(score, math.Inf(-1)))
			}
			return score
		})
	}
	r.biased, r.capped = masked(0), masked(limit)
}

// fitted requires that v broadcasts to the shape of x, and returns it so.
func (n *node) fitted(v, x *ir.Value) *ir.Value { return n.Broadcast(v, x.Shape...) }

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
