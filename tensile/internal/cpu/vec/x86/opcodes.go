package x86

// An opcode is an instruction's fixed bits, as the manuals' tables give them.
type opcode struct {
	name   string // as a disassembler prints it
	prefix uint8
	table  uint8
	code   uint8
	wide   wideBit
}

// Implied prefixes and opcode tables, in the numbering of VEX and EVEX.
const (
	noPrefix, p66, pF3, pF2 = 0, 1, 2, 3
	legacy, t0F, t38, t3A   = 0, 1, 2, 3
)

// A wideBit says when the W bit is set.
type wideBit uint8

const (
	w0 wideBit = iota
	w1
	w1InEVEX
)

// Instructions on words. Those with an immediate keep an extension in the reg field.
var (
	movLoad   = opcode{"mov", noPrefix, legacy, 0x8b, w1}
	movStore  = opcode{"mov", noPrefix, legacy, 0x89, w1}
	movImm    = opcode{"mov", noPrefix, legacy, 0xc7, w1}
	movByte   = opcode{"mov", noPrefix, legacy, 0x88, w0}
	movzxByte = opcode{"movzx", noPrefix, t0F, 0xb6, w0}
	lea       = opcode{"lea", noPrefix, legacy, 0x8d, w1}
	add       = opcode{"add", noPrefix, legacy, 0x03, w1}
	aluImm    = opcode{"alu", noPrefix, legacy, 0x81, w1}
	prefetch  = opcode{"prefetch", noPrefix, t0F, 0x18, w0}
)

// Extensions of aluImm, and conditions of jumps.
const (
	extAdd, extSub, extCmp           = 0, 5, 7
	ifLess, ifNotLess, ifLessOrEqual = 0xc, 0xd, 0xe
)

// Moves, conversions and shuffles.
var (
	vmovups       = opcode{"vmovups", noPrefix, t0F, 0x10, w0}
	vmovupsStore  = opcode{"vmovups", noPrefix, t0F, 0x11, w0}
	vmovssStore   = opcode{"vmovss", pF3, t0F, 0x11, w0}
	vmovntps      = opcode{"vmovntps", noPrefix, t0F, 0x2b, w0}
	vmovdqu       = opcode{"vmovdqu", pF2, t0F, 0x6f, w0}
	vmovdquStore  = opcode{"vmovdqu", pF2, t0F, 0x7f, w0}
	vmovd         = opcode{"vmovd", p66, t0F, 0x6e, w0}
	vmovqStore    = opcode{"vmovq", p66, t0F, 0xd6, w1InEVEX}
	vmaskmov      = opcode{"vmaskmovps", p66, t38, 0x2c, w0}
	vmaskmovStore = opcode{"vmaskmovps", p66, t38, 0x2e, w0}
	vbroadcastss  = opcode{"vbroadcastss", p66, t38, 0x18, w0}
	vbroadcastsd  = opcode{"vbroadcastsd", p66, t38, 0x19, w1InEVEX}
	vpbroadcastb  = opcode{"vpbroadcastb", p66, t38, 0x78, w0}
	vpbroadcastw  = opcode{"vpbroadcastw", p66, t38, 0x79, w0}
	vpbroadcastd  = opcode{"vpbroadcastd", p66, t38, 0x58, w0}
	vpmovsxbd     = opcode{"vpmovsxbd", p66, t38, 0x21, w0}
	vpmovsxwd     = opcode{"vpmovsxwd", p66, t38, 0x23, w0}
	vpmovzxbd     = opcode{"vpmovzxbd", p66, t38, 0x31, w0}
	vpmovzxwd     = opcode{"vpmovzxwd", p66, t38, 0x33, w0}
	vpmovdb       = opcode{"vpmovdb", pF3, t38, 0x31, w0}
	vpmovdw       = opcode{"vpmovdw", pF3, t38, 0x33, w0}
	vpackusdw     = opcode{"vpackusdw", p66, t38, 0x2b, w0}
	vpackuswb     = opcode{"vpackuswb", p66, t0F, 0x67, w0}
	vcvtph2ps     = opcode{"vcvtph2ps", p66, t38, 0x13, w0}
	vcvtps2ph     = opcode{"vcvtps2ph", p66, t3A, 0x1d, w0}
	vcvtdq2ps     = opcode{"vcvtdq2ps", noPrefix, t0F, 0x5b, w0}
	vcvttps2dq    = opcode{"vcvttps2dq", pF3, t0F, 0x5b, w0}
	vpermq        = opcode{"vpermq", p66, t3A, 0x00, w1}
	vperm2f128    = opcode{"vperm2f128", p66, t3A, 0x06, w0}
	vpermi2ps     = opcode{"vpermi2ps", p66, t38, 0x77, w0}
	vshufps       = opcode{"vshufps", noPrefix, t0F, 0xc6, w0}
	vunpcklps     = opcode{"vunpcklps", noPrefix, t0F, 0x14, w0}
	vunpckhps     = opcode{"vunpckhps", noPrefix, t0F, 0x15, w0}
	vmovsldup     = opcode{"vmovsldup", pF3, t0F, 0x12, w0}
	vmovshdup     = opcode{"vmovshdup", pF3, t0F, 0x16, w0}
	vblendps      = opcode{"vblendps", p66, t3A, 0x0c, w0}
	vblendvps     = opcode{"vblendvps", p66, t3A, 0x4a, w0}
	vblendmps     = opcode{"vblendmps", p66, t38, 0x65, w0}
	vpmovm2d      = opcode{"vpmovm2d", pF3, t38, 0x38, w0}
	vpternlogd    = opcode{"vpternlogd", p66, t3A, 0x25, w0}
)

