package ir

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/tensor"
)

// Reshape gives x a shape with as many elements, which the caller has made sure of.
func (b *Builder) Reshape(x *Value, shape ...sym.Dim) *Value {
	t := Type{x.DType, slices.Clone(shape)}
	if _, ok := DefinedBy[Reshape](x); ok {
		x = x.Def.Args[0]
	}
	switch op, isLiteral := DefinedBy[Literal](x); {
	case x.Equal(t):
		return x
	case isLiteral && t.Len() == x.Len() && isStatic(shape):
		return b.literal(t, op.Bytes)
	case x.Ints != nil && t.Len() == x.Len() && isStatic(shape):
		return b.sizes(t, x.Ints)
	}
	return b.Emit(Reshape{}, t, x)
}

// Unsqueeze inserts count axes of length 1 before an axis of x.
func (b *Builder) Unsqueeze(x *Value, axis, count int) *Value {
	return b.Reshape(x, slices.Concat(x.Shape[:axis], Ones(count), x.Shape[axis:])...)
}

// Squeeze removes an axis of length 1.
func (b *Builder) Squeeze(x *Value, axis int) *Value {
	return b.Reshape(x, slices.Concat(x.Shape[:axis], x.Shape[axis+1:])...)
}

// Transpose makes axis perm[i] of x axis i.
func (b *Builder) Transpose(x *Value, perm ...int) *Value {
	if !slices.Equal(slices.Sorted(slices.Values(perm)), Axes(0, x.Rank())) {
		b.Fail(tensor.ErrShape, "%v is not an order of the axes of %v", perm, x.Type)
	}
	if inner, ok := DefinedBy[Transpose](x); ok {
		x, perm = x.Def.Args[0], Pick(inner.Perm, perm)
	}
	if slices.IsSorted(perm) {
		return x
	}
	t := Type{x.DType, Pick(x.Shape, perm)}
	if v := b.tabulate(t, []*Value{x}, func(index []int) sym.Dim { return x.at(Pick(index, Inverse(perm))) }); v != nil {
		return v
	}
	return b.Emit(Transpose{slices.Clone(perm)}, t, x)
}

// Inverse returns the permutation that undoes perm.
func Inverse(perm []int) []int {
	inverse := make([]int, len(perm))
	for i, p := range perm {
		inverse[p] = i
	}
	return inverse
}

// MoveAxis moves one axis of x to another position.
func (b *Builder) MoveAxis(x *Value, from, to int) *Value {
	others := slices.Delete(Axes(0, x.Rank()), from, from+1)
	return b.Transpose(x, slices.Insert(others, to, from)...)
}

// BroadcastShape returns the shape to which all the given ones broadcast.
func (b *Builder) BroadcastShape(shapes ...[]sym.Dim) []sym.Dim {
	var result []sym.Dim
	for _, shape := range shapes {
		result = slices.Concat(Ones(max(len(shape)-len(result), 0)), result)
		for i, y := range shape {
			x := &result[len(result)-len(shape)+i]
			if *x != sym.One && y != sym.One && *x != y {
				stretches := sym.Or(sym.Equal(*x, sym.One), sym.Equal(y, sym.One))
				b.Require(sym.Or(sym.Equal(*x, y), stretches), "axes of lengths %v and %v do not broadcast; they must be equal, or one must be 1", *x, y)
			}
			*x = sym.Broadcast(*x, y)
		}
	}
	return result
}

// Broadcast repeats x to fill a shape.
func (b *Builder) Broadcast(x *Value, shape ...sym.Dim) *Value {
	t := Type{x.DType, slices.Clone(shape)}
	if x.Rank() > t.Rank() {
		b.Fail(tensor.ErrShape, "%v does not broadcast to %v", x.Type, shape)
	}
	for axis := -x.Rank(); axis < 0; axis++ {
		from, to := x.Dim(axis), t.Dim(axis)
		b.Require(sym.Or(sym.Equal(from, to), sym.Equal(from, sym.One)), "an axis of length %v does not broadcast to %v", from, to)
	}
	if x.Equal(t) {
		return x
	}
	if v := b.tabulate(t, []*Value{x}, x.at); v != nil {
		return v
	}
	return b.Emit(Broadcast{}, t, x)
}

