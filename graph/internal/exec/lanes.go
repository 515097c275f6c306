package exec

import (
	"cmp"
	"errors"

	"github.com/shale-go/shale/graph/internal/lower"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
)

// lanes has a handle for each lane, and so a workspace for each. All but the first only capture.
type lanes []*tensile.Handle

func (l *lanes) grow(p *lower.Program, count int) error {
	for len(*l) < count {
		handle, err := tensile.NewHandle(p.Device)
		if err != nil {
			return err
		}
		handle.SetWorkspaceCheck(func(bytes int) error { return p.Limits.Fits(p.Device, "its workspace", bytes) })
		*l = append(*l, handle)
	}
	return nil
}

// sync waits for the run so far. A kernel reports to the handle that it was captured on.
func (l *lanes) sync() (err error) {
	for _, handle := range *l {
		err = cmp.Or(err, handle.Sync())
	}
	return err
}

func (l *lanes) close() (err error) {
	for _, handle := range *l {
		err = errors.Join(err, handle.Close())
	}
	return err
}

// runOnLanes launches p's steps by its schedule, during a capture. The waits become the graph's edges.
func (s *session) runOnLanes(p *plan) error {
	if err := s.lanes.grow(s.program, p.lanes); err != nil {
		return err
	}
	handles := (*s.lanes)[:p.lanes]
	defer func() { s.call.Handle = handles[0] }()
	for _, side := range handles[1:] {
		if err := follow(side, handles[0]); err != nil {
			return err
		}
	}
	events := make([]*hipgo.Event, len(p.Steps))
	for i, t := range p.turns {
		s.call.Handle = handles[t.lane]
		var err error
		for _, before := range t.waits {
			err = cmp.Or(err, s.stream().Wait(events[before]))
		}
		if err = cmp.Or(err, s.runSteps(p.Steps[i:i+1])); err == nil && t.signals {
			events[i], err = mark(s.call.Handle)
			defer events[i].Close()
		}
		if err != nil {
			return err
		}
	}
	for _, side := range handles[1:] {
		if err := follow(handles[0], side); err != nil {
			return err
		}
	}
	return nil
}

// mark returns an event at the end of h's work.
func mark(h *tensile.Handle) (*hipgo.Event, error) {
	event, err := h.Device().NewEvent()
	if err != nil {
		return nil, err
	}
	if err := h.Stream().Record(event); err != nil {
		return nil, errors.Join(err, event.Close())
	}
	return event, nil
}

// follow holds back h's later work until other has done all that it has.
func follow(h, other *tensile.Handle) error {
	event, err := mark(other)
	if err != nil {
		return err
	}
	defer event.Close()
	return h.Stream().Wait(event)
}
