package graph

import (
	"maps"
	"slices"

	"github.com/shale-go/shale/graph/internal/onnx/proto"
	"github.com/shale-go/shale/tensile/tensor"
)

// Attrs are an operator's attributes, by ONNX's names. A value is an int,
// int64, float32, float64 or string, or a slice of one of those; or a bool, a
// [tensor.DType], a [tensor.Tensor], a [Port] for a type, or a [*Builder] from [Builder.Body].
//
// An integer serves where ONNX wants a float.
type Attrs map[string]any

func (b *Builder) attributes(op string, attrs Attrs) []*proto.Attribute {
	var list []*proto.Attribute
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		a := &proto.Attribute{Name: name}
		if !b.setAttribute(a, attrs[name]) {
			b.fail("attribute %s of %s cannot be this %T; see Attrs", name, op, attrs[name])
		}
		list = append(list, a)
	}
	return list
}

func (b *Builder) setAttribute(a *proto.Attribute, value any) (ok bool) {
	switch v := value.(type) {
	case bool:
		if setInts(a, 0); v {
			setInts(a, 1)
		}
	case int:
		setInts(a, v)
	case []int:
		setInts(a, v...)
	case int64:
		setInts(a, v)
	case []int64:
		setInts(a, v...)
	case tensor.DType:
		setInts(a, proto.DataTypeOf(v))
	case float32:
		a.Floats = []float32{v}
	case []float32:
		a.Floats = slices.Clone(v)
	case float64:
		a.Floats = []float32{float32(v)}
	case []float64:
		a.Floats = convert[float32](v)
	case string:
		a.Strings = []string{v}
	case []string:
		a.Strings = slices.Clone(v)
	case tensor.Tensor:
		a.Tensor = b.stored(a.Name, v)
	case Port:
		a.Type = new(v.declaration())
	case *Builder:
		if v == nil || v.outer != b {
			return false
		}
		a.Graph = new(v.graph)
	default:
		return false
	}
	return true
}

func setInts[T ~int | ~int64](a *proto.Attribute, values ...T) {
	a.Ints, a.Floats = convert[int64](values), convert[float32](values)
}

func convert[To, From ~int | ~int64 | ~float32 | ~float64](from []From) []To {
	to := make([]To, len(from))
	for i, x := range from {
		to[i] = To(x)
	}
	return to
}
