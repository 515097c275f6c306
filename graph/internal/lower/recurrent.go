package lower

import (
	"fmt"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

func (l *lowering) rnn(in *ir.Instr) binder {
	op, w, r := in.Op.(ir.RNN), in.Args[ir.RNNW], in.Args[ir.RNNR]
	desc := dnn.RNNDesc{
		Cell: op.Cell, Direction: op.Direction, Activations: op.Activations, Clip: op.Clip,
		ResetFirst: op.ResetFirst, CoupleGates: op.CoupleGates, Packed: isStored(w) && isStored(r),
		LengthsName: fmt.Sprint("the lengths of ", in.Nodes[0]),
	}
	var packed *dnn.PackedRNN
	if desc.Packed {
		l.reads[w.ID]--
		form := fmt.Sprintf("rnn %d %d %t with %p", op.Cell, op.Direction, op.ResetFirst, w)
		pack(l, in, r, form, &packed, func(h *tensile.Handle, recurrent tensor.Tensor) (*dnn.PackedRNN, error) {
			var memory staging
			defer memory.close()
			weights, err := memory.load(w)
			if err != nil {
				return nil, err
			}
			return dnn.PackRNN(h, desc, []dnn.RNNWeights{{W: weights, R: recurrent}})
		})
	}
	return func(b *Binding, in *ir.Instr) { bindRNN(b, in, desc, packed) }
}

func bindRNN(b *Binding, in *ir.Instr, d dnn.RNNDesc, packed *dnn.PackedRNN) {
	// What the instruction lacks stays zero, which is how dnn takes it.
	var reads [ir.RNNOperands]Operand
	var writes [3]Operand
	for i, operand := range in.Op.(ir.RNN).Operands {
		if v := in.Args[i]; d.Packed && (operand == ir.RNNW || operand == ir.RNNR) {
			reads[operand].Layout = tensor.Dense(v.DType, b.shape(v)...)
		} else {
			reads[operand] = b.memory(v)
		}
	}
	for i, v := range in.Results {
		writes[i] = b.result(v, nil)
	}
	d.X, d.H0, d.C0, d.Lengths = reads[ir.RNNX].Layout, reads[ir.RNNH0].Layout, reads[ir.RNNC0].Layout, reads[ir.RNNLengths].Layout
	d.Y, d.HN, d.CN = writes[0].Layout, writes[1].Layout, writes[2].Layout
	d.Layers = []dnn.RNNLayer{{
		W: reads[ir.RNNW].Layout, R: reads[ir.RNNR].Layout,
		BiasW: reads[ir.RNNBiasW].Layout, BiasR: reads[ir.RNNBiasR].Layout, Peepholes: reads[ir.RNNPeepholes].Layout,
	}}
	b.step("rnn", writes[:len(in.Results)], reads[:], func(dev *hipgo.Device, opts ...tensile.Option) (runner, error) {
		plan, err := dnn.NewRNN(dev, d, opts...)
		return func(c *Call) error {
			return plan.Forward(c.Handle, c.rnnArgs(reads[:], writes[:len(in.Results)], packed))
		}, err
	})
}

func (c *Call) rnnArgs(reads, writes []Operand, packed *dnn.PackedRNN) dnn.RNNArgs {
	at := func(operands []Operand, i ir.RNNOperand) tensor.Tensor {
		if int(i) >= len(operands) || operands[i].Buffer == nil {
			return tensor.Tensor{}
		}
		return c.tensor(&operands[i])
	}
	c.layer[0] = dnn.RNNWeights{
		W: at(reads, ir.RNNW), R: at(reads, ir.RNNR),
		BiasW: at(reads, ir.RNNBiasW), BiasR: at(reads, ir.RNNBiasR), Peepholes: at(reads, ir.RNNPeepholes),
	}
	return dnn.RNNArgs{
		X: at(reads, ir.RNNX), H0: at(reads, ir.RNNH0), C0: at(reads, ir.RNNC0), Lengths: at(reads, ir.RNNLengths),
		Y: at(writes, 0), HN: at(writes, 1), CN: at(writes, 2), Weights: c.layer[:], Packed: packed,
	}
}
