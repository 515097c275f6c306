package lower

import (
	"io"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func (l *lowering) constant(in *ir.Instr) (binder, error) {
	var s staging
	defer s.close()
	data, err := s.load(in.Result())
	if err != nil {
		return nil, err
	}
	span := data.Span()
	if l.Device.Check(span) == nil {
		l.owned, s = append(l.owned, s...), nil
	} else {
		buffer, err := l.Device.Alloc(span.Len())
		if err != nil {
			return nil, err
		}
		l.owned = append(l.owned, buffer)
		if err := l.handle.Stream().Copy(buffer.Span(), span); err != nil {
			return nil, err
		}
		span = buffer.Span()
	}
	o := Operand{Layout: data.Layout, Buffer: &Buffer{Bytes: span.Len(), Region: constantRegion, constant: span}}
	return func(b *Binding, in *ir.Instr) { b.define(in.Result(), o) }, nil
}

// staging is the host memory that a weight passes through. Freed at once, it
// serves the next weight, where Go's would wait for the collector.
type staging []io.Closer

func (s *staging) tensor(t ir.Type) (tensor.Tensor, error) {
	shape, _ := sym.Ints(t.Shape)
	layout := tensor.Dense(t.DType, shape...)
	buffer, err := hipgo.Host().Alloc(layout.Extent())
	if err != nil {
		return tensor.Tensor{}, err
	}
	*s = append(*s, buffer)
	return tensor.View(buffer.Span(), layout), nil
}

func (s *staging) close() {
	for _, buffer := range *s {
		_ = buffer.Close() // freeing host memory cannot fail
	}
}

// isStored reports whether v is a stored constant, perhaps rearranged.
func isStored(v *ir.Value) bool {
	switch v.Def.Op.(type) {
	case ir.Literal, *ir.Weight:
		return true
	case ir.Reshape, ir.Transpose, ir.Slice:
		return v.Constant && isStored(v.Def.Args[0])
	}
	return false
}

// load returns in host memory a value that isStored.
func (s *staging) load(v *ir.Value) (tensor.Tensor, error) {
	switch op := v.Def.Op.(type) {
	case ir.Literal:
		return op.Tensor(v.Type), nil
	case *ir.Weight:
		t, err := s.tensor(v.Type)
		if err != nil {
			return t, err
		}
		return t, op.Load(t)
	}
	t, err := s.load(v.Def.Args[0])
	if err != nil {
		return t, err
	}
	var env sym.Env
	shape := env.Ints(v.Shape)
	switch op := v.Def.Op.(type) {
	case ir.Transpose:
		return t.Permute(op.Perm...), nil
	case ir.Slice:
		return t.Slice(op.Axis, int(env.Eval(op.Start)), shape[op.Axis], int(env.Eval(op.Step))), nil
	}
	if reshaped := t.Reshape(shape...); reshaped.Err() == nil {
		return reshaped, nil
	}
	dense, err := s.tensor(v.Def.Args[0].Type)
	if err != nil {
		return dense, err
	}
	return dense.Reshape(shape...), tensile.Copy(nil, dense, t)
}

// packing identifies a packed weight: the value, and whatever else decides its form.
type packing struct {
	value *ir.Value
	form  string
}

// pack returns the stored constant v as packer packs it, which it calls once for
// each form. The instruction being lowered then no longer reads v at run time.
func pack[P io.Closer](l *lowering, v *ir.Value, form string, packer func(tensor.Tensor) (P, error)) (packed P, err error) {
	l.reads[v.ID]--
	key := packing{v, form}
	if earlier, ok := l.packed[key]; ok {
		return earlier.(P), nil
	}
	var s staging
	defer s.close()
	data, err := s.load(v)
	if err == nil {
		packed, err = packer(data)
	}
	if err == nil {
		l.packed[key], l.owned = packed, append(l.owned, packed)
	}
	return packed, err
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
