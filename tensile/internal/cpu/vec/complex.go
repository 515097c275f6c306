package vec

import (
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// WithComplex adds complex types to a builder. A complex Vec stands for two real
// ones, and so has as many lanes; memory holds the parts interleaved.
//
// Unless ordered is set, whole vectors keep their lanes in an order that is
// cheaper to load and store. That is right as long as no real vector varies by lane.
func WithComplex(b Builder, isa *ISA, ordered bool) Builder {
	return &complexBuilder{Builder: b, bytes: isa.Bytes, ordered: ordered, halves: map[Part][2]Part{}}
}

type complexBuilder struct {
	Builder
	bytes   int
	ordered bool
	pairs   [][2]Vec
	halves  map[Part][2]Part // how each part covers the two vectors that memory holds
}

// firstPair numbers complex values above any register.
const firstPair = 1 << 28

func (b *complexBuilder) join(re, im Vec) Vec {
	b.pairs = append(b.pairs, [2]Vec{re, im})
	return firstPair + Vec(len(b.pairs)-1)
}

func (b *complexBuilder) split(z Vec) (re, im Vec) {
	return b.pairs[z-firstPair][0], b.pairs[z-firstPair][1]
}

// each returns the complex value whose parts are f of the parts of zs.
func (b *complexBuilder) each(f func(parts ...Vec) Vec, zs ...Vec) Vec {
	res, ims := make([]Vec, len(zs)), make([]Vec, len(zs))
	for i, z := range zs {
		res[i], ims[i] = b.split(z)
	}
	return b.join(f(res...), f(ims...))
}

func realType(t tensor.DType) tensor.DType {
	if t == tensor.Complex64 {
		return tensor.Float32
	}
	return tensor.Float64
}

func (b *complexBuilder) First(count Word, t tensor.DType) Part {
	part, low := b.Builder.First(count, t), b.CopyWord(count)
	b.AddWord(low, count)
	high := b.CopyWord(low)
	b.AddConst(high, -b.bytes/t.Size())
	b.halves[part] = [2]Part{b.Builder.First(low, t), b.Builder.First(high, t)}
	return part
}

// widestPiece is where the exchanges that separate real from imaginary parts
// start. Going down from half a vector keeps the lanes in order.
func (b *complexBuilder) widestPiece(t tensor.DType, part Part) int {
	if b.ordered || part != All {
		return b.bytes / 2
	}
	return t.Size()
}

func (b *complexBuilder) Load(t tensor.DType, from Address, part Part) Vec {
	if !t.IsComplex() {
		return b.Builder.Load(t, from, part)
	}
	t = realType(t)
	halves := b.halves[part]
	x := b.Load(t, from, halves[0])
	from.Offset += b.bytes
	y := b.Load(t, from, halves[1])
	for piece := b.widestPiece(t, part); piece >= t.Size(); piece /= 2 {
		x, y = b.Exchange(x, y, piece)
	}
	return b.join(x, y)
}

func (b *complexBuilder) Store(t tensor.DType, to Address, z Vec, part Part) {
	if !t.IsComplex() {
		b.Builder.Store(t, to, z, part)
		return
	}
	t = realType(t)
	x, y := b.split(z)
	for piece := t.Size(); piece <= b.widestPiece(t, part); piece *= 2 {
		x, y = b.Exchange(x, y, piece)
	}
	halves := b.halves[part]
	b.Store(t, to, x, halves[0])
	to.Offset += b.bytes
	b.Store(t, to, y, halves[1])
}

func (b *complexBuilder) Splat(t tensor.DType, from Address) Vec {
	if !t.IsComplex() {
		return b.Builder.Splat(t, from)
	}
	re := b.Splat(realType(t), from)
	from.Offset += realType(t).Size()
	return b.join(re, b.Splat(realType(t), from))
}

func (b *complexBuilder) Const(t tensor.DType, value scalar.Value) Vec {
	switch t {
	case tensor.Complex64:
		return b.join(b.Const(tensor.Float32, value), b.Const(tensor.Float32, scalar.Value{value[0] >> 32}))
	case tensor.Complex128:
		return b.join(b.Const(tensor.Float64, value), b.Const(tensor.Float64, scalar.Value{value[1]}))
	}
	return b.Builder.Const(t, value)
}

func (b *complexBuilder) Copy(z Vec) Vec {
	if z < firstPair {
		return b.Builder.Copy(z)
	}
	return b.each(func(x ...Vec) Vec { return b.Copy(x[0]) }, z)
}

func (b *complexBuilder) Set(to, z Vec) {
	if z < firstPair {
		b.Builder.Set(to, z)
		return
	}
	toRe, toIm := b.split(to)
	re, im := b.split(z)
	b.Set(toRe, re)
	b.Set(toIm, im)
}

func (b *complexBuilder) Keep(t tensor.DType, part Part, z, other Vec) Vec {
	if z < firstPair {
		return b.Builder.Keep(t, part, z, other)
	}
	return b.each(func(x ...Vec) Vec { return b.Keep(t, part, x[0], x[1]) }, z, other)
}

func (b *complexBuilder) Exchange(z, w Vec, bytes int) (even, odd Vec) {
	if z < firstPair {
		return b.Builder.Exchange(z, w, bytes)
	}
	zRe, zIm := b.split(z)
	wRe, wIm := b.split(w)
	evenRe, oddRe := b.Exchange(zRe, wRe, bytes)
	evenIm, oddIm := b.Exchange(zIm, wIm, bytes)
	return b.join(evenRe, evenIm), b.join(oddRe, oddIm)
}

func (b *complexBuilder) AddProduct(t tensor.DType, sum, z, w Vec) {
	if !t.IsComplex() {
		b.Builder.AddProduct(t, sum, z, w)
		return
	}
	re, im := b.split(sum)
	zRe, zIm := b.split(z)
	wRe, wIm := b.split(w)
	b.AddProduct(realType(t), re, zRe, wRe)
	b.AddProduct(realType(t), im, zRe, wIm)
	b.SubtractProduct(realType(t), re, zIm, wIm)
	b.AddProduct(realType(t), im, zIm, wRe)
}

func (b *complexBuilder) Apply(op scalar.Op, t tensor.DType, args ...Vec) Vec {
	if op == scalar.OpComplex {
		return b.join(args[0], args[1])
	}
	if !t.IsComplex() {
		return b.Builder.Apply(op, t, args...)
	}
	part := realType(t)
	if op == scalar.OpSelect {
		return b.each(func(x ...Vec) Vec { return b.Apply(op, part, args[0], x[0], x[1]) }, args[1:]...)
	}
	re, im := b.split(args[0])
	switch op {
	case scalar.OpReal:
		return re
	case scalar.OpImag:
		return im
	case scalar.OpAdd, scalar.OpSub, scalar.OpNeg:
		return b.each(func(x ...Vec) Vec { return b.Apply(op, part, x...) }, args...)
	case scalar.OpEqual:
		same, sameToo := b.split(b.each(func(x ...Vec) Vec { return b.Apply(op, part, x...) }, args...))
		return b.Apply(scalar.OpAnd, tensor.Bool, same, sameToo)
	case scalar.OpMul:
		wRe, wIm := b.split(args[1])
		outRe, outIm := b.Apply(op, part, re, wRe), b.Apply(op, part, re, wIm)
		b.SubtractProduct(part, outRe, im, wIm)
		b.AddProduct(part, outIm, im, wRe)
		return b.join(outRe, outIm)
	}
	b.Builder.Apply(op, t, re, re) // which it refuses
	return args[0]
}
