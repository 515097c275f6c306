package lower

import (
	"errors"
	"io"
	"sync"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/limit"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
)

// Program is a graph, or a body, with its weights on a device. It is immutable.
//
// A run's memory is a list of regions: one for each input, then one for each
// output, an arena for each segment, and one for each result of an If or a Loop.
type Program struct {
	*Shared
	Inputs, Outputs []Port
	Segments        []*Segment
	Regions         int
}

// Shared is what a program has in common with its bodies.
type Shared struct {
	Device *hipgo.Device
	Limits limit.Limits
	// AllSegments bounds the IDs of the segments.
	AllSegments int
	// WeightBytes is the size of the constants, before they were packed.
	WeightBytes int
	// OnHost lists the nodes that run in plain Go, whatever the device.
	OnHost []ir.Node
	// MaxBytes, unless it is 0, makes Bind refuse any larger value.
	MaxBytes int

	planOptions []tensile.Option
	slots       map[sym.Dim]int // each symbol's place among a run's sizes
	owned       []io.Closer

	mutex             sync.Mutex
	plans, olderPlans map[planKey]*planned
}

// AllSymbols returns how many sizes a run has.
func (s *Shared) AllSymbols() int { return len(s.slots) }

// Port is a value that crosses the edge of a program.
type Port struct {
	Name string
	ir.Type
	// Slots has, for each axis of a value that comes in, the slot of its symbol or NoSlot.
	Slots []int
}

// NoSlot is the slot of a size that is not a symbol.
const NoSlot = -1

// A Segment is a run of instructions whose sizes are all known when it starts.
type Segment struct {
	ID int
	// Slots lists the symbols that get their values just before it: from the
	// inputs' shapes, or from the exit of the segment before.
	Slots []int
	// Exit is nil for the last segment.
	Exit *Exit

	instrs     []lowered
	first, end int         // the IDs of its values lie in this range
	kept       []*ir.Value // those that later segments read
}

// An Exit is the Read, If or Loop that ends a segment. The host carries it out.
type Exit struct {
	*ir.Instr
	Bodies []*Program
	// Slots are those of a Read's symbols, or of a Loop's stacked ones.
	Slots []int
	// Ports describes the results, whose regions start at Region.
	Ports  []Port
	Region int
}

type lowered struct {
	*ir.Instr
	bind binder
}

// OutputRegion returns the region of an output.
func (p *Program) OutputRegion(output int) int { return len(p.Inputs) + output }

// ArenaRegion returns the region of a segment's arena.
func (p *Program) ArenaRegion(segment int) int { return len(p.Inputs) + len(p.Outputs) + segment }

// cut divides the instructions into segments, and notes the ports.
func (l *lowering) cut(instrs []lowered) {
	current := l.newSegment(0)
	home := make(map[*ir.Value]*Segment)
	for _, in := range instrs {
		current.instrs = append(current.instrs, in)
		for _, arg := range in.Args {
			if s, ok := home[arg]; ok && s != current {
				s.kept = append(s.kept, arg)
			}
		}
		switch op := in.Op.(type) {
		case ir.Input:
			l.Inputs = append(l.Inputs, l.port(l.Segments[0], op.Name, in.Result()))
		case ir.Output:
			l.Outputs = append(l.Outputs, Port{Name: op.Name, Type: in.Args[0].Type})
		case ir.Read:
			current = l.exit(current, in.Instr, op.Symbols)
		case ir.Loop:
			current = l.exit(current, in.Instr, op.Stacked)
		case ir.If:
			current = l.exit(current, in.Instr, nil)
		}
		for _, v := range in.Results {
			home[v], current.end = current, v.ID+1
		}
	}
	l.Regions = l.ArenaRegion(len(l.Segments))
	for _, s := range l.Segments[:len(l.Segments)-1] {
		s.Exit.Region = l.Regions
		l.Regions += len(s.Exit.Ports)
	}
}

func (l *lowering) newSegment(first int) *Segment {
	s := &Segment{ID: l.AllSegments, first: first, end: first}
	l.AllSegments++
	l.Segments = append(l.Segments, s)
	return s
}

// exit ends a segment with an instruction, and returns the next, which starts with its results.
func (l *lowering) exit(ended *Segment, in *ir.Instr, symbols []sym.Dim) *Segment {
	next := l.newSegment(ended.end)
	ended.Exit = &Exit{Instr: in, Bodies: l.bodies[in], Slots: l.enter(next, symbols)}
	for _, v := range in.Results {
		ended.Exit.Ports = append(ended.Exit.Ports, l.port(next, "", v))
	}
	next.instrs = []lowered{{in, bindResults}}
	return next
}

func (l *lowering) port(s *Segment, name string, v *ir.Value) Port {
	return Port{name, v.Type, l.enter(s, v.Shape)}
}

// enter returns the slot of each of dims, and makes s depend on those.
func (l *lowering) enter(s *Segment, dims []sym.Dim) []int {
	slots := make([]int, len(dims))
	for i, d := range dims {
		if slots[i] = NoSlot; !d.IsSymbol() {
			continue
		}
		if _, ok := l.slots[d]; !ok {
			l.slots[d] = len(l.slots)
		}
		slots[i], s.Slots = l.slots[d], append(s.Slots, l.slots[d])
	}
	return slots
}

// Close frees the weights.
func (p *Program) Close() error {
	var err error
	for _, c := range p.owned {
		err = errors.Join(err, c.Close())
	}
	p.owned, p.Segments, p.plans, p.olderPlans = nil, nil, nil, nil
	return err
}
