package lower

import (
	"slices"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func bindReduce(b *Binding, in *ir.Instr) {
	op, inputs := in.Op.(ir.Reduce), b.operands(in.Args)
	shape, reduced := b.env.Ints(op.Shape), b.shape(in.Result())
	order := orderLike(shape, inputs)
	if order == nil {
		order = ir.Axes(0, len(shape))
	}
	out := b.result(in.Result(), order)

	// A row is the problem's last axes.
	var kept, row []int
	count := 1
	for _, axis := range order {
		if reduced[axis] == 1 {
			row, count = append(row, axis), count*shape[axis]
		} else {
			kept = append(kept, axis)
		}
	}
	order = slices.Concat(kept, row)
	value := in.Out
	if op.Mean {
		t := in.In.Type()
		divisor := Operand{Layout: tensor.Dense(t), source: problem.Scalar, origin: count}
		value = expr.Substitute(value, nil, []expr.Expr{expr.Div(expr.Result(0, t), expr.Arg(len(inputs), t))})
		inputs = append(inputs, divisor)
	}
	p := problem.Reduce{
		Shape: ir.Pick(shape, order), Axes: len(row),
		Passes:  []problem.Pass{{Op: op.Combiner, Value: in.In}},
		Outputs: []problem.Output{{Layout: out.Permute(order...), Value: value}},
		Inputs:  problemInputs(inputs),
	}
	for i, o := range inputs {
		// Only to the rank: broadcast along an empty row, an input of Out would have no elements.
		padded := append(slices.Repeat([]int{1}, len(shape)-o.Rank()), o.Shape()...)
		p.Inputs[i].Layout = o.Broadcast(padded...).Permute(order...)
	}
	b.kernel("reduce", p, out, inputs...)
}

// A formula is an expression with just the inputs that it reads.
type formula struct {
	value  expr.Expr
	inputs []*ir.Value
}

func formulaOf(e expr.Expr, inputs []*ir.Value) formula {
	var f formula
	renumbered := make([]expr.Expr, len(inputs))
	for i, v := range inputs {
		probe := make([]expr.Expr, len(inputs))
		if probe[i] = expr.Arg(len(inputs), v.DType); expr.Substitute(e, probe, nil) != e {
			renumbered[i], f.inputs = expr.Arg(len(f.inputs), v.DType), append(f.inputs, v)
		}
	}
	f.value = expr.Substitute(e, renumbered, nil)
	return f
}

// rows is an instruction as dnn's primitives along rows take it: X, a prologue
// that reads X as its result, and an epilogue.
type rows struct {
	x, y               tensor.Layout
	prologue, epilogue problem.Epilogue
}

// args returns the arguments of the prologue and of the epilogue, which the step reads after X.
func (r *rows) args(c *Call) (prologue, epilogue []tensile.Arg) {
	args := c.args(c.step.Reads[1:])
	return args[:len(r.prologue.Inputs)], args[len(r.prologue.Inputs):]
}

// lowerRows returns the binder of such an instruction, which plan plans.
func lowerRows(in *ir.Instr, plan func(dev *hipgo.Device, r *rows, opts ...tensile.Option) (runner, error)) binder {
	before, after := formulaOf(in.In, in.Inputs()), formulaOf(in.Out, in.Inputs())
	prologue := expr.Result(0, in.In.Type())
	if len(before.inputs) > 0 {
		args := []expr.Expr{expr.Result(0, before.inputs[0].DType)}
		for i, v := range before.inputs[1:] {
			args = append(args, expr.Arg(i, v.DType))
		}
		prologue = expr.Substitute(before.value, args, nil)
	}
	return func(b *Binding, in *ir.Instr) {
		var sources []Operand
		if len(before.inputs) > 0 {
			sources = append([]Operand{b.memory(before.inputs[0])}, b.operands(before.inputs[1:])...)
		} else {
			sources = []Operand{b.allocate(tensor.Dense(in.In.Type()))}
			b.compute("map", sources[0], before.value)
		}
		y := b.result(in.Result(), orderLike(b.shape(in.Result()), sources))
		s := &Step{Kind: in.Op.Traits().Name, Writes: []Operand{y}, Reads: slices.Concat(sources, b.operands(after.inputs))}
		split := len(sources)
		b.share(s, recipe{op: in.Op, in: prologue, out: after.value, detail: split}, func(dev *hipgo.Device, opts ...tensile.Option) (runner, error) {
			return plan(dev, &rows{
				x: s.Reads[0].Layout, y: s.Writes[0].Layout,
				prologue: problem.Epilogue{Value: prologue, Inputs: problemInputs(s.Reads[1:split])},
				epilogue: problem.Epilogue{Value: after.value, Inputs: problemInputs(s.Reads[split:])},
			}, opts...)
		})
	}
}

func lowerSoftmax(in *ir.Instr) binder {
	op := in.Op.(ir.Softmax)
	return lowerRows(in, func(dev *hipgo.Device, r *rows, opts ...tensile.Option) (runner, error) {
		plan, err := dnn.NewSoftmax(dev, dnn.SoftmaxDesc{
			X: r.x, Y: r.y, Axis: op.Axis, Log: op.Log, Prologue: r.prologue, Epilogue: r.epilogue,
		}, opts...)
		return func(c *Call) error {
			prologue, epilogue := r.args(c)
			return plan.Forward(c.Handle, dnn.SoftmaxArgs{X: c.input(0), Y: c.output(), Prologue: prologue, Epilogue: epilogue})
		}, err
	})
}

func lowerLayerNorm(in *ir.Instr) binder {
	op := in.Op.(ir.LayerNorm)
	return lowerRows(in, func(dev *hipgo.Device, r *rows, opts ...tensile.Option) (runner, error) {
		plan, err := dnn.NewLayerNorm(dev, dnn.LayerNormDesc{
			X: r.x, Y: r.y, Axis: op.Axis, Epsilon: op.Epsilon, RMS: op.RMS, Prologue: r.prologue, Epilogue: r.epilogue,
		}, opts...)
		return func(c *Call) error {
			prologue, epilogue := r.args(c)
			return plan.Forward(c.Handle, dnn.LayerNormArgs{X: c.input(0), Y: c.output(), Prologue: prologue, Epilogue: epilogue})
		}, err
	})
}
