package lower

import (
	"cmp"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

func bindHost(b *Binding, in *ir.Instr) {
	op := in.Op.(*ir.Host)
	var reads, writes []Operand
	for _, v := range in.Args {
		reads = append(reads, b.arrange(b.operand(v), nil))
	}
	for _, v := range in.Results {
		writes = append(writes, b.result(v, nil))
	}
	earlier := len(b.Steps)
	b.step("host", writes, reads, func(*hipgo.Device, ...tensile.Option) (runner, error) {
		return func(c *Call) error { return c.onHost(op, reads, writes) }, nil
	})
	for _, step := range b.Steps[earlier:] {
		step.Waits = true
	}
}

func (c *Call) onHost(op *ir.Host, reads, writes []Operand) error {
	in, out := c.hostTensors(reads), c.hostTensors(writes)
	err := c.Handle.Sync()
	for i := range reads {
		err = cmp.Or(err, c.move(in[i].Span(), c.Span(&reads[i])))
	}
	if err != nil {
		return err
	}
	err = ir.Catch(func() { ir.Rethrow(op.Run(c.pace(), in, out)) })
	for i := range writes {
		err = cmp.Or(err, c.move(c.Span(&writes[i]), out[i].Span()))
	}
	return err
}

// pace returns what a host computation tells of its work. It unwinds to [ir.Catch] if the run is cancelled.
func (c *Call) pace() func(work int) {
	const between = 1 << 14
	done := 0
	return func(work int) {
		if done += work; done > between {
			done = 0
			ir.Rethrow(c.Handle.Stream().Err())
		}
	}
}

// hostTensors returns each operand's own memory if the host can see it, and otherwise room for a copy.
func (c *Call) hostTensors(operands []Operand) []tensor.Tensor {
	tensors := make([]tensor.Tensor, len(operands))
	for i := range operands {
		o := &operands[i]
		tensors[i] = tensor.View(c.Span(o), tensor.Dense(o.DType(), o.Shape()...))
		if _, err := c.Span(o).Bytes(); err != nil {
			tensors[i] = tensor.New(o.DType(), o.Shape()...)
		}
	}
	return tensors
}

func (c *Call) move(to, from hipgo.Span) error {
	if to == from || to.Len() == 0 {
		return nil
	}
	return c.Handle.Stream().Copy(to, from)
}
