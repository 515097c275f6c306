package lower

import (
	"slices"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
)

func bindAttention(b *Binding, in *ir.Instr) {
	op, inputs := in.Op.(ir.Attention), b.operands(in.Inputs())
	y, v := b.result(in.Result(), rowOrder(in.Result())), b.memory(in.Args[2])
	q, k := stretch(b.memory(in.Args[0]), -2, y.Dim(-2)), stretch(b.memory(in.Args[1]), -2, v.Dim(-2))
	desc := dnn.AttentionDesc{
		Q: q.Layout, K: k.Layout, V: v.Layout, Y: y.Layout, Causal: op.Causal, Offset: b.int(op.Offset),
		Scale: 1, Score: problem.Epilogue{Value: in.In, Inputs: problemInputs(inputs)},
	}
	b.step("attention", []Operand{y}, slices.Concat([]Operand{q, k, v}, inputs), func(dev *hipgo.Device, opts ...tensile.Option) (runner, error) {
		plan, err := dnn.NewAttention(dev, desc, opts...)
		return func(c *Call) error {
			return plan.Forward(c.Handle, dnn.AttentionArgs{Q: c.tensor(&q), K: c.tensor(&k), V: c.tensor(&v), Y: c.tensor(&y), Score: c.args(inputs)})
		}, err
	})
}
