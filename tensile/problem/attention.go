package problem

import "github.com/shale-go/shale/tensile/tensor"

func (Attention) isProblem() {}

// Attention computes O = softmax(score(Q·Kᵀ))·V for each batch, without storing
// the scores. Q is [batch…, queries, depth], K is [batch…, keys, depth], V is
// [batch…, keys, values] and O is [batch…, queries, values]. All are floats of one
// compute type, with any strides. The batch axes of Q, K and V are broadcast to
// O's, which is how several heads share their keys.
//
// A score of −Inf masks its key, and a query with no other keys gives zeros. V
// must be finite even at masked keys, since they may be multiplied by 0. Where V
// has a half type, the weights may be rounded to it.
//
// Arguments: O, Q, K, V, then the inputs of Score.
type Attention struct {
	O, Q, K, V tensor.Layout
	// Score turns a query's product with a key, expr.Result(0), into their score:
	// it scales, caps and masks. Its inputs are broadcast to [batch…, queries, keys].
	Score Epilogue
	// Causal masks key j from query i if j > i + Offset, and skips that work.
	Causal bool
	Offset int
}
