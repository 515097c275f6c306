package vec

import (
	"sync"
)

// A Class is a kind of machine register.
type Class uint8

// The classes.
const (
	Words Class = iota
	Vectors
)

// An Access says how an instruction uses a register.
type Access uint8

// The accesses. An instruction reads all its registers before it writes any.
const (
	Read Access = 1 << iota
	Write
)

// An Operand is a register in an instruction.
type Operand struct {
	Reg    Reg
	Access Access
}

// Reads returns the operand that reads r.
func Reads[R ~int32](r R) Operand { return Operand{Reg(r), Read} }

// Writes returns the operand that writes r.
func Writes[R ~int32](r R) Operand { return Operand{Reg(r), Write} }

// Updates returns the operand that reads r and writes it.
func Updates[R ~int32](r R) Operand { return Operand{Reg(r), Read | Write} }

// A Role is what the allocator must know of an instruction.
type Role uint8

// The roles.
const (
	Plain     Role = iota
	Move           // writes its first operand with a copy of the one that it reads
	LoopStart      // where a later LoopEnd jumps back to
	LoopEnd
)

// An Instr is an instruction whose encoding, of type E, only the instruction set understands.
type Instr[E any] struct {
	Operands [5]Operand
	Role     Role
	Encoding E
}

// A Program is a list of instructions over virtual registers.
type Program[E any] struct {
	Instrs []Instr[E]
	// Spill returns the instruction that reads r from the frame, or writes it
	// there. Registers that stand for the same value get the same home.
	Spill func(r, home Reg, access Access) Instr[E]

	regs  []lifetime
	spare []Instr[E] // what spilling rewrites Instrs into
}

// Programs recycles their memory, growing which takes longer than filling it.
type Programs[E any] struct{ idle sync.Pool }

// Get returns an empty program.
func (ps *Programs[E]) Get() *Program[E] {
	if p, ok := ps.idle.Get().(*Program[E]); ok {
		p.Instrs, p.regs = p.Instrs[:0], p.regs[:0]
		return p
	}
	const typical = 1024
	return &Program[E]{Instrs: make([]Instr[E], 0, typical), regs: make([]lifetime, 0, typical)}
}

// Put takes back a program that has been assembled.
func (ps *Programs[E]) Put(p *Program[E]) { ps.idle.Put(p) }

// NewReg returns a new virtual register.
func (p *Program[E]) NewReg(class Class) Reg {
	if len(p.regs) == 0 {
		p.regs = append(p.regs, lifetime{}) // the zero Reg
	}
	p.regs = append(p.regs, lifetime{class: class})
	return Reg(len(p.regs) - 1)
}

// Class returns the class of r.
func (p *Program[E]) Class(r Reg) Class { return p.regs[r].class }

// Machine returns the machine register that Allocate gave to r.
func (p *Program[E]) Machine(r Reg) uint8 { return p.regs[r].machine }
