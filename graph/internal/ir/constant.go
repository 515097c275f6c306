package ir

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// maxSmall is the most elements that the compiler follows one by one.
const maxSmall = 64

// IsSmall reports whether a constant of type t is a [Literal].
func (t Type) IsSmall() bool {
	return isStatic(t.Shape) && t.Len().Within(0, maxSmall)
}

// TypeOf returns the type of a tensor that has layout l.
func TypeOf(l tensor.Layout) Type { return Type{l.DType(), sym.Consts(l.Shape()...)} }

// Layout returns the dense layout of a type whose shape is fixed.
func (t Type) Layout() tensor.Layout {
	shape, _ := sym.Ints(t.Shape)
	return tensor.Dense(t.DType, shape...)
}

// Bytes returns the size of that layout.
func (t Type) Bytes() int { return t.Layout().Extent() }

// A Loader writes a constant's elements to a dense tensor of its type in host memory.
type Loader func(into tensor.Tensor) error

// Read returns the constant, which has type t, in Go memory.
func (load Loader) Read(t Type) (tensor.Tensor, error) {
	data := tensor.New(t.DType, t.Layout().Shape()...)
	return data, load(data)
}

// Constant adds a constant of type t. A small one is loaded at once.
func (b *Builder) Constant(name string, t Type, load Loader) *Value {
	if b.CheckType(t); !t.IsSmall() {
		return b.Emit(&Weight{Name: name, Load: load}, t)
	}
	data, err := load.Read(t)
	b.Must(err)
	return b.Tensor(data)
}

// Tensor adds a constant that holds a dense tensor in host memory.
func (b *Builder) Tensor(data tensor.Tensor) *Value {
	t := TypeOf(data.Layout)
	if !t.IsSmall() {
		return b.Constant("", t, func(into tensor.Tensor) error { return tensile.Copy(nil, into, data) })
	}
	bytes, err := data.Span().Bytes()
	b.Must(err)
	return b.literal(t, string(bytes))
}

func (b *Builder) literal(t Type, bytes string) *Value {
	op := Literal{bytes}
	v := b.Emit(op, t)
	if holdsSizes(t.DType) {
		v.Ints = make([]sym.Dim, len(bytes)/t.DType.Size())
		for i := range v.Ints {
			v.Ints[i] = sym.Const(op.integer(t.DType, i))
		}
	}
	return v
}

// holdsSizes reports whether values of type t can have Ints.
func holdsSizes(t tensor.DType) bool {
	return t == tensor.Int64 || t == tensor.Int32 || t == tensor.Bool
}

// Sizes adds an int64 vector.
func (b *Builder) Sizes(elements ...sym.Dim) *Value {
	return b.sizes(Type{tensor.Int64, sym.Consts(len(elements))}, elements)
}

// Size adds a scalar that holds d, as any type.
func (b *Builder) Size(dtype tensor.DType, d sym.Dim) *Value {
	return b.Cast(b.sizes(Type{DType: tensor.Int64}, []sym.Dim{d}), dtype)
}

func (b *Builder) sizes(t Type, elements []sym.Dim) *Value {
	if isStatic(elements) {
		var bytes []byte
		for _, d := range elements {
			n, _ := d.Int()
			bytes = append(bytes, binary.LittleEndian.AppendUint64(nil, uint64(n))[:t.DType.Size()]...)
		}
		return b.literal(t, string(bytes))
	}
	if t.DType == tensor.Int32 {
		for _, d := range elements {
			b.Require(sym.Equal(d, sym.Clamp(d, sym.Const(math.MinInt32), sym.Const(math.MaxInt32))), "the size %v does not fit in int32", d)
		}
	}
	v := b.Emit(Sizes{elements}, t)
	v.Ints = elements
	return v
}

// Scalar adds a constant of any type and of rank 0.
func (b *Builder) Scalar(dtype tensor.DType, x float64) *Value {
	switch {
	case dtype == tensor.Float32:
		return b.Tensor(tensor.Scalar(float32(x)))
	case math.Float64bits(x) == 0 && !dtype.IsNarrow():
		return b.Tensor(tensor.New(dtype))
	}
	return b.Map(dtype, expr.Float(dtype, x))
}

// Iota adds the int64 vector of 0 to n-1.
func (b *Builder) Iota(n sym.Dim) *Value {
	t := Type{tensor.Int64, []sym.Dim{n}}
	if v := b.tabulate(t, nil, func(index []int) sym.Dim { return sym.Const(index[0]) }); v != nil {
		return v
	}
	return b.Emit(Iota{}, t)
}

// tabulate is shape folding. It returns the value of type t whose elements the
// function gives from the Ints of args, or nil if that cannot be done.
func (b *Builder) tabulate(t Type, args []*Value, element func(index []int) sym.Dim) *Value {
	for _, arg := range args {
		if arg.Ints == nil || slices.ContainsFunc(arg.Ints, sym.Dim.IsDeep) {
			return nil
		}
	}
	if b.CheckType(t); !t.IsSmall() || !holdsSizes(t.DType) {
		return nil
	}
	shape, _ := sym.Ints(t.Shape)
	count, _ := t.Len().Int()
	elements, index := make([]sym.Dim, count), make([]int, len(shape))
	for i := range elements {
		for axis, rest := len(shape)-1, i; axis >= 0; axis-- {
			index[axis], rest = rest%shape[axis], rest/shape[axis]
		}
		elements[i] = element(index)
	}
	return b.sizes(t, elements)
}

// at returns an element of v's Ints, with v broadcast to the index.
func (v *Value) at(index []int) sym.Dim {
	offset := 0
	for axis, d := range v.Shape {
		if size, _ := d.Int(); size > 1 {
			offset = offset*int(size) + index[len(index)-v.Rank()+axis]
		}
	}
	return v.Ints[offset]
}
