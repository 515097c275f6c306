package lower

import (
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/hipgo"
)

// A Footprint is all that decides what a step launches. The zero Footprint is no step's.
type Footprint struct {
	planned  *planned  // which stands for the layouts too
	instr    *ir.Instr // and this for any packed weights
	operands []trace
}

// A trace is an operand's memory, or else its value.
type trace struct {
	span   hipgo.Span
	origin int
}

// Update makes f that of a step on c's memory, and reports whether it was so already.
func (f *Footprint) Update(c *Call, s *Step) (same bool) {
	count := len(s.Writes) + len(s.Reads)
	same = f.planned == s.planned && f.instr == s.Instr && len(f.operands) == count
	if f.planned, f.instr = s.planned, s.Instr; len(f.operands) != count {
		f.operands = make([]trace, count)
	}
	rest := f.operands
	for _, operands := range [2][]Operand{s.Writes, s.Reads} {
		for i := range operands {
			now := trace{c.Span(&operands[i]), operands[i].origin}
			same = same && rest[0] == now
			rest[0], rest = now, rest[1:]
		}
	}
	return same
}
