package lower

import (
	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
)

func bindAttention(b *Binding, in *ir.Instr) {
	op, y := in.Op.(ir.Attention), b.result(in.Result(), rowOrder(in.Result()))
	s := &Step{Kind: "attention", Writes: []Operand{y}, Reads: b.operands(in.Args)}
	q, k, v, offset := &s.Reads[0], &s.Reads[1], &s.Reads[2], b.int(op.Offset)
	*v = b.memory(in.Args[2])
	*q, *k = stretch(b.memory(in.Args[0]), -2, y.Dim(-2)), stretch(b.memory(in.Args[1]), -2, v.Dim(-2))
	b.share(s, recipe{op: ir.Attention{Causal: op.Causal}, in: in.In, detail: offset}, func(dev *hipgo.Device, opts ...tensile.Option) (runner, error) {
		plan, err := dnn.NewAttention(dev, dnn.AttentionDesc{
			Q: q.Layout, K: k.Layout, V: v.Layout, Y: s.Writes[0].Layout, Causal: op.Causal, Offset: offset,
			Scale: 1, Score: problem.Epilogue{Value: in.In, Inputs: problemInputs(s.Reads[3:])},
		}, opts...)
		return func(c *Call) error {
			return plan.Forward(c.Handle, dnn.AttentionArgs{Q: c.input(0), K: c.input(1), V: c.input(2), Y: c.output(), Score: c.args(c.step.Reads[3:])})
		}, err
	})
}
