package arm64

// An opcode is an instruction with all its registers and immediates at zero.
type opcode struct {
	name string // as a disassembler prints it
	bits uint32
}

// with returns op with more bits set.
func (op opcode) with(bits, shift int) opcode {
	op.bits |= uint32(bits) << shift
	return op
}

// Where the fields of an instruction start.
const (
	rd, rn, rm = 0, 5, 16
	imm12      = 10
	imm16      = 5
	imm19      = 5
)

// Instructions on words.
var (
	addImm  = opcode{"add", 0x91000000}
	subImm  = opcode{"sub", 0xd1000000}
	subsImm = opcode{"subs", 0xf1000000}
	addReg  = opcode{"add", 0x8b000000} // imm12's place holds a left shift of rm
	movz    = opcode{"mov", 0xd2800000}
	movk    = opcode{"movk", 0xf2800000}
	branch  = opcode{"b", 0x54000000} // rd's place holds the condition
	ret     = opcode{"ret", 0xd65f03c0}
)

// Conditions of branches.
const ifNotLess, ifLess, ifLessOrEqual = 0xa, 0xb, 0xd

// An access is a load or store whose imm12 counts units of so many bytes.
type access struct {
	opcode
	bytes int
}

// Loads and stores.
var (
	loadWord  = access{opcode{"ldr", 0xf9400000}, 8}
	storeWord = access{opcode{"str", 0xf9000000}, 8}
	prefetch  = access{opcode{"prfm", 0xf9800000}, 8}

	loadBytes  = map[int]access{4: {opcode{"ldr", 0xbd400000}, 4}, 8: {opcode{"ldr", 0xfd400000}, 8}, 16: {opcode{"ldr", 0x3dc00000}, 16}}
	storeBytes = map[int]access{4: {opcode{"str", 0xbd000000}, 4}, 8: {opcode{"str", 0xfd000000}, 8}, 16: {opcode{"str", 0x3d800000}, 16}}

	loadLiteral = opcode{"ldr", 0x9c000000}
	loadSplat   = opcode{"ld1r", 0x4d40c000}
	loadLane    = opcode{"ld1", 0x0ddf0000} // both advance their pointer
	storeLane   = opcode{"st1", 0x0d9f0000}
)

// Moves, conversions and logic.
var (
	zero     = opcode{"movi", 0x6f00e400}
	dup      = opcode{"dup", 0x4e040c00}
	trn1     = opcode{"trn1", 0x4e802800}
	trn2     = opcode{"trn2", 0x4e806800}
	uzp1     = opcode{"uzp1", 0x4e801800}
	uzp2     = opcode{"uzp2", 0x4e805800}
	zip1     = opcode{"zip1", 0x4e803800}
	zip2     = opcode{"zip2", 0x4e807800}
	sxtlByte = opcode{"sxtl", 0x0f08a400}
	sxtlHalf = opcode{"sxtl", 0x0f10a400}
	uxtlByte = opcode{"uxtl", 0x2f08a400}
	uxtlHalf = opcode{"uxtl", 0x2f10a400}
	xtnByte  = opcode{"xtn", 0x0e212800}
	xtnHalf  = opcode{"xtn", 0x0e612800}
	fcvtl    = opcode{"fcvtl", 0x0e217800}
	fcvtn    = opcode{"fcvtn", 0x0e216800}
	fcvtzs   = opcode{"fcvtzs", 0x4ea1b800}
	scvtf    = opcode{"scvtf", 0x4e21d800}
	and      = opcode{"and", 0x4e201c00}
	orr      = opcode{"orr", 0x4ea01c00}
	eor      = opcode{"eor", 0x6e201c00}
	bsl      = opcode{"bsl", 0x6e601c00}
	mvn      = opcode{"mvn", 0x6e205800}
)

// Arithmetic on floats, in the forms for float32.
var (
	fadd   = opcode{"fadd", 0x4e20d400}
	fsub   = opcode{"fsub", 0x4ea0d400}
	fmul   = opcode{"fmul", 0x6e20dc00}
	fdiv   = opcode{"fdiv", 0x6e20fc00}
	fmax   = opcode{"fmax", 0x4e20f400}
	fmin   = opcode{"fmin", 0x4ea0f400}
	fmla   = opcode{"fmla", 0x4e20cc00}
	fmls   = opcode{"fmls", 0x4ea0cc00}
	fcmeq  = opcode{"fcmeq", 0x4e20e400}
	fcmge  = opcode{"fcmge", 0x6e20e400}
	fcmgt  = opcode{"fcmgt", 0x6ea0e400}
	fabs   = opcode{"fabs", 0x4ea0f800}
	fneg   = opcode{"fneg", 0x6ea0f800}
	fsqrt  = opcode{"fsqrt", 0x6ea1f800}
	frintn = opcode{"frintn", 0x4e218800}
	frintm = opcode{"frintm", 0x4e219800}
	frintp = opcode{"frintp", 0x4ea18800}
)

// Arithmetic on int32.
var (
	add  = opcode{"add", 0x4ea08400}
	sub  = opcode{"sub", 0x6ea08400}
	mul  = opcode{"mul", 0x4ea09c00}
	mla  = opcode{"mla", 0x4ea09400}
	smin = opcode{"smin", 0x4ea06c00}
	smax = opcode{"smax", 0x4ea06400}
	umin = opcode{"umin", 0x6ea06c00}
	sshl = opcode{"sshl", 0x4ea04400}
	ushl = opcode{"ushl", 0x6ea04400}
	abs  = opcode{"abs", 0x4ea0b800}
	neg  = opcode{"neg", 0x6ea0b800}
	cmeq = opcode{"cmeq", 0x6ea08c00}
	cmge = opcode{"cmge", 0x4ea03c00}
	cmgt = opcode{"cmgt", 0x4ea03400}
	sdot = opcode{"sdot", 0x4e809400}
	udot = opcode{"udot", 0x6e809400}
)

// sized returns op for lanes of 4 or 8 bytes.
func (op opcode) sized(lane int) opcode { return op.with(lane/8, 22) }

// lane returns loadLane or storeLane for element i of the given size.
func (op opcode) lane(i, size int) opcode {
	const q, kind, low = 30, 14, 10
	offset := i * size
	return op.with(offset>>3, q).with(min(size/2, 2), kind).with(offset&7|size/8, low)
}
