package x86

import (
	"encoding/binary"
	"math/bits"

	"github.com/shale-go/shale/tensile/internal/cpu/vec"
)

// The places of an instruction's operands.
const (
	regField   = iota // ModRM.reg
	vvvvField         // VEX's extra source
	rmField           // ModRM.rm, or the base of an address
	indexField        // the index of an address
	is4Field          // a fourth register, in the immediate
)

// A place is what the rm field names.
type place uint8

const (
	inRegister place = iota
	inMemory         // base + index·scale + offset
	inFrame          // the same, with the frame as base
	inPool           // offset into the constants that follow the code
)

// A kind is how an instruction is encoded.
type kind uint8

const (
	wordOp   kind = iota // with a REX prefix
	vectorOp             // with a VEX or EVEX prefix
	label                // no bytes: imm numbers it
	jump                 // to label imm, on the condition in reg
)

// An encoding is all of an instruction but its virtual registers.
type encoding struct {
	kind    kind
	op      opcode
	rm      place
	fixed   [5]uint8 // machine registers or extensions, for fields with no virtual register
	scale   uint8
	offset  int32
	imm     int32
	immSize uint8
	bytes   uint8 // of the vectors
	touched uint8 // bytes of memory accessed, by which EVEX scales a short offset
	mask    uint8 // AVX-512's mask register
	zeroing bool
	splats  bool // the memory is one element, for every lane
}

type instr = vec.Instr[encoding]

const (
	argsRegister  = 7 // RDI
	frameRegister = 6 // RSI
)

// An assembler turns allocated instructions into bytes.
type assembler struct {
	program *vec.Program[encoding]
	evex    bool
	text    []byte
	labels  map[int32]int
	fixups  []fixup
}

// A fixup is a 32-bit distance from the end of an instruction to a label or a constant.
type fixup struct {
	at, end int
	target  int32
	isLabel bool
}

func (a *assembler) assemble(pool []byte) []byte {
	const typicalBytes = 8
	a.text = make([]byte, 0, typicalBytes*len(a.program.Instrs)+len(pool))
	for i := range a.program.Instrs {
		a.encode(&a.program.Instrs[i])
	}
	a.text = append(a.text, 0xc5, 0xf8, 0x77, 0xc3) // vzeroupper, or Go's SSE code would stall; ret
	for len(a.text)%64 != 0 {
		a.text = append(a.text, 0xcc)
	}
	for _, f := range a.fixups {
		target := len(a.text) + int(f.target)
		if f.isLabel {
			target = a.labels[f.target]
		}
		binary.LittleEndian.PutUint32(a.text[f.at:], uint32(target-f.end))
	}
	return append(a.text, pool...)
}

func (a *assembler) encode(in *instr) {
	e := &in.Encoding
	r := e.fixed
	for i, op := range in.Operands {
		if op.Reg != 0 {
			r[i] = a.program.Machine(op.Reg)
		}
	}
	switch {
	case in.Role == vec.Move && e.rm == inRegister && r[regField] == r[rmField]:
		return
	case e.kind == label:
		a.labels[e.imm] = len(a.text)
		return
	case e.kind == jump:
		a.text = append(a.text, 0x0f, 0x80|r[regField], 0, 0, 0, 0)
		a.fixups = append(a.fixups, fixup{len(a.text) - 4, len(a.text), e.imm, true})
		return
	case e.rm == inFrame:
		r[rmField] = frameRegister
	}
	indexed := in.Operands[indexField].Reg != 0
	a.prefix(e, r)
	a.text = append(a.text, e.op.code)
	a.modRM(e, r, indexed)
	if in.Operands[is4Field].Reg != 0 {
		a.text = append(a.text, r[is4Field]<<4)
	}
	a.text = binary.LittleEndian.AppendUint32(a.text, uint32(e.imm))[:len(a.text)+int(e.immSize)]
	if e.rm == inPool {
		a.fixups[len(a.fixups)-1].end = len(a.text)
	}
}

func bit(x uint8, n int) uint8 { return x >> n & 1 }

func flag(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

// prefix writes what comes before the opcode: the high bits of the register
// numbers, which VEX and EVEX invert, and the size of the vectors.
func (a *assembler) prefix(e *encoding, r [5]uint8) {
	x := bit(r[indexField], 3)
	if e.rm == inRegister {
		x = bit(r[rmField], 4)
	}
	rxb := bit(r[regField], 3)<<2 | x<<1 | bit(r[rmField], 3)
	w := flag(e.op.wide == w1 || e.op.wide == w1InEVEX && a.evex)
	vvvvpp := ^r[vvvvField]&15<<3 | e.op.prefix
	length := e.bytes / 32
	switch {
	case e.kind == wordOp:
		a.text = append(a.text, 0x40|w<<3|rxb)
		if e.op.table == t0F {
			a.text = append(a.text, 0x0f)
		}
	case a.evex:
		a.text = append(a.text, 0x62,
			^rxb<<5|(1-bit(r[regField], 4))<<4|e.op.table,
			w<<7|vvvvpp|4,
			flag(e.zeroing)<<7|length<<5|flag(e.splats)<<4|(1-bit(r[vvvvField], 4))<<3|e.mask)
	case rxb&3 == 0 && w == 0 && e.op.table == t0F:
		a.text = append(a.text, 0xc5, ^rxb<<5&0x80|vvvvpp|length<<2)
	default:
		a.text = append(a.text, 0xc4, ^rxb<<5|e.op.table, w<<7|vvvvpp|length<<2)
	}
}

// modRM writes the bytes that name the reg and rm operands.
func (a *assembler) modRM(e *encoding, r [5]uint8, indexed bool) {
	const needsSIB, needsOffset = 4, 5 // what these numbers mean in place of a base
	reg, rm := r[regField]&7<<3, r[rmField]&7
	switch e.rm {
	case inRegister:
		a.text = append(a.text, 0xc0|reg|rm)
		return
	case inPool:
		a.text = append(a.text, reg|needsOffset, 0, 0, 0, 0)
		a.fixups = append(a.fixups, fixup{at: len(a.text) - 4, target: e.offset})
		return
	}
	unit := int32(1)
	if a.evex && e.kind == vectorOp {
		unit = int32(e.touched)
	}
	mod, offset := uint8(0x80), binary.LittleEndian.AppendUint32(make([]byte, 0, 4), uint32(e.offset))
	if short := e.offset / unit; e.offset == 0 && rm != needsOffset {
		mod, offset = 0, nil
	} else if e.offset == int32(int8(short))*unit {
		mod, offset = 0x40, []byte{uint8(short)}
	}
	switch {
	case indexed:
		a.text = append(a.text, mod|reg|needsSIB, uint8(bits.TrailingZeros8(e.scale))<<6|r[indexField]&7<<3|rm)
	case rm == needsSIB:
		a.text = append(a.text, mod|reg|needsSIB, needsSIB<<3|rm)
	default:
		a.text = append(a.text, mod|reg|rm)
	}
	a.text = append(a.text, offset...)
}
