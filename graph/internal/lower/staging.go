package lower

import (
	"io"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// staging is the host memory that a weight passes through. Freed at once, it
// serves the next weight, where Go's would wait for the collector.
type staging []io.Closer

func (s *staging) tensor(t ir.Type) (tensor.Tensor, error) {
	layout := t.Layout()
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

// maxViews bounds the views through which a constant counts as stored.
const maxViews = 16

// isStored reports whether v is a stored constant, perhaps rearranged.
func isStored(v *ir.Value) bool {
	for i := 0; i < maxViews && v.Constant; i++ {
		switch v.Def.Op.(type) {
		case ir.Literal, *ir.Weight:
			return true
		case ir.Reshape, ir.Transpose, ir.Slice:
			v = v.Def.Args[0]
		default:
			return false
		}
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
