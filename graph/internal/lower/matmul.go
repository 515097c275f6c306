package lower

import (
	"slices"

	"github.com/shale-go/shale/blas"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

func (l *lowering) matMul(in *ir.Instr) (binder, error) {
	var packed *tensile.Packed
	var err error
	if isStored(in.Args[1]) {
		packed, err = pack(l, in.Args[1], "matmul", func(t tensor.Tensor) (*tensile.Packed, error) { return tensile.Pack(l.handle, t) })
	}
	return func(b *Binding, in *ir.Instr) { bindMatMul(b, in, packed) }, err
}

// rowOrder returns v's order if that keeps its rows whole: a copy costs less than storing across them.
func rowOrder(v *ir.Value) []int {
	if last := v.Rank() - 1; v.Order != nil && v.Order[last] == last {
		return v.Order
	}
	return nil
}

func bindMatMul(b *Binding, in *ir.Instr, packed *tensile.Packed) {
	out, inputs := b.result(in.Result(), rowOrder(in.Result())), b.operands(in.Inputs())
	left := stretch(b.memory(in.Args[0]), -2, out.Dim(-2))
	var right Operand
	if packed != nil {
		right.Layout = packed.Layout()
	} else {
		right = stretch(b.memory(in.Args[1]), -1, out.Dim(-1))
	}
	desc := blas.GemmDesc{A: left.Layout, B: right.Layout, C: out.Layout, PackedB: packed != nil, Epilogue: epilogue(in, inputs)}
	b.step("matmul", []Operand{out}, slices.Concat([]Operand{left, right}, inputs), func(dev *hipgo.Device, opts ...tensile.Option) (runner, error) {
		plan, err := blas.NewGemmPlan(dev, desc, opts...)
		return func(c *Call) error {
			args := blas.GemmArgs{A: c.tensor(&left), C: c.tensor(&out), PackedB: packed, Epilogue: c.args(inputs)}
			if packed == nil {
				args.B = c.tensor(&right)
			}
			return plan.Run(c.Handle, args)
		}, err
	})
}

// stretch broadcasts one axis, counted from the end. It does something only
// where an epilogue's input turns out longer than the product.
func stretch(x Operand, axis, length int) Operand {
	if x.Dim(axis) == length || x.Err() != nil {
		return x
	}
	shape := x.Shape()
	shape[len(shape)+axis] = length
	return x.with(x.Broadcast(shape...))
}
