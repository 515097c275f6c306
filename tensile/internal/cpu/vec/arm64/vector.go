package arm64

import (
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

func (b *builder) newVec() vec.Vec { return vec.Vec(b.program.NewReg(vec.Vectors)) }

// source returns the operand that reads x, loading it first if it is a constant.
func (b *builder) source(x vec.Vec) vec.Operand {
	if x < 0 {
		x = b.Copy(x)
	}
	return vec.Reads(x)
}

// apply emits op with the given destination and sources.
func (b *builder) apply(op opcode, to vec.Operand, sources ...vec.Vec) {
	operands := []vec.Operand{to}
	for _, x := range sources {
		operands = append(operands, b.source(x))
	}
	b.emit(op, operands...)
}

// result emits op, and returns the new register that it writes.
func (b *builder) result(op opcode, sources ...vec.Vec) vec.Vec {
	x := b.newVec()
	b.apply(op, vec.Writes(x), sources...)
	return x
}

// into emits op, which reads and writes its destination, on a copy of x.
func (b *builder) into(x vec.Vec, op opcode, sources ...vec.Vec) vec.Vec {
	x = b.Copy(x)
	b.apply(op, vec.Updates(x), sources...)
	return x
}

func (b *builder) Const(t tensor.DType, value scalar.Value) vec.Vec { return b.pool.Splat(t, value[0]) }

func (b *builder) Copy(x vec.Vec) vec.Vec {
	to := b.newVec()
	b.Set(to, x)
	return to
}

func (b *builder) Set(to, x vec.Vec) {
	if x >= 0 {
		b.append(on(orr, vec.Writes(to), vec.Reads(x), vec.Reads(x)), vec.Move)
		return
	}
	in := on(loadLiteral, vec.Writes(to))
	in.Encoding.constant = int(-x)
	b.append(in, vec.Plain)
}

func (b *builder) Spread(x vec.Word) vec.Vec {
	lanes := b.newVec()
	b.emit(dup, vec.Writes(lanes), vec.Reads(x))
	return lanes
}

func (b *builder) Numbers(first, step int32) vec.Vec { return b.pool.Numbers(first, step) }

func (b *builder) First(count vec.Word, t tensor.DType) vec.Part {
	numbers := b.pool.Lanes(func(i int) uint32 { return uint32(i * 4 / t.Size()) })
	return vec.Part{Count: count, Mask: vec.Reg(b.result(cmgt, b.Spread(count), numbers))}
}

func (b *builder) Keep(_ tensor.DType, part vec.Part, x, other vec.Vec) vec.Vec {
	if part == vec.All {
		return x
	}
	return b.into(vec.Vec(part.Mask), bsl, x, other)
}

func (b *builder) Unzip(t tensor.DType, x, y vec.Vec, odd int) vec.Vec {
	return b.result([2]opcode{uzp1, uzp2}[odd].sized(t.Size()), x, y)
}

func (b *builder) Zip(t tensor.DType, x, y vec.Vec) (low, high vec.Vec) {
	return b.result(zip1.sized(t.Size()), x, y), b.result(zip2.sized(t.Size()), x, y)
}

func (b *builder) Exchange(x, y vec.Vec, bytes int) (even, odd vec.Vec) {
	return b.result(trn1.sized(bytes), x, y), b.result(trn2.sized(bytes), x, y)
}
