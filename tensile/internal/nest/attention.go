package nest

import (
	"slices"

	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// The operands of an Attention, before its inputs.
const (
	AttentionO = iota
	AttentionQ
	AttentionK
	AttentionV
)

// Attention is the form of a problem.Attention. Keys that no query sees are
// gone, and single queries that share their keys have become the rows of one product.
type Attention struct {
	Signature
	Batch                        []Axis
	Queries, Keys, Depth, Values Axis
	Score                        scalar.Expr // in the compute type
	// Query i sees the keys up to i + Offset. Without Causal, that is all of them.
	Causal bool
	Offset int
}

// Compute returns the type of the scores and the sums.
func (f *Attention) Compute() tensor.DType { return f.Operands[AttentionQ].DType.Compute() }

// Seen returns how many keys a query sees.
func (f *Attention) Seen(query int) int { return min(max(query+f.Offset+1, 0), f.Keys.Size) }

func (b *builder) attentionForm(p problem.Attention) *Attention {
	b.iterate(p.O.Shape())
	b.output("O", p.O)
	b.operand("Q", p.Q, problem.Memory)
	b.operand("K", p.K, problem.Memory)
	b.operand("V", p.V, problem.Memory)
	if b.checkAttention(p); b.err != nil {
		return nil
	}
	batch, t := p.O.Rank()-2, p.Q.DType().Compute()
	b.iterate(append(p.O.Shape()[:batch+1], p.K.Dim(-2)))
	for operand, l := range []tensor.Layout{p.O, p.Q, p.K, p.V} {
		b.batchStrides(operand, l, 2, batch)
	}
	b.inputs(p.Score.Inputs)
	if len(b.Operands) == problem.MaxOperands { // a back end may add the product
		b.fail(tensor.ErrShape, "an Attention has under %d operands", problem.MaxOperands)
	}
	f := &Attention{Queries: b.axes[batch], Keys: b.axes[batch+1], Score: p.Score.Value}
	if f.Score == (scalar.Expr{}) {
		f.Score = scalar.Leaf(scalar.OpResult, 0, t)
	}
	if f.Score = b.stored("the score", f.Score, t, t); b.err != nil {
		return nil
	}
	f.Depth.Size, f.Values.Size = p.Q.Dim(-1), p.V.Dim(-1)
	f.Queries.Strides[AttentionO], f.Values.Strides[AttentionO] = p.O.Stride(-2), p.O.Stride(-1)
	f.Queries.Strides[AttentionQ], f.Depth.Strides[AttentionQ] = p.Q.Stride(-2), p.Q.Stride(-1)
	f.Keys.Strides[AttentionK], f.Depth.Strides[AttentionK] = p.K.Stride(-2), p.K.Stride(-1)
	f.Keys.Strides[AttentionV], f.Values.Strides[AttentionV] = p.V.Stride(-2), p.V.Stride(-1)

	if f.Offset = f.Keys.Size; p.Causal {
		f.Offset = min(max(p.Offset, -f.Queries.Size), f.Keys.Size)
	}
	f.Keys.Size = f.Seen(f.Queries.Size - 1)
	f.Causal = f.Seen(0) < f.Keys.Size
	f.foldGroup(b.axes[:batch])
	return f
}

func (b *builder) checkAttention(p problem.Attention) {
	t := p.Q.DType().Compute()
	switch {
	case min(p.O.Rank(), p.Q.Rank(), p.K.Rank(), p.V.Rank()) < 2:
		b.fail(tensor.ErrShape, "Q is %v, K is %v, V is %v and O is %v: each needs two axes", p.Q, p.K, p.V, p.O)
	case p.Q.Dim(-1) != p.K.Dim(-1):
		b.fail(tensor.ErrShape, "Q is %v and K is %v: their depths differ", p.Q, p.K)
	case p.K.Dim(-2) != p.V.Dim(-2):
		b.fail(tensor.ErrShape, "K is %v and V is %v: their numbers of keys differ", p.K, p.V)
	case p.O.Dim(-2) != p.Q.Dim(-2) || p.O.Dim(-1) != p.V.Dim(-1):
		b.fail(tensor.ErrShape, "O is %v, and must have the rows of Q, %v, and the columns of V, %v", p.O, p.Q, p.V)
	case !t.IsFloat() || slices.ContainsFunc(b.Operands, func(op Operand) bool { return op.DType.Compute() != t }):
		b.fail(tensor.ErrDType, "Q is %v, K is %v, V is %v and O is %v; they must be floats of one compute type",
			p.Q.DType(), p.K.DType(), p.V.DType(), p.O.DType())
	}
}

// foldGroup sets f.Batch to batch, less an axis that can stand in for a single query's.
func (f *Attention) foldGroup(batch []Axis) {
	batch = Simplify(batch, AttentionO)
	group := slices.IndexFunc(batch, func(a Axis) bool { return a.Strides[AttentionK] == 0 && a.Strides[AttentionV] == 0 })
	if f.Queries.Size == 1 && group >= 0 {
		f.Queries = batch[group]
		batch = slices.Delete(batch, group, group+1)
	}
	f.Batch = Simplify(batch, AttentionO)
}
