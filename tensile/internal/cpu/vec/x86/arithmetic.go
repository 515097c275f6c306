package x86

import (
	"math"

	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// The operations that are one instruction with two sources.
var (
	bitwiseOps = map[scalar.Op]opcode{scalar.OpAnd: vand, scalar.OpOr: vor, scalar.OpXor: vxor}
	floatOps   = map[scalar.Op]opcode{scalar.OpAdd: vadd, scalar.OpSub: vsub, scalar.OpMul: vmul, scalar.OpDiv: vdiv}
	integerOps = map[scalar.Op]opcode{
		scalar.OpAdd: vpaddd, scalar.OpSub: vpsubd, scalar.OpMul: vpmulld, scalar.OpMin: vpminsd, scalar.OpMax: vpmaxsd,
		scalar.OpShiftLeft: vpsllvd, scalar.OpShiftRight: vpsravd, scalar.OpShiftInZeros: vpsrlvd,
	}
)

// The immediates of vcmp and vround.
var (
	predicates = map[scalar.Op]int{scalar.OpEqual: 0, scalar.OpLess: 1, scalar.OpLessEqual: 2}
	roundings  = map[scalar.Op]int{scalar.OpRound: 8, scalar.OpFloor: 9, scalar.OpCeil: 10}
)

const unordered, ordered = 3, 7 // vcmp's predicates for NaN, and for none

func (b *builder) Apply(op scalar.Op, t tensor.DType, args ...vec.Vec) vec.Vec {
	var x vec.Vec
	switch code, bitwise := bitwiseOps[op]; {
	case op == scalar.OpToBits || op == scalar.OpFromBits:
		x = args[0]
	case op == scalar.OpSelect:
		x = b.choose(args[0], args[1], args[2])
	case op == scalar.OpNot:
		x = b.not(args[0])
	case bitwise:
		x = b.result(b.binary(code, args[0], args[1]))
	case t == tensor.Float32 || t == tensor.Float64:
		x = b.float(op, t, args)
	case t == tensor.Int32:
		x = b.integer(op, args)
	}
	if x == 0 {
		b.unsupported("%s of %v", op.Def().Name, t)
		return args[0]
	}
	return x
}

func (b *builder) not(x vec.Vec) vec.Vec {
	return b.result(b.binary(vxor, x, b.pool.Splat(tensor.Int32, math.MaxUint32)))
}

func (b *builder) float(op scalar.Op, t tensor.DType, args []vec.Vec) vec.Vec {
	lane, x := t.Size(), args[0]
	sign := uint64(1) << (8*lane - 1)
	switch op {
	case scalar.OpAdd, scalar.OpSub, scalar.OpMul, scalar.OpDiv:
		return b.result(b.binary(floatOps[op].sized(lane), x, args[1]))
	case scalar.OpMulAdd:
		return b.into(x, b.binary(vfmadd213.sized(lane), args[1], args[2]))
	case scalar.OpNeg:
		return b.result(b.binary(vxor, x, b.pool.Splat(t, sign)))
	case scalar.OpAbs:
		mask := b.pool.Splat(t, sign-1)
		if b.isAVX512() { // which has registers to spare
			mask = b.resident(mask)
		}
		return b.result(b.binary(vand, x, mask))
	case scalar.OpSqrt:
		return b.result(b.unary(vsqrt.sized(lane), x))
	case scalar.OpEqual, scalar.OpLess, scalar.OpLessEqual:
		return b.compare(withImm8(b.binary(vcmp.sized(lane), x, args[1]), predicates[op]), lane)
	case scalar.OpRound, scalar.OpFloor, scalar.OpCeil:
		if lane == 8 {
			return b.result(withImm8(b.unary(vroundpd, x), roundings[op]))
		}
		return b.result(withImm8(b.unary(vroundps, x), roundings[op]))
	case scalar.OpAtMost, scalar.OpMin:
		return b.extreme(vmin.sized(lane), lane, x, args[1], op == scalar.OpMin)
	case scalar.OpAtLeast, scalar.OpMax:
		return b.extreme(vmax.sized(lane), lane, x, args[1], op == scalar.OpMax)
	case scalar.OpTruncate:
		return b.result(b.unary(vcvttps2dq, x))
	case scalar.OpRoundToHalf:
		return b.result(b.unary(vcvtph2ps, b.narrow(tensor.Float16, x)))
	}
	return 0
}

// extreme emits vmin or vmax. They return their second source if either is NaN,
// so a NaN in the first has to be put back.
func (b *builder) extreme(op opcode, lane int, x, y vec.Vec, mayBeNaN bool) vec.Vec {
	if mayBeNaN && b.isAVX512() {
		y = b.inRegister(y)
		b.test(withImm8(b.binary(vcmp.sized(lane), y, y), ordered))
		in := b.binary(op, y, x)
		in.Encoding.mask = k1
		return b.into(y, in)
	}
	z := b.result(b.binary(op, y, x))
	if !mayBeNaN {
		return z
	}
	return b.result(b.binary(vor, z, b.compare(withImm8(b.binary(vcmp.sized(lane), y, y), unordered), lane)))
}

func (b *builder) integer(op scalar.Op, args []vec.Vec) vec.Vec {
	if code, ok := integerOps[op]; ok {
		return b.result(b.binary(code, args[0], args[1]))
	}
	switch op {
	case scalar.OpNeg:
		return b.result(b.binary(vpsubd, b.pool.Splat(tensor.Int32, 0), args[0]))
	case scalar.OpAbs:
		return b.result(b.unary(vpabsd, args[0]))
	case scalar.OpEqual:
		return b.compare(b.binary(vpcmpeqd, args[0], args[1]), 4)
	case scalar.OpLess:
		return b.compare(b.binary(vpcmpgtd, args[1], args[0]), 4)
	case scalar.OpLessEqual:
		if b.isAVX512() {
			return b.compare(withImm8(b.binary(vpcmpd, args[0], args[1]), predicates[op]), 4)
		}
		return b.not(b.compare(b.binary(vpcmpgtd, args[0], args[1]), 4))
	case scalar.OpToFloat:
		return b.result(b.unary(vcvtdq2ps, args[0]))
	}
	return 0
}

func (b *builder) AddProduct(t tensor.DType, sum, x, y vec.Vec) {
	if t.IsFloat() {
		b.emit(b.vector(b.binary(vfmadd231.sized(t.Size()), x, y)), vec.Updates(sum))
		return
	}
	b.Set(sum, b.Apply(scalar.OpAdd, t, sum, b.Apply(scalar.OpMul, t, x, y)))
}

func (b *builder) AddScaled(t tensor.DType, sum, x vec.Vec, factor vec.Address) {
	if !b.isAVX512() {
		b.AddProduct(t, sum, x, b.Splat(t, factor))
		return
	}
	in := at(vfmadd231.sized(t.Size()), factor)
	in.Operands[vvvvField], in.Encoding.touched, in.Encoding.splats = vec.Reads(b.inRegister(x)), uint8(t.Size()), true
	b.emit(b.vector(in), vec.Updates(sum))
}

func (b *builder) SubtractProduct(t tensor.DType, sum, x, y vec.Vec) {
	b.emit(b.vector(b.binary(vfnmadd231.sized(t.Size()), x, y)), vec.Updates(sum))
}
