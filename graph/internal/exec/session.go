package exec

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/shale-go/shale/graph/internal/lower"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
)

// A session is what one run needs for itself: a handle, and memory that only grows.
type session struct {
	program *Program
	call    lower.Call
	homes   []home // by region
	replays replays

	sizes []int64 // of the symbols met so far
	key   []byte
}

// home is the memory that a session has for a region.
type home struct {
	device *hipgo.Buffer // an arena, or the copy of a port that the device cannot reach
	pinned *hipgo.Buffer // through which that copy goes
	caller hipgo.Span    // the port's own memory, during a run
}

func newSession(p *Program) (*session, error) {
	handle, err := tensile.NewHandle(p.Device)
	if err != nil {
		return nil, err
	}
	regions := p.ArenaRegion(len(p.Segments))
	return &session{program: p, call: lower.Call{Handle: handle, Regions: make([]hipgo.Span, regions)}, homes: make([]home, regions)}, nil
}

func (s *session) stream() *hipgo.Stream { return s.call.Handle.Stream() }

func (s *session) run(ctx context.Context, in, out Values, profile *[]Timing) error {
	s.stream().SetContext(ctx)
	defer s.forget()
	// Even after a failure, no work may outlast the call.
	if err := cmp.Or(s.start(in, out, profile), s.call.Handle.Sync()); err != nil {
		return err
	}
	return s.deliverOutputs()
}

// start queues the whole run, waiting only for the sizes that depend on data.
func (s *session) start(in, out Values, profile *[]Timing) error {
	if err := s.acceptInputs(in); err != nil {
		return err
	}
	var parent *lower.Binding
	for segment := 0; ; segment++ {
		p, err := s.planFor(segment, parent)
		if err != nil {
			return err
		}
		if err := s.useOwn(p.Arena(), p.arenaBytes); err != nil {
			return err
		}
		if p.Read == nil {
			if err := s.acceptOutputs(out, p.Outputs); err != nil {
				return err
			}
		}
		if err := s.launch(p, profile); err != nil {
			return err
		}
		if p.Read == nil {
			return s.fetchOutputs()
		}
		if err := s.readSizes(p.Read); err != nil {
			return err
		}
		parent = p.Binding
	}
}

func (s *session) launch(p *plan, profile *[]Timing) error {
	switch {
	case profile != nil:
		return s.timeSteps(p, profile)
	case s.program.Device.Target().IsGPU() && len(p.Steps) > 0:
		return s.replay(p)
	}
	return s.runSteps(p.Steps)
}

func (s *session) runSteps(steps []*lower.Step) error {
	for _, step := range steps {
		if err := step.Run(&s.call); errors.Is(err, tensile.ErrIndex) {
			return err // it names its node already
		} else if err != nil {
			return step.Instr.Blame(err)
		}
	}
	return nil
}

func (s *session) readSizes(from *lower.Operand) error {
	if err := s.call.Handle.Sync(); err != nil {
		return err
	}
	known := len(s.sizes)
	s.sizes = slices.Grow(s.sizes, from.Len())[:known+from.Len()]
	return s.stream().Copy(hipgo.SpanOf(s.sizes[known:]), s.call.Span(from))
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
		err := errors.Join(s.replays.close(), (*buffer).Close())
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
}

func (s *session) close() error {
	err := errors.Join(s.replays.close(), s.call.Handle.Close())
	for _, h := range s.homes {
		err = errors.Join(err, h.device.Close(), h.pinned.Close())
	}
	return err
}
