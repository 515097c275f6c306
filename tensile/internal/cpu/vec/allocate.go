package vec

import (
	"errors"
	"slices"
)

// A lifetime is the span of instructions in which a register holds a value.
type lifetime struct {
	class      Class
	pinned     bool // it stands in for a spilled register, for one instruction
	spilled    bool
	start, end int
	weight     float64 // how often it is used
	machine    uint8
}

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
