package exec

import (
	"cmp"
	"context"
	"errors"

	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/graph/internal/limit"
	"github.com/shale-go/shale/graph/internal/lower"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// A session is what one run needs for itself: handles, and memory that only
// grows. Each body has a session too, which shares the handles and the sizes.
type session struct {
	owner     *Program
	program   *lower.Program
	call      lower.Call
	lanes     *lanes
	homes     []home      // by region
	replays   []replays   // by segment
	stretches []stretches // likewise
	bodies    map[*lower.Program]*body

	sizes []int64          // the values of the symbols, by slot
	bound []*lower.Binding // of the segments that the run has passed

	// needed is the memory of those segments, and of the ones around a body.
	needed int

	trend trend
	key   []byte // scratch space, like read
	read  []int64
}

// home is the memory that a session has for a region.
type home struct {
	device *hipgo.Buffer // an arena, or the copy of a port that the device cannot reach
	pinned *hipgo.Buffer // through which that copy goes
	caller hipgo.Span    // the port's own memory, during a run
}

func newSession(p *Program) (*session, error) {
	l := new(lanes)
	if err := l.grow(p.Program, 1); err != nil {
		return nil, err
	}
	return p.sessionFor(p.Program, l, make([]int64, p.AllSymbols())), nil
}

func (p *Program) sessionFor(program *lower.Program, l *lanes, sizes []int64) *session {
	return &session{
		owner: p, program: program, sizes: sizes, lanes: l,
		call:      lower.Call{Handle: (*l)[0], Regions: make([]hipgo.Span, program.Regions)},
		homes:     make([]home, program.Regions),
		replays:   make([]replays, len(program.Segments)),
		stretches: make([]stretches, len(program.Segments)),
		bodies:    map[*lower.Program]*body{},
	}
}

func (s *session) stream() *hipgo.Stream { return s.call.Handle.Stream() }

func (s *session) run(ctx context.Context, in, out Values, profile *[]Timing) error {
	s.stream().SetContext(ctx)
	defer s.forget()
	// Even after a failure, no work may outlast the call.
	if err := cmp.Or(s.start(in, out, profile), s.lanes.sync()); err != nil {
		return err
	}
	s.owner.admission.noteRun(s.program.Device.Target(), s.program.WeightBytes, s.arenaBytes())
	return s.deliverOutputs()
}

// arenaBytes returns what the last run, with its bodies, planned for activations.
func (s *session) arenaBytes() (bytes int) {
	for i := range s.program.Segments {
		bytes += s.call.Regions[s.program.ArenaRegion(i)].Len()
	}
	for _, b := range s.bodies {
		bytes += b.arenaBytes()
	}
	return bytes
}

// start queues the whole run, waiting only for the sizes that depend on data.
func (s *session) start(in, out Values, profile *[]Timing) (err error) {
	defer errs.Recover(&err)
	s.needed = 0
	if err := s.acceptInputs(in); err != nil {
		return err
	}
	if s.program.Device.Target().IsGPU() {
		s.foresee()
	}
	accept := func(layouts []tensor.Layout) error { return s.acceptOutputs(out, layouts) }
	if err := s.runSegments(0, accept, profile); err != nil {
		return err
	}
	return s.fetchOutputs()
}

// runSegments runs the program on the inputs in its regions. It calls
// placeOutputs to fill theirs, once their layouts are known.
func (s *session) runSegments(serial uint64, placeOutputs func([]tensor.Layout) error, profile *[]Timing) error {
	s.bound = s.bound[:0]
	for _, segment := range s.program.Segments {
		p, err := s.planFor(segment, serial)
		if err != nil {
			return err
		}
		if err := s.need(p.allBytes); err != nil {
			return err
		}
		if err := s.useOwn(p.Arena(), p.arenaBytes); err != nil {
			return err
		}
		if segment.Exit == nil {
			if err := placeOutputs(p.Outputs); err != nil {
				return err
			}
			return s.launch(p, profile)
		}
		if err := s.launch(p, profile); err != nil {
			return err
		}
		if err := s.leave(segment.Exit, p, profile); err != nil {
			return err
		}
		serial, s.bound = p.serial, append(s.bound, p.Binding)
	}
	return nil
}

func (s *session) launch(p *plan, profile *[]Timing) error {
	switch {
	case s.owner.script != nil:
		return s.rehearse(s.owner.script, p.Steps)
	case profile != nil:
		return s.timeSteps(p, profile)
	case s.program.Device.Target().IsGPU() && len(p.Steps) > 0:
		return s.replay(p)
	}
	return s.runSteps(p.Steps)
}

func (s *session) runSteps(steps []*lower.Step) error {
	defer s.owner.admission.front.Store(0)
	for i, step := range steps {
		s.owner.admission.keepPace(i)
		if err := step.Run(&s.call); errors.Is(err, tensile.ErrIndex) {
			return err // it names its node already
		} else if err != nil {
			return step.Instr.Blame(err)
		}
	}
	return nil
}

// need counts memory towards the run's limit, before it is allocated.
func (s *session) need(bytes int) error {
	s.needed = limit.Sum(s.needed, bytes)
	return s.program.Limits.Fits(s.program.Device, "a run on these inputs", s.needed)
}

// useOwn makes a region so many bytes of the session's own device memory.
func (s *session) useOwn(region, bytes int) (err error) {
	s.call.Regions[region], err = s.reserve(&s.homes[region].device, bytes, (*hipgo.Device).Alloc)
	return err
}

// reserve returns the start of *buffer, which it replaces if that is too small.
func (s *session) reserve(buffer **hipgo.Buffer, bytes int, alloc func(*hipgo.Device, int) (*hipgo.Buffer, error)) (hipgo.Span, error) {
	if bytes == 0 {
		return hipgo.Span{}, nil
	}
	if *buffer == nil || (*buffer).Len() < bytes {
		room := bytes
		if *buffer != nil {
			room += bytes / 4 // a size that has grown once, as a cache's does, will again
		}
		err := errors.Join(s.closeReplays(), (*buffer).Close())
		if *buffer = nil; err != nil {
			return hipgo.Span{}, err
		}
		if *buffer, err = alloc(s.program.Device, room); err != nil {
			return hipgo.Span{}, err
		}
	}
	return (*buffer).Span().Slice(0, bytes)
}

// forget drops what belongs to the caller of a run.
func (s *session) forget() {
	s.stream().SetContext(nil) //nolint:staticcheck // nil removes the context
	s.call.Forget()
	for i := range s.homes {
		s.homes[i].caller = hipgo.Span{}
	}
	for _, b := range s.bodies {
		b.forget()
		clear(b.values)
	}
}

func (s *session) close() error {
	err := s.closeReplays()
	for _, b := range s.bodies {
		err = errors.Join(err, b.close())
	}
	for _, h := range s.homes {
		err = errors.Join(err, h.device.Close(), h.pinned.Close())
	}
	return err
}
