package vec

import (
	"errors"
	"slices"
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

// A lifetime is the span of instructions in which a register holds a value.
type lifetime struct {
	class      Class
	pinned     bool // it stands in for a spilled register, for one instruction
	spilled    bool
	start, end int
	weight     float64 // how often it is used
	machine    uint8
}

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

// Allocate gives each virtual register one of its class's machine registers, by
// linear scan. Where they run out, the values that are used least move to the frame.
func (p *Program[E]) Allocate(words []uint8, vectors int) error {
	machine := [2][]uint8{Words: words}
	for i := range vectors {
		machine[Vectors] = append(machine[Vectors], uint8(i))
	}
	for {
		p.measure()
		spilled, err := p.scan(machine)
		if err != nil || spilled == 0 {
			return err
		}
		p.spill()
	}
}

// measure finds each register's lifetime and weight.
func (p *Program[E]) measure() {
	const tripsPerLoop = 16
	for r := range p.regs {
		p.regs[r].start, p.regs[r].end, p.regs[r].weight = -1, -1, 0
	}
	var loops []int
	trips := 1.0
	for i := range p.Instrs {
		instr := &p.Instrs[i]
		for _, op := range instr.Operands {
			if op.Reg == 0 {
				continue
			}
			r := &p.regs[op.Reg]
			if r.start < 0 {
				r.start = i
			}
			r.end = i
			r.weight += trips
		}
		switch instr.Role {
		case LoopStart:
			loops, trips = append(loops, i), trips*tripsPerLoop
		case LoopEnd:
			start := loops[len(loops)-1]
			loops, trips = loops[:len(loops)-1], trips/tripsPerLoop
			for r := range p.regs { // what a loop takes from outside, its next trip needs again
				if l := &p.regs[r]; l.start < start && l.end > start {
					l.end = i
				}
			}
		}
	}
}

// scan assigns machine registers, and counts the registers that got none.
func (p *Program[E]) scan(machine [2][]uint8) (spilled int, err error) {
	holders := [2][]Reg{make([]Reg, len(machine[Words])), make([]Reg, len(machine[Vectors]))}
	for i := range p.Instrs {
		instr := &p.Instrs[i]
		for _, op := range instr.Operands {
			if op.Reg == 0 || p.regs[op.Reg].start != i {
				continue
			}
			class := p.regs[op.Reg].class
			held := holders[class]
			slot := p.freeSlot(held, instr, i)
			if slot < 0 {
				if slot = p.cheapest(held, i); slot < 0 {
					return 0, errors.New("an instruction needs more registers than there are")
				}
				p.regs[held[slot]].spilled = true
				spilled++
			}
			held[slot], p.regs[op.Reg].machine = op.Reg, machine[class][slot]
		}
	}
	return spilled, nil
}

// freeSlot returns a slot of held that is free after instruction i, or -1. A
// move takes its source's, if it can, and so vanishes.
func (p *Program[E]) freeSlot(held []Reg, instr *Instr[E], i int) int {
	if instr.Role == Move {
		for _, source := range instr.Operands[1:] {
			if slot := slices.Index(held, source.Reg); source.Reg != 0 && slot >= 0 && p.regs[source.Reg].end == i {
				return slot
			}
		}
	}
	return slices.IndexFunc(held, func(r Reg) bool { return p.regs[r].end <= i })
}

// cheapest returns the slot whose holder frees the most time for the fewest reloads, or -1.
func (p *Program[E]) cheapest(held []Reg, i int) int {
	best, least := -1, 0.0
	for slot, r := range held {
		l := &p.regs[r]
		if cost := l.weight / float64(l.end-i); !l.pinned && (best < 0 || cost < least) {
			best, least = slot, cost
		}
	}
	return best
}

// spill moves registers to the frame: each use gets a register of its own,
// loaded just before and stored just after.
func (p *Program[E]) spill() {
	out := slices.Grow(p.spare[:0], len(p.Instrs))
	var stores []Instr[E]
	for _, instr := range p.Instrs {
		stores = stores[:0]
		for i, op := range instr.Operands {
			if !p.regs[op.Reg].spilled {
				continue
			}
			r := p.NewReg(p.regs[op.Reg].class)
			p.regs[r].pinned, instr.Operands[i].Reg = true, r
			if op.Access&Read != 0 {
				out = append(out, p.Spill(r, op.Reg, Read))
			}
			if op.Access&Write != 0 {
				stores = append(stores, p.Spill(r, op.Reg, Write))
			}
		}
		out = append(append(out, instr), stores...)
	}
	p.Instrs, p.spare = out, p.Instrs
}
