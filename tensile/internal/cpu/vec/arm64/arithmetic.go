package arm64

import (
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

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
