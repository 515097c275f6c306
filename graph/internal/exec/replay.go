package exec

import (
	"errors"
	"slices"

	"github.com/shale-go/shale/hipgo"
)

// A recording is a plan's steps on particular memory, as one launch.
type recording struct {
	plan    *plan
	regions []hipgo.Span
	graph   *hipgo.Graph // nil until they have come a second time
}

// replays lists a session's recordings, the latest first.
type replays []*recording

// recordingsPerSegment bounds the list. It leaves room for a caller who swaps
// between a few sets of outputs, at each of a few shapes.
const recordingsPerSegment = 16

// replay launches p's steps. Capturing costs several runs' worth of launches, so
// it waits for the plan and the memory to repeat. By then the workspace has its size too.
func (s *session) replay(p *plan) (err error) {
	i := slices.IndexFunc(s.replays, func(r *recording) bool { return r.plan == p && slices.Equal(r.regions, s.call.Regions) })
	if i < 0 {
		r := &recording{plan: p, regions: slices.Clone(s.call.Regions)}
		return errors.Join(s.replays.add(r, recordingsPerSegment*len(s.program.Segments)), s.runSteps(p.Steps))
	}
	r := s.replays[i]
	copy(s.replays[1:], s.replays[:i])
	s.replays[0] = r
	if r.graph == nil {
		if r.graph, err = s.stream().Capture(func() error { return s.runSteps(p.Steps) }); err != nil {
			return err
		}
	}
	return s.stream().Replay(r.graph)
}

func (list *replays) add(r *recording, capacity int) (err error) {
	if len(*list) == capacity {
		err = (*list)[capacity-1].graph.Close()
		*list = (*list)[:capacity-1]
	}
	*list = slices.Insert(*list, 0, r)
	return err
}

func (list *replays) close() (err error) {
	for _, r := range *list {
		err = errors.Join(err, r.graph.Close())
	}
	*list = nil
	return err
}
