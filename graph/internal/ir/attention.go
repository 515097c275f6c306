package ir

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// Attention is softmax(In)·V, whose scores are never stored. Its operands are Q,
// K and V, each [batch…, length, width] and broadcast as a MatMul's are; K and V
// may also have a divisor of the heads, which are the last batch axis.
//
// In reads a query's product with a key as expr.Result(0), and its inputs are
// broadcast to [batch…, queries, keys]. A query whose scores are all −Inf gives zeros.
type Attention struct {
	// Causal hides key j from query i if j > i + Offset.
	Causal bool
	Offset sym.Dim
}

// Traits implements Op.
func (Attention) Traits() Traits { return Traits{Name: "attention", Operands: 3, In: true} }

func (op Attention) dims() []sym.Dim { return []sym.Dim{op.Offset} }

// Attention attends with the heads of q to those of k and v, whose other batch axes
// the caller has made sure are q's. Score is In, and reads the inputs.
func (b *Builder) Attention(op Attention, q, k, v *Value, score expr.Expr, inputs ...*Value) *Value {
	b.SameType(q, k, v)
	if b.needFloat(q); len(inputs) > MaxInputs {
		b.Fail(tensor.ErrShape, "its scores have %d inputs; the limit is %d", len(inputs), MaxInputs)
	}
	t := Type{q.DType, With(q.Shape, q.Rank()-1, v.Dim(-1))}
	return b.Add(&Instr{Op: op, Args: slices.Concat([]*Value{q, k, v}, inputs), In: score}, t).Result()
}
