// Package arm64 implements vec.Builder for NEON.
package arm64

import (
	"errors"
	"fmt"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/tensor"
)

const vectorBytes, vectorRegisters = 16, 32

// The instruction sets, without and with the dot-product extension.
var (
	NEON    = &vec.ISA{Bytes: vectorBytes, Registers: vectorRegisters, New: newBuilder}
	NEONDot = &vec.ISA{Bytes: vectorBytes, Registers: vectorRegisters, New: newBuilder, Dots: map[tensor.DType]vec.Dot{
		tensor.Int8:  {A: tensor.Int8, B: tensor.Int8, Depth: 4},
		tensor.Uint8: {A: tensor.Uint8, B: tensor.Uint8, Depth: 4},
	}}
)

// The registers with a fixed job. Spills touch none of them, so an address or a
// constant in a temporary lasts from one instruction to the next.
const argsRegister, frameRegister, addressTemp, constantTemp, zeroRegister = 0, 1, 16, 17, 31

// wordRegisters leave out those, the platform's X18, and Go's from X26 on.
var wordRegisters = []uint8{argsRegister, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 19, 20, 21, 22, 23, 24, 25}

// An encoding is all of an instruction but its virtual registers, which go to rd, rn and rm in order.
type encoding struct {
	opcode
	label    int // that the instruction refers to, or that it only marks if it has no opcode
	constant int // that it loads, counting from 1
}

type instr = vec.Instr[encoding]

var programs vec.Programs[encoding]

type builder struct {
	program *vec.Program[encoding]
	pool    vec.Pool
	frame   vec.Frame
	args    vec.Word
	labels  int
	err     error
}

func newBuilder() vec.Builder {
	b := &builder{program: programs.Get(), pool: vec.Pool{Width: vectorBytes}}
	b.program.Spill = b.spill
	b.args = b.word(addImm.with(argsRegister, rn))
	return b
}

func (b *builder) unsupported(format string, args ...any) {
	b.err = fmt.Errorf("%w: %s", errors.ErrUnsupported, fmt.Sprintf(format, args...))
}

// fixed stands for a register that the opcode already names.
var fixed vec.Operand

func on(op opcode, operands ...vec.Operand) instr {
	in := instr{Encoding: encoding{opcode: op}}
	copy(in.Operands[:], operands)
	return in
}

func (b *builder) append(in instr, role vec.Role) {
	in.Role = role
	b.program.Instrs = append(b.program.Instrs, in)
}

func (b *builder) emit(op opcode, operands ...vec.Operand) { b.append(on(op, operands...), vec.Plain) }

func (b *builder) newWord() vec.Word { return vec.Word(b.program.NewReg(vec.Words)) }

// word emits op, and returns the new register that it writes.
func (b *builder) word(op opcode, sources ...vec.Operand) vec.Word {
	x := b.newWord()
	b.emit(op, append([]vec.Operand{vec.Writes(x)}, sources...)...)
	return x
}

func (b *builder) Args() vec.Word { return b.args }

// constant puts n in constantTemp, 16 bits at a time.
func (b *builder) constant(n int) {
	b.emit(movz.with(constantTemp, rd).with(n&0xffff, imm16))
	for piece := 1; piece < 4; piece++ {
		if bits := n >> (16 * piece) & 0xffff; bits != 0 {
			b.emit(movk.with(constantTemp, rd).with(bits, imm16).with(piece, 21))
		}
	}
}

func (b *builder) ConstWord(n int) vec.Word {
	b.constant(n)
	return b.word(addImm.with(constantTemp, rn))
}

func (b *builder) CopyWord(x vec.Word) vec.Word {
	to := b.newWord()
	b.SetWord(to, x)
	return to
}

func (b *builder) SetWord(to, x vec.Word) {
	b.append(on(addImm, vec.Writes(to), vec.Reads(x)), vec.Move)
}

func (b *builder) AddWord(sum, x vec.Word) {
	b.emit(addReg, vec.Writes(sum), vec.Reads(sum), vec.Reads(x))
}

// adding returns the opcode that adds n to rn.
func (b *builder) adding(n int) opcode {
	switch {
	case n >= 0 && n < 1<<12:
		return addImm.with(n, imm12)
	case n < 0 && -n < 1<<12:
		return subImm.with(-n, imm12)
	}
	b.constant(n)
	return addReg.with(constantTemp, rm)
}

func (b *builder) AddConst(sum vec.Word, n int) { b.emit(b.adding(n), vec.Writes(sum), vec.Reads(sum)) }

func (b *builder) newLabel() int {
	b.labels++
	return b.labels
}

func (b *builder) place(label int, role vec.Role) {
	b.append(instr{Encoding: encoding{label: label}}, role)
}

func (b *builder) jump(condition, label int, role vec.Role) {
	b.append(instr{Encoding: encoding{opcode: branch.with(condition, rd), label: label}}, role)
}

// Loop keeps count one step low, so that the subtraction is also the test.
func (b *builder) Loop(count vec.Word, step int, body func()) {
	top, done := b.newLabel(), b.newLabel()
	b.emit(subsImm.with(step, imm12), vec.Writes(count), vec.Reads(count))
	b.jump(ifLess, done, vec.Plain)
	b.place(top, vec.LoopStart)
	body()
	b.emit(subsImm.with(step, imm12), vec.Writes(count), vec.Reads(count))
	b.jump(ifNotLess, top, vec.LoopEnd)
	b.place(done, vec.Plain)
	b.AddConst(count, step)
}

// unlessAbove jumps to label unless x > n.
func (b *builder) unlessAbove(x vec.Word, n, label int) {
	b.emit(subsImm.with(zeroRegister, rd).with(n, imm12), fixed, vec.Reads(x))
	b.jump(ifLessOrEqual, label, vec.Plain)
}

func (b *builder) IfPositive(x vec.Word, body func()) {
	done := b.newLabel()
	b.unlessAbove(x, 0, done)
	body()
	b.place(done, vec.Plain)
}

func (b *builder) spill(r, home vec.Reg, use vec.Access) instr {
	load, store := loadWord, storeWord
	if b.program.Class(r) == vec.Vectors {
		load, store = loadBytes[vectorBytes], storeBytes[vectorBytes]
	}
	slot := b.frame.Home(home, load.bytes) / load.bytes
	if use == vec.Write {
		return on(store.with(frameRegister, rn).with(slot, imm12), vec.Reads(r))
	}
	return on(load.with(frameRegister, rn).with(slot, imm12), vec.Writes(r))
}

func (b *builder) Finish() ([]byte, error) {
	defer programs.Put(b.program)
	if b.err != nil {
		return nil, b.err
	}
	if err := b.program.Allocate(wordRegisters, vectorRegisters); err != nil {
		return nil, err
	}
	if b.frame.Bytes > jit.FrameSize {
		return nil, fmt.Errorf("%w: a frame of %d bytes", errors.ErrUnsupported, b.frame.Bytes)
	}
	return b.assemble()
}
