// Package x86 implements vec.Builder for AVX2 and AVX-512.
package x86

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
)

// Options pick an instruction set: AVX2, with FMA and F16C, or else AVX-512's
// F, VL, BW and DQ, and then any of the extensions.
type Options struct{ AVX512, VNNI, BF16 bool }

var isas sync.Map // from Options to *vec.ISA, whose address keys caches

// ISA returns an instruction set.
func ISA(o Options) *vec.ISA {
	isa, ok := isas.Load(o)
	if !ok {
		bytes, registers := 32, 16
		if o.AVX512 {
			bytes, registers = 64, 32
		}
		build := func() vec.Builder { return newBuilder(bytes, registers) }
		isa, _ = isas.LoadOrStore(o, &vec.ISA{Bytes: bytes, Registers: registers, New: build, Dots: dots(o.VNNI, o.BF16), Saturating: saturating(o.VNNI)})
	}
	return isa.(*vec.ISA)
}

// wordRegisters are all but RSP, RBP and the frame's RSI. The arguments' RDI
// comes first, and so goes to the first register that is made.
var wordRegisters = []uint8{argsRegister, 0, 1, 2, 3, 8, 9, 10, 11, 12, 13, 14, 15}

var programs vec.Programs[encoding]

type builder struct {
	program   *vec.Program[encoding]
	bytes     int
	registers int
	args      vec.Word
	labels    int32
	masks     int // how many of AVX-512's mask registers have been handed out

	pool      vec.Pool
	residents map[vec.Vec]vec.Vec
	frame     vec.Frame // its first vector is for partial accesses
	err       error
}

func newBuilder(bytes, registers int) *builder {
	b := &builder{program: programs.Get(), bytes: bytes, registers: registers, pool: vec.Pool{Width: bytes}, frame: vec.Frame{Bytes: bytes}}
	b.program.Spill = b.spill
	b.args = b.newWord()
	b.emit(instr{Role: vec.Move, Encoding: encoding{op: movLoad, fixed: [5]uint8{rmField: argsRegister}}}, vec.Writes(b.args))
	return b
}

func (b *builder) isAVX512() bool { return b.bytes == 64 }

func (b *builder) unsupported(format string, args ...any) {
	b.err = fmt.Errorf("%w: %s", errors.ErrUnsupported, fmt.Sprintf(format, args...))
}

func (b *builder) newWord() vec.Word { return vec.Word(b.program.NewReg(vec.Words)) }
func (b *builder) newVec() vec.Vec   { return vec.Vec(b.program.NewReg(vec.Vectors)) }

// emit appends in, with reg as its first operand.
func (b *builder) emit(in instr, reg vec.Operand) {
	in.Operands[regField] = reg
	b.program.Instrs = append(b.program.Instrs, in)
}

// on returns op with a register in the rm field.
func on(op opcode, rm vec.Operand) instr {
	return instr{Operands: [5]vec.Operand{rmField: rm}, Encoding: encoding{op: op}}
}

// at returns op with an address in the rm field. An address with no base is in the frame.
func at(op opcode, a vec.Address) instr {
	in := on(op, vec.Reads(a.Base))
	in.Operands[indexField] = vec.Reads(a.Index)
	in.Encoding.rm, in.Encoding.scale, in.Encoding.offset = inMemory, uint8(a.Scale), int32(a.Offset)
	if a.Base == 0 {
		in.Encoding.rm = inFrame
	}
	return in
}

func withImm8(in instr, imm int) instr {
	in.Encoding.imm, in.Encoding.immSize = int32(imm), 1
	return in
}

func (b *builder) Args() vec.Word { return b.args }

// immediate emits op x, n, where ext picks the operation.
func (b *builder) immediate(op opcode, ext uint8, x vec.Operand, n int) {
	in := on(op, x)
	in.Encoding.fixed[regField], in.Encoding.imm, in.Encoding.immSize = ext, int32(n), 4
	b.emit(in, vec.Operand{})
}

func (b *builder) ConstWord(n int) vec.Word {
	x := b.newWord()
	b.immediate(movImm, 0, vec.Writes(x), n)
	return x
}

func (b *builder) word(in instr) vec.Word {
	x := b.newWord()
	b.emit(in, vec.Writes(x))
	return x
}

func (b *builder) CopyWord(x vec.Word) vec.Word {
	to := b.newWord()
	b.SetWord(to, x)
	return to
}

func (b *builder) SetWord(to, x vec.Word) {
	in := on(movLoad, vec.Reads(x))
	in.Role = vec.Move
	b.emit(in, vec.Writes(to))
}

func (b *builder) LoadWord(from vec.Address) vec.Word { return b.word(at(movLoad, from)) }
func (b *builder) PointTo(a vec.Address) vec.Word     { return b.word(at(lea, a)) }
func (b *builder) AddWord(sum, x vec.Word)            { b.emit(on(add, vec.Reads(x)), vec.Updates(sum)) }
func (b *builder) AddConst(sum vec.Word, n int)       { b.immediate(aluImm, extAdd, vec.Updates(sum), n) }

func (b *builder) newLabel() int32 {
	b.labels++
	return b.labels
}

func (b *builder) place(l int32, role vec.Role) {
	b.emit(instr{Role: role, Encoding: encoding{kind: label, imm: l}}, vec.Operand{})
}

func (b *builder) jump(condition uint8, l int32, role vec.Role) {
	b.emit(instr{Role: role, Encoding: encoding{kind: jump, imm: l, fixed: [5]uint8{regField: condition}}}, vec.Operand{})
}

// Loop keeps count one step low, so that the subtraction is also the test.
func (b *builder) Loop(count vec.Word, step int, body func()) {
	top, done := b.newLabel(), b.newLabel()
	b.immediate(aluImm, extSub, vec.Updates(count), step)
	b.jump(ifLess, done, vec.Plain)
	b.place(top, vec.LoopStart)
	body()
	b.immediate(aluImm, extSub, vec.Updates(count), step)
	b.jump(ifNotLess, top, vec.LoopEnd)
	b.place(done, vec.Plain)
	b.AddConst(count, step)
}

func (b *builder) IfPositive(x vec.Word, body func()) {
	done := b.newLabel()
	b.immediate(aluImm, extCmp, vec.Reads(x), 0)
	b.jump(ifLessOrEqual, done, vec.Plain)
	body()
	b.place(done, vec.Plain)
}

func (b *builder) spill(r, home vec.Reg, access vec.Access) instr {
	size, load, store := 8, movLoad, movStore
	if b.program.Class(r) == vec.Vectors {
		size, load, store = b.bytes, vmovups, vmovupsStore
	}
	in, reg := at(load, vec.Address{Offset: b.frame.Home(home, size)}), vec.Writes(r)
	if access == vec.Write {
		in.Encoding.op, reg = store, vec.Reads(r)
	}
	if size != 8 {
		in = b.vector(in)
	}
	in.Operands[regField] = reg
	return in
}

func (b *builder) Finish() ([]byte, error) {
	defer programs.Put(b.program)
	if b.err != nil {
		return nil, b.err
	}
	if slices.ContainsFunc(b.program.Instrs, isAnswer) {
		b.dropUnreadAnswers()
	}
	if err := b.program.Allocate(wordRegisters, b.registers); err != nil {
		return nil, err
	}
	if b.frame.Bytes > jit.FrameSize {
		return nil, fmt.Errorf("%w: a frame of %d bytes", errors.ErrUnsupported, b.frame.Bytes)
	}
	a := assembler{program: b.program, evex: b.isAVX512(), labels: map[int32]int{}}
	return a.assemble(b.pool.Bytes), nil
}