// Arithmetic on floats, in the forms for float32.
var (
	vsqrt      = opcode{"vsqrtps", noPrefix, t0F, 0x51, w0}
	vand       = opcode{"vandps", noPrefix, t0F, 0x54, w0}
	vor        = opcode{"vorps", noPrefix, t0F, 0x56, w0}
	vxor       = opcode{"vxorps", noPrefix, t0F, 0x57, w0}
	vadd       = opcode{"vaddps", noPrefix, t0F, 0x58, w0}
	vmul       = opcode{"vmulps", noPrefix, t0F, 0x59, w0}
	vsub       = opcode{"vsubps", noPrefix, t0F, 0x5c, w0}
	vmin       = opcode{"vminps", noPrefix, t0F, 0x5d, w0}
	vdiv       = opcode{"vdivps", noPrefix, t0F, 0x5e, w0}
	vmax       = opcode{"vmaxps", noPrefix, t0F, 0x5f, w0}
	vcmp       = opcode{"vcmp", noPrefix, t0F, 0xc2, w0}
	vfmadd213  = opcode{"vfmadd213ps", p66, t38, 0xa8, w0}
	vfmadd231  = opcode{"vfmadd231ps", p66, t38, 0xb8, w0}
	vfnmadd231 = opcode{"vfnmadd231ps", p66, t38, 0xbc, w0}
	vroundps   = opcode{"vroundps", p66, t3A, 0x08, w0}
	vroundpd   = opcode{"vroundpd", p66, t3A, 0x09, w1InEVEX}
)

// Arithmetic on int32.
var (
	vpaddd   = opcode{"vpaddd", p66, t0F, 0xfe, w0}
	vpsubd   = opcode{"vpsubd", p66, t0F, 0xfa, w0}
	vpmulld  = opcode{"vpmulld", p66, t38, 0x40, w0}
	vpminsd  = opcode{"vpminsd", p66, t38, 0x39, w0}
	vpmaxsd  = opcode{"vpmaxsd", p66, t38, 0x3d, w0}
	vpabsd   = opcode{"vpabsd", p66, t38, 0x1e, w0}
	vpsllvd  = opcode{"vpsllvd", p66, t38, 0x47, w0}
	vpsrlvd  = opcode{"vpsrlvd", p66, t38, 0x45, w0}
	vpsravd  = opcode{"vpsravd", p66, t38, 0x46, w0}
	vpcmpeqd = opcode{"vpcmpeqd", p66, t0F, 0x76, w0}
	vpcmpd   = opcode{"vpcmpled", p66, t3A, 0x1f, w0}
	vpcmpgtd = opcode{"vpcmpgtd", p66, t0F, 0x66, w0}
)

// Products of narrow elements.
var (
	vpmovsxbw  = opcode{"vpmovsxbw", p66, t38, 0x20, w0}
	vpmovzxbw  = opcode{"vpmovzxbw", p66, t38, 0x30, w0}
	vpmaddwd   = opcode{"vpmaddwd", p66, t0F, 0xf5, w0}
	vpmaddubsw = opcode{"vpmaddubsw", p66, t38, 0x04, w0}
	vpdpbusd   = opcode{"vpdpbusd", p66, t38, 0x50, w0}
	vdpbf16ps  = opcode{"vdpbf16ps", pF3, t38, 0x52, w0}
)

// sized returns op for lanes of the given bytes. The form for 8 has the prefix
// 66 where the form for 4 has none, and otherwise the W bit.
func (op opcode) sized(lane int) opcode {
	switch {
	case lane != 8:
	case op.prefix == noPrefix:
		op.prefix, op.wide = p66, w1InEVEX
	default:
		op.wide = w1
	}
	return op
}
