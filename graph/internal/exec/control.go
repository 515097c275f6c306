package exec

import (
	"errors"
	"fmt"
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/lower"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

// A body is the session of a branch or a loop. It keeps its outputs in its own
// memory, where they last until it runs again.
type body struct {
	*session
	values []tensor.Tensor // by region: its inputs, then its outputs
	stacks []*hipgo.Buffer // by output
	again  [1]bool
}

// leave carries out the instruction that ends the segment of plan p.
func (s *session) leave(exit *lower.Exit, p *plan, profile *[]Timing) error {
	switch op := exit.Op.(type) {
	case ir.If:
		return exit.Blame(s.branch(exit, p, profile))
	case ir.Loop:
		return exit.Blame(s.loop(op, exit, p, profile))
	}
	if len(exit.Slots) == 0 {
		return nil
	}
	s.read = slices.Grow(s.read[:0], len(exit.Slots))[:len(exit.Slots)]
	err := s.download(hipgo.SpanOf(s.read), s.call.Span(&p.Passed[0]))
	for i, slot := range exit.Slots {
		s.sizes[slot] = s.read[i]
	}
	return err
}

// download waits for the work so far, so that nothing is read from a kernel that failed.
func (s *session) download(to, from hipgo.Span) error {
	if err := s.lanes.sync(); err != nil {
		return err
	}
	defer s.owner.noteRead(to)
	return s.stream().Copy(to, from)
}

// enter returns the session of a body, with its inputs set.
func (s *session) enter(program *lower.Program, args []lower.Operand) *body {
	b := s.bodies[program]
	if b == nil {
		b = &body{
			session: s.owner.sessionFor(program, s.lanes, s.sizes),
			values:  make([]tensor.Tensor, program.ArenaRegion(0)),
			stacks:  make([]*hipgo.Buffer, len(program.Outputs)),
		}
		s.bodies[program] = b
	}
	for i := range args {
		b.values[i] = tensor.View(s.call.Span(&args[i]), args[i].Layout)
	}
	return b
}

func (b *body) outputs() []tensor.Tensor { return b.values[len(b.program.Inputs):] }

// runOnce runs the body from a session. Serial is that of the plan which it is run from.
func (b *body) runOnce(from *session, serial uint64, profile *[]Timing) error {
	if err := b.stream().Err(); err != nil {
		return err
	}
	b.needed = from.needed
	clear(b.call.Regions)
	for i := range b.program.Inputs {
		b.receive(i, &b.values[i], b.program.Inputs[i].Slots)
	}
	return b.runSegments(serial, b.placeOutputs, profile)
}

func (b *body) placeOutputs(layouts []tensor.Layout) error {
	for i := range layouts {
		region := b.program.OutputRegion(i)
		if err := b.useOwn(region, layouts[i].Extent()); err != nil {
			return err
		}
		b.values[region] = tensor.View(b.call.Regions[region], layouts[i])
	}
	return nil
}

// receive makes a dense tensor on the device a region.
func (s *session) receive(region int, t *tensor.Tensor, slots []int) {
	s.call.Regions[region] = t.Span()
	s.noteSizes(&t.Layout, slots)
}

func (s *session) branch(exit *lower.Exit, p *plan, profile *[]Timing) error {
	split := len(exit.Bodies[0].Inputs)
	program, args := exit.Bodies[0], p.Passed[:split]
	if p.Count == 0 {
		program, args = exit.Bodies[1], p.Passed[split:]
	}
	b := s.enter(program, args)
	if err := b.runOnce(s, p.serial, profile); err != nil {
		return err
	}
	s.needed = b.needed
	for i := range exit.Ports {
		s.receive(exit.Region+i, &b.outputs()[i], exit.Ports[i].Slots)
	}
	return nil
}

func (s *session) loop(op ir.Loop, exit *lower.Exit, p *plan, profile *[]Timing) error {
	b := s.enter(exit.Bodies[0], p.Passed)
	for _, slot := range exit.Slots {
		s.sizes[slot] = 0
	}
	b.again[0] = true
	own := 0 // what the latest trip needed
	for trip := 0; trip < p.Count && b.again[0]; trip++ {
		if err := b.runOnce(s, p.serial, profile); err != nil {
			return err
		}
		own = b.needed - s.needed
		for i := op.Carried; i < len(exit.Ports); i++ {
			if err := s.stack(exit, b, i, trip); err != nil {
				return err
			}
		}
		for i := range op.Carried {
			// What was written is read next, and what was read is written over.
			in, out := &b.homes[i], &b.homes[b.program.OutputRegion(i)]
			b.values[i], in.device, out.device = b.outputs()[i], out.device, in.device
		}
		if op.Conditional {
			if err := b.download(hipgo.SpanOf(b.again[:]), b.outputs()[len(exit.Ports)].Span()); err != nil {
				return err
			}
		}
	}
	for i := range op.Carried {
		s.receive(exit.Region+i, &b.values[i], exit.Ports[i].Slots)
	}
	return s.need(own)
}

// stack appends one output of a trip to that result of the loop.
func (s *session) stack(exit *lower.Exit, b *body, output, trip int) error {
	t, slots := &b.outputs()[output], exit.Ports[output].Slots
	for axis, slot := range slots[1:] {
		if trip > 0 && slot != lower.NoSlot && s.sizes[slot] != int64(t.Dim(axis)) {
			return fmt.Errorf("%w: trip %d gives %v, and the trips before it had length %d along axis %d; outputs that are stacked must agree",
				tensor.ErrShape, trip, t.Layout, s.sizes[slot], axis)
		}
	}
	if s.noteSizes(&t.Layout, slots[1:]); slots[0] != lower.NoSlot {
		s.sizes[slots[0]] = int64(trip + 1)
	}
	bytes := t.Extent()
	if bytes == 0 {
		return nil
	}
	if err := s.need(3 * bytes); err != nil { // a stack doubles, and is then copied
		return err
	}
	if err := s.extend(&b.stacks[output], trip*bytes, (trip+1)*bytes); err != nil {
		return err
	}
	s.call.Regions[exit.Region+output] = b.stacks[output].Span()
	return s.copyAt(b.stacks[output], trip*bytes, t.Span())
}

// extend makes *buffer hold so many bytes, and keeps those that are used.
func (s *session) extend(buffer **hipgo.Buffer, used, bytes int) error {
	old := *buffer
	if old != nil && old.Len() >= bytes {
		return nil
	}
	larger, err := s.program.Device.Alloc(bytes + used)
	if err != nil {
		return err
	}
	if *buffer = larger; used > 0 {
		kept, _ := old.Span().Slice(0, used) // an earlier call made room for them
		err = s.copyAt(larger, 0, kept)
	}
	return errors.Join(err, old.Close())
}

func (s *session) copyAt(buffer *hipgo.Buffer, offset int, from hipgo.Span) error {
	to, err := buffer.Span().Slice(offset, from.Len())
	if err != nil {
		return err
	}
	return s.stream().Copy(to, from)
}

func (b *body) close() error {
	err := b.session.close()
	for _, stack := range b.stacks {
		err = errors.Join(err, stack.Close())
	}
	return err
}
