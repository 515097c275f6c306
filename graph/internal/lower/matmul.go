package lower

import (
	"github.com/shale-go/shale/blas"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func (l *lowering) matMul(in *ir.Instr) (binder, error) {
	var packed *tensile.Packed
	var err error
	if isQuantizedAlongK(in.Args[1]) && in.Args[0].DType.Compute() == tensor.Float32 {
		packed, err = l.packQuantized(in.Args[1])
	} else if isStored(in.Args[1]) {
		pack(l, in, in.Args[1], "matmul", &packed, tensile.Pack)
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
	out := b.result(in.Result(), rowOrder(in.Result()))
	s := &Step{Kind: "matmul", Writes: []Operand{out}, Reads: b.operands(in.Args), packed: packed}
	s.Reads[0] = stretch(b.memory(in.Args[0]), -2, out.Dim(-2))
	r := recipe{op: in.Op, out: in.Out}
	var quantization problem.Quantization
	if packed != nil {
		quantization = packed.Quantization()
		s.Reads[1], r.detail, r.quantization = Operand{Layout: packed.Layout()}, 1, quantization
	} else {
		s.Reads[1] = stretch(b.memory(in.Args[1]), -1, out.Dim(-1))
	}
	b.share(s, r, func(dev *hipgo.Device, opts ...tensile.Option) (runner, error) {
		plan, err := blas.NewGemmPlan(dev, blas.GemmDesc{
			A: s.Reads[0].Layout, B: s.Reads[1].Layout, C: s.Writes[0].Layout, PackedB: packed != nil, QuantizedB: quantization,
			Epilogue: epilogue(in, s.Reads[2:]),
		}, opts...)
		return func(c *Call) error {
			args := blas.GemmArgs{A: c.input(0), C: c.output(), PackedB: c.step.packed, Epilogue: c.args(c.step.Reads[2:])}
			if args.PackedB == nil {
				args.B = c.input(1)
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