// Slice takes count positions along an axis, which the caller has made sure lie in x.
func (b *Builder) Slice(x *Value, axis int, start, count, step sym.Dim) *Value {
	if start == sym.Zero && step == sym.One && count == x.Shape[axis] {
		return x
	}
	t := Type{x.DType, With(x.Shape, axis, count)}
	if known, ok := sym.Ints([]sym.Dim{start, step}); ok {
		v := b.tabulate(t, []*Value{x}, func(index []int) sym.Dim {
			index = slices.Clone(index)
			index[axis] = known[0] + index[axis]*known[1]
			return x.at(index)
		})
		if v != nil {
			return v
		}
	}
	return b.Emit(Slice{axis, start, step}, t, x)
}

// Concat joins parts along an axis.
func (b *Builder) Concat(axis int, parts ...*Value) *Value {
	b.SameType(parts...)
	shape := With(parts[0].Shape, axis, sym.Zero)
	for _, part := range parts {
		if part.Rank() != len(shape) {
			b.Fail(tensor.ErrShape, "%v and %v cannot be joined: their ranks differ", parts[0].Type, part.Type)
		}
		for i, d := range part.Shape {
			if i == axis {
				shape[i] = sym.Add(shape[i], d)
			} else {
				shape[i] = b.Same(shape[i], d, "the parts to be joined have lengths %v and %v along an axis where they must agree")
			}
		}
	}
	t := Type{parts[0].DType, shape}
	parts = slices.DeleteFunc(slices.Clone(parts), func(part *Value) bool { return part.Shape[axis] == sym.Zero })
	if len(parts) == 1 && parts[0].Equal(t) {
		return parts[0]
	}
	v := b.tabulate(t, parts, func(index []int) sym.Dim {
		index = slices.Clone(index)
		for i := 0; ; i++ {
			length, _ := parts[i].Shape[axis].Int()
			if index[axis] < int(length) {
				return parts[i].at(index)
			}
			index[axis] -= int(length)
		}
	})
	if v != nil {
		return v
	}
	return b.Emit(Concat{axis}, t, parts...)
}

// Same requires that x and y are equal, and returns the simpler. The message
// has a %v for each.
func (b *Builder) Same(x, y sym.Dim, message string) sym.Dim {
	b.Require(sym.Equal(x, y), message, x, y)
	if y.IsConst() {
		return y
	}
	return x
}

// Gather indexes the first axes of data; see the Op [Gather].
func (b *Builder) Gather(data *Value, indices ...*Value) *Value {
	shapes := [][]sym.Dim{data.Shape[len(indices):]}
	for _, index := range indices {
		if index.DType != tensor.Int32 && index.DType != tensor.Int64 {
			b.Fail(tensor.ErrDType, "indices must be int32 or int64, not %v", index.DType)
		}
		shapes = append(shapes, index.Shape)
	}
	t, args := Type{data.DType, b.BroadcastShape(shapes...)}, append([]*Value{data}, indices...)
	if inRange(data, indices) {
		v := b.tabulate(t, args, func(index []int) sym.Dim {
			var at []int
			for axis, list := range indices {
				n, _ := sym.Mod(list.at(index), data.Shape[axis]).Int()
				at = append(at, int(n))
			}
			return data.at(append(at, index[len(index)-len(shapes[0]):]...))
		})
		if v != nil {
			return v
		}
	}
	return b.Emit(Gather{}, t, args...)
}

// inRange reports whether the indices are known numbers that lie in data.
func inRange(data *Value, indices []*Value) bool {
	for axis, list := range indices {
		size, fixed := data.Shape[axis].Int()
		outside := func(d sym.Dim) bool { return !d.IsConst() || !d.Within(-size, size-1) }
		if !fixed || list.Ints == nil || slices.ContainsFunc(list.Ints, outside) {
			return false
		}
	}
	return true
}

// Take picks positions along an axis of x, which the axes of indices replace.
func (b *Builder) Take(x *Value, axis int, indices *Value) *Value {
	after := x.Rank() - axis - 1
	data := b.MoveAxis(x, axis, 0)
	if axis > 0 {
		data = b.Unsqueeze(data, axis+1, indices.Rank())
	}
	return b.Gather(data, b.Unsqueeze(indices, indices.Rank(), after))
}
