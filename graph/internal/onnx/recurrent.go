package onnx

import (
	"slices"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
)

var recurrences = family{
	"GRU":  cell{dnn.GRU, 3, 2}.layer,
	"LSTM": cell{dnn.LSTM, 4, 3}.layer,
	"RNN":  cell{dnn.RNNTanh, 1, 1}.layer,
}

// A cell is a kind of recurrent layer.
type cell struct {
	kind               dnn.RNNCell
	gates, activations int // in each direction
}

func (c cell) op(n *node) (op ir.RNN, directions int) {
	names := []string{dnn.FirstToLast: "forward", dnn.LastToFirst: "reverse", dnn.Bidirectional: "bidirectional"}
	op = ir.RNN{
		Cell: c.kind, Direction: dnn.RNNDirection(slices.Index(names, n.choice("direction", names...))), Clip: n.float("clip", 0),
		ResetFirst: c.kind == dnn.GRU && !n.flag("linear_before_reset"), CoupleGates: c.kind == dnn.LSTM && n.flag("input_forget"),
	}
	if directions = 1; op.Direction == dnn.Bidirectional {
		directions = 2
	}
	if n.has("activations") {
		listed, alphas, betas := n.need("activations").Strings, n.floatList("activation_alpha"), n.floatList("activation_beta")
		if len(listed) < directions*c.activations {
			n.invalid("it lists %d activations, and needs %d", len(listed), directions*c.activations)
		}
		for _, name := range listed[:directions*c.activations] {
			op.Activations = append(op.Activations, n.namedActivation(name, &alphas, &betas)(expr.Result(0, n.floats(0).DType)))
		}
	}
	return op, directions
}

func (c cell) layer(n *node) *ir.Value {
	// batchSecond also undoes itself.
	batchSecond := func(v *ir.Value) *ir.Value {
		if n.flag("layout") {
			return n.MoveAxis(v, 1, 0)
		}
		return v
	}
	op, count := c.op(n)
	x, hidden, directions := batchSecond(n.exactly(0, 3)), n.exactly(2, 3).Dim(2), sym.Const(count)
	if n.has("hidden_size") {
		hidden = sym.Const(n.positive("hidden_size", 0))
	}
	rows := sym.Mul(hidden, sym.Const(c.gates))
	state := ir.Type{DType: n.floats(0).DType, Shape: []sym.Dim{directions, x.Dim(1), hidden}}

	var args []*ir.Value
	give := func(operand ir.RNNOperand, v *ir.Value) {
		op.Operands, args = append(op.Operands, operand), append(args, v)
	}
	give(ir.RNNX, x)
	give(ir.RNNW, n.shaped(n.in(1), "W", directions, rows, x.Dim(2)))
	give(ir.RNNR, n.shaped(n.in(2), "R", directions, rows, hidden))
	if n.optional(3) != nil {
		both := n.shaped(n.in(3), "B", directions, sym.Add(rows, rows))
		give(ir.RNNBiasW, n.part(both, 1, sym.Zero, rows))
		give(ir.RNNBiasR, n.part(both, 1, rows, rows))
	}
	if n.optional(4) != nil {
		give(ir.RNNLengths, n.shaped(n.in(4), "sequence_lens", x.Dim(1)))
	}
	for i, operand := range []ir.RNNOperand{ir.RNNH0, ir.RNNC0} {
		if n.optional(5+i) != nil {
			give(operand, n.shaped(batchSecond(n.exactly(5+i, 3)), "an initial state", state.Shape...))
		}
	}
	if n.optional(7) != nil {
		give(ir.RNNPeepholes, n.shaped(n.in(7), "P", directions, sym.Mul(hidden, sym.Const(3))))
	}

	types := []ir.Type{{DType: x.DType, Shape: []sym.Dim{x.Dim(0), x.Dim(1), directions, hidden}}, state}
	if c.kind == dnn.LSTM {
		types = append(types, state)
	}
	results := n.Add(&ir.Instr{Op: op, Args: args}, types...).Results
	for i, last := range results[1:] {
		n.setOutput(1+i, batchSecond(last))
	}
	if n.flag("layout") {
		return batchSecond(results[0])
	}
	return n.MoveAxis(results[0], 2, 1)
}
