package lower

import (
	"io"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func (l *lowering) constant(in *ir.Instr) (binder, error) {
	o, err := once(l, in.Result(), "plain", l.upload)
	return func(b *Binding, in *ir.Instr) { b.define(in.Result(), o) }, err
}

// upload puts data on the device. If that can read the host's memory, it takes it over.
func (l *lowering) upload(data tensor.Tensor, s *staging) (Operand, error) {
	span := data.Span()
	if l.Device.Check(span) == nil {
		l.owned, *s = append(l.owned, *s...), nil
	} else {
		buffer, err := l.Device.Alloc(span.Len())
		if err != nil {
			return Operand{}, err
		}
		l.owned = append(l.owned, buffer)
		if err := l.handle.Stream().Copy(buffer.Span(), span); err != nil {
			return Operand{}, err
		}
		span = buffer.Span()
	}
	return Operand{Layout: data.Layout, Buffer: &Buffer{Bytes: span.Len(), Region: constantRegion, constant: span}}, nil
}

// pack returns the stored constant v as packer packs it, which it calls once for
// each form. The instruction being lowered then no longer reads v at run time.
func pack[P io.Closer](l *lowering, v *ir.Value, form string, packer func(tensor.Tensor) (P, error)) (P, error) {
	l.reads[v.ID]--
	return once(l, v, form, func(data tensor.Tensor, _ *staging) (P, error) {
		packed, err := packer(data)
		if err == nil {
			l.owned = append(l.owned, packed)
		}
		return packed, err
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
