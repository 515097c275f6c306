package lower

import "github.com/shale-go/shale/graph/internal/ir"

// A Footprint is all that decides what a step launches. The zero Footprint is no step's.
type Footprint struct {
	planned  *planned  // which stands for the layouts too
	instr    *ir.Instr // and this for any packed weights
	operands []trace
}

// A trace is where an operand lies, or else its value. An address is enough, since a graph keeps its memory from being reused.
type trace struct {
	buffer uintptr
	origin int
}

func (c *Call) trace(o *Operand) trace {
	switch b := o.Buffer; {
	case b == nil:
		return trace{0, o.origin}
	case b.Region == constantRegion:
		return trace{b.constant.Address(), o.origin}
	default:
		return trace{c.Regions[b.Region].Address() + uintptr(b.Offset), o.origin}
	}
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
			now := c.trace(&operands[i])
			same = same && rest[0] == now
			rest[0], rest = now, rest[1:]
		}
	}
	return same
}
