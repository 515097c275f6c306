package lower

import (
	"io"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func (l *lowering) constant(in *ir.Instr) binder {
	var o Operand
	once(l, in, in.Result(), "plain", &o, l.upload)
	return func(b *Binding, in *ir.Instr) { b.define(in.Result(), o) }
}

// upload puts data on the device. If that can read the host's memory, it takes it over.
func (l *lowering) upload(h *tensile.Handle, data tensor.Tensor, s *staging) (Operand, error) {
	span := data.Span()
	if l.Device.Check(span) == nil {
		l.own(*s...)
		*s = nil
	} else {
		buffer, err := l.Device.Alloc(span.Len())
		if err != nil {
			return Operand{}, err
		}
		l.own(buffer)
		if err := h.Stream().Copy(buffer.Span(), span); err != nil {
			return Operand{}, err
		}
		span = buffer.Span()
	}
	return Operand{Layout: data.Layout, Buffer: &Buffer{Bytes: span.Len(), Region: constantRegion, constant: span}}, nil
}

// pack arranges for *packed to get the stored constant v as packer packs it, which is called
// once for each form. The instruction being lowered then no longer reads v at run time.
func pack[P io.Closer](l *lowering, in *ir.Instr, v *ir.Value, form string, packed *P, packer func(*tensile.Handle, tensor.Tensor) (P, error)) {
	l.reads[v.ID]--
	once(l, in, v, form, packed, func(h *tensile.Handle, data tensor.Tensor, _ *staging) (P, error) {
		made, err := packer(h, data)
		if err == nil {
			l.own(made)
		}
		return made, err
	})
}

func bindSizes(b *Binding, in *ir.Instr) {
	v, elements := in.Result(), in.Op.(ir.Sizes).Elements
	if len(elements) == 1 && v.DType == tensor.Int64 {
		b.define(v, scalar(b.int(elements[0])).with(tensor.Dense(v.DType, b.shape(v)...)))
		return
	}
	element := b.result(v, nil).with(tensor.Dense(v.DType))
	for i, d := range elements {
		element.origin = i
		b.compute("sizes", element, expr.Arg(0, tensor.Int64), scalar(b.int(d)))
	}
}

func bindIota(b *Binding, in *ir.Instr) {
	b.define(in.Result(), Operand{Layout: tensor.Dense(tensor.Int64, b.shape(in.Result())...), source: problem.Position})
}
