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

// The operations that are one instruction. Comparisons take their sources the other way round.
var (
	bitwiseOps = map[scalar.Op]opcode{scalar.OpAnd: and, scalar.OpOr: orr, scalar.OpXor: eor, scalar.OpNot: mvn}
	floatOps   = map[scalar.Op]opcode{
		scalar.OpAdd: fadd, scalar.OpSub: fsub, scalar.OpMul: fmul, scalar.OpDiv: fdiv,
		scalar.OpNeg: fneg, scalar.OpAbs: fabs, scalar.OpSqrt: fsqrt, scalar.OpTruncate: fcvtzs,
		scalar.OpMin: fmin, scalar.OpAtMost: fmin, scalar.OpMax: fmax, scalar.OpAtLeast: fmax,
		scalar.OpRound: frintn, scalar.OpFloor: frintm, scalar.OpCeil: frintp,
		scalar.OpEqual: fcmeq, scalar.OpLess: fcmgt, scalar.OpLessEqual: fcmge,
	}
	integerOps = map[scalar.Op]opcode{
		scalar.OpAdd: add, scalar.OpSub: sub, scalar.OpMul: mul, scalar.OpNeg: neg, scalar.OpAbs: abs,
		scalar.OpMin: smin, scalar.OpMax: smax, scalar.OpToFloat: scvtf,
		scalar.OpEqual: cmeq, scalar.OpLess: cmgt, scalar.OpLessEqual: cmge,
	}
)

func (b *builder) Apply(op scalar.Op, t tensor.DType, args ...vec.Vec) vec.Vec {
	args = args[:op.Def().Arity]
	if op == scalar.OpLess || op == scalar.OpLessEqual {
		args = []vec.Vec{args[1], args[0]}
	}
	isFloat, isInteger := t == tensor.Float32 || t == tensor.Float64, t == tensor.Int32
	switch {
	case op == scalar.OpToBits || op == scalar.OpFromBits:
		return args[0]
	case op == scalar.OpSelect:
		return b.into(args[0], bsl, args[1], args[2])
	case bitwiseOps[op].bits != 0:
		return b.result(bitwiseOps[op], args...)
	case isFloat && floatOps[op].bits != 0:
		return b.result(floatOps[op].sized(t.Size()), args...)
	case isFloat && op == scalar.OpMulAdd:
		return b.into(args[2], fmla.sized(t.Size()), args[0], args[1])
	case isFloat && op == scalar.OpRoundToHalf:
		return b.result(fcvtl, b.result(fcvtn, args[0]))
	case isInteger && integerOps[op].bits != 0:
		return b.result(integerOps[op], args...)
	case isInteger && (op == scalar.OpShiftLeft || op == scalar.OpShiftRight || op == scalar.OpShiftInZeros):
		// The instruction reads one signed byte of the count, and shifts right if that is negative.
		count := b.result(umin, args[1], b.pool.Splat(t, 32))
		if op != scalar.OpShiftLeft {
			count = b.result(neg, count)
		}
		if op == scalar.OpShiftInZeros {
			return b.result(ushl, args[0], count)
		}
		return b.result(sshl, args[0], count)
	}
	b.unsupported("%s of %v", op.Def().Name, t)
	return args[0]
}

func (b *builder) AddProduct(t tensor.DType, sum, x, y vec.Vec) {
	if t.IsFloat() {
		b.apply(fmla.sized(t.Size()), vec.Updates(sum), x, y)
	} else {
		b.apply(mla, vec.Updates(sum), x, y)
	}
}

func (b *builder) AddScaled(t tensor.DType, sum, x vec.Vec, factor vec.Address) {
	b.AddProduct(t, sum, x, b.Splat(t, factor))
}

func (b *builder) SubtractProduct(t tensor.DType, sum, x, y vec.Vec) {
	b.apply(fmls.sized(t.Size()), vec.Updates(sum), x, y)
}

func (b *builder) AddDot(d vec.Dot, sum, x, y vec.Vec) {
	if d.B == tensor.Int8 {
		b.apply(sdot, vec.Updates(sum), x, y)
	} else {
		b.apply(udot, vec.Updates(sum), x, y)
	}
}
