package lower

import (
	"fmt"
	"slices"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// window lists the slides' fields as dnn takes them.
func window(slides []ir.Slide) (taps, stride, dilation []int) {
	for _, s := range slides {
		taps, stride, dilation = append(taps, s.Taps), append(stride, s.Stride), append(dilation, s.Dilation)
	}
	return taps, stride, dilation
}

func (b *Binding) padding(slides []ir.Slide) (before, after []int) {
	for _, s := range slides {
		before, after = append(before, b.int(s.Before)), append(after, b.int(s.After))
	}
	return before, after
}

// image returns v with its channels next to each other in memory.
func (b *Binding) image(v *ir.Value) Operand {
	x := b.memory(v)
	if x.Stride(1) == 1 || x.Dim(1) == 1 {
		return x
	}
	return b.arrange(x, ir.ChannelsLast(x.Rank()))
}

// convImage is image, except that the CPU reads the few planes of a picture as fast where they lie.
func (b *Binding) convImage(v *ir.Value) Operand {
	const planes = 4
	if x := b.memory(v); x.Dim(1) <= planes && x.DType() == tensor.Float32 && !b.program.Device.Target().IsGPU() {
		return x
	}
	return b.image(v)
}

func convOf(in *ir.Instr) (op ir.Conv, transposed bool) {
	if op, ok := in.Op.(ir.ConvTranspose); ok {
		return ir.Conv(op), true
	}
	return in.Op.(ir.Conv), false
}

func (l *lowering) conv(in *ir.Instr) binder {
	op, transposed := convOf(in)
	desc := dnn.ConvDesc{Groups: op.Groups, Transposed: transposed, PackedW: isStored(in.Args[1])}
	_, desc.Stride, desc.Dilation = window(op.Slides)
	var packed *dnn.PackedFilter
	if desc.PackedW {
		form := fmt.Sprint("conv", desc.Groups, transposed, desc.Stride, desc.Dilation)
		pack(l, in, in.Args[1], form, &packed, func(h *tensile.Handle, w tensor.Tensor) (*dnn.PackedFilter, error) { return dnn.PackFilter(h, desc, w) })
	}
	return func(b *Binding, in *ir.Instr) { bindConv(b, in, desc, packed) }
}

func bindConv(b *Binding, in *ir.Instr, desc dnn.ConvDesc, packed *dnn.PackedFilter) {
	x, inputs := b.convImage(in.Args[0]), b.operands(in.Inputs())
	y := b.result(in.Result(), ir.ChannelsLast(x.Rank()))
	w := Operand{Layout: tensor.Dense(in.Args[1].DType, b.shape(in.Args[1])...)}
	if packed == nil {
		w = b.memory(in.Args[1])
	}
	desc.X, desc.W, desc.Y, desc.Epilogue = x.Layout, w.Layout, y.Layout, epilogue(in, inputs)
	op, _ := convOf(in)
	if desc.Pad, desc.PadAfter = b.padding(op.Slides); desc.Transposed {
		for i, after := range desc.PadAfter {
			desc.PadAfter[i], desc.OutputPad = max(after, 0), append(desc.OutputPad, max(-after, 0))
		}
	}
	b.step("conv", []Operand{y}, slices.Concat([]Operand{x, w}, inputs), func(dev *hipgo.Device, opts ...tensile.Option) (runner, error) {
		plan, err := dnn.NewConv(dev, desc, opts...)
		return func(c *Call) error {
			args := dnn.ConvArgs{X: c.tensor(&x), Y: c.tensor(&y), PackedW: packed, Epilogue: c.args(inputs)}
			if packed == nil {
				args.W = c.tensor(&w)
			}
			return plan.Forward(c.Handle, args)
		}, err
	})
}

func bindPool(b *Binding, in *ir.Instr) {
	op, x, inputs := in.Op.(ir.Pool), b.image(in.Args[0]), b.operands(in.Inputs())
	y := b.result(in.Result(), ir.ChannelsLast(x.Rank()))
	desc := b.poolDesc(op, x, y)
	desc.Epilogue = epilogue(in, inputs)
	b.step("pool", []Operand{y}, slices.Concat([]Operand{x}, inputs), func(dev *hipgo.Device, opts ...tensile.Option) (runner, error) {
		plan, err := dnn.NewPool(dev, desc, opts...)
		return func(c *Call) error {
			return plan.Forward(c.Handle, dnn.PoolArgs{X: c.tensor(&x), Y: c.tensor(&y), Epilogue: c.args(inputs)})
		}, err
	})
}

func bindArgPool(b *Binding, in *ir.Instr) {
	op, x := in.Op.(ir.ArgPool), b.image(in.Args[0])
	indices := b.result(in.Result(), ir.ChannelsLast(x.Rank()))
	largest := b.allocate(ordered(x.DType(), indices.Shape(), ir.ChannelsLast(x.Rank())))
	desc := b.poolDesc(op.Pool, x, largest)
	desc.Indices, desc.Numbering = indices.Layout, op.Numbering
	b.step("argpool", []Operand{indices, largest}, []Operand{x}, func(dev *hipgo.Device, opts ...tensile.Option) (runner, error) {
		plan, err := dnn.NewPool(dev, desc, opts...)
		return func(c *Call) error {
			return plan.Forward(c.Handle, dnn.PoolArgs{X: c.tensor(&x), Y: c.tensor(&largest), Indices: c.tensor(&indices)})
		}, err
	})
}

func (b *Binding) poolDesc(op ir.Pool, x, y Operand) dnn.PoolDesc {
	desc := dnn.PoolDesc{X: x.Layout, Y: y.Layout, Op: op.Op, Ceil: op.Ceil}
	desc.Size, desc.Stride, desc.Dilation = window(op.Slides)
	desc.Pad, desc.PadAfter = b.padding(op.Slides)
	return desc
}

func bindLRN(b *Binding, in *ir.Instr) {
	op, x := in.Op.(ir.LRN), b.memory(in.Args[0])
	y := b.result(in.Result(), orderLike(x.Shape(), []Operand{x}))
	desc := dnn.LRNDesc{X: x.Layout, Y: y.Layout, Size: op.Size, Alpha: op.Alpha, Beta: op.Beta, K: op.K}
	b.step("lrn", []Operand{y}, []Operand{x}, func(dev *hipgo.Device, opts ...tensile.Option) (runner, error) {
		plan, err := dnn.NewLRN(dev, desc, opts...)
		return func(c *Call) error { return plan.Forward(c.Handle, dnn.LRNArgs{X: c.tensor(&x), Y: c.tensor(&y)}) }, err
	})
}
