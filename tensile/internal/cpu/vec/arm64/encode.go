package arm64

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/shale-go/shale/tensile/internal/cpu/vec"
)

// vanishes reports whether in is a label, or a move to where the value already is.
func (b *builder) vanishes(in *instr) bool {
	return in.Encoding.name == "" || in.Role == vec.Move && b.program.Machine(in.Operands[0].Reg) == b.program.Machine(in.Operands[1].Reg)
}

// assemble returns the instructions, a return, and then the constants.
func (b *builder) assemble() ([]byte, error) {
	var kept []instr
	labels := map[int]int{}
	for _, in := range b.program.Instrs {
		if in.Encoding.name == "" {
			labels[in.Encoding.label] = len(kept)
		}
		if !b.vanishes(&in) {
			kept = append(kept, in)
		}
	}
	for first := true; first || len(kept)%(vectorBytes/4) != 0; first = false {
		kept = append(kept, on(ret))
	}
	const reach = 1 << 18 // of imm19, in instructions
	if len(kept)+len(b.pool.Bytes)/4 >= reach {
		return nil, fmt.Errorf("%w: a function of %d instructions", errors.ErrUnsupported, len(kept))
	}
	var text []byte
	for i, in := range kept {
		op := in.Encoding.opcode
		for j, field := range []int{rd, rn, rm} {
			if r := in.Operands[j].Reg; r != 0 {
				op = op.with(int(b.program.Machine(r)), field)
			}
		}
		if e := in.Encoding; e.label != 0 {
			op = op.with((labels[e.label]-i)&(2*reach-1), imm19)
		} else if e.constant != 0 {
			op = op.with(len(kept)-i+(e.constant-1)*vectorBytes/4, imm19)
		}
		text = binary.LittleEndian.AppendUint32(text, op.bits)
	}
	return append(text, b.pool.Bytes...), nil
}
