package exec

import (
	"errors"
	"slices"

	"github.com/shale-go/shale/graph/internal/lower"
	"github.com/shale-go/shale/hipgo"
)

// A recording is a plan's steps on particular memory, as one launch.
type recording struct {
	plan    *plan
	regions []hipgo.Span
	// graphs has one for each stretch of steps that ends with a step that waits, or
	// with the plan. It is empty until they have come a second time.
	graphs []*hipgo.Graph
}

func (r *recording) close() (err error) {
	for _, g := range r.graphs {
		err = errors.Join(err, g.Close())
	}
	return err
}

// replays lists a segment's recordings, the latest first.
type replays []*recording

// recordingsPerSegment bounds the list. It leaves room for a caller who swaps
// between a few sets of outputs, at each of a few shapes.
const recordingsPerSegment = 16

// replay launches p's steps. Capturing costs several runs' worth of launches, so
// it waits for the plan and the memory to repeat. By then the workspace has its size too.
func (s *session) replay(p *plan) (err error) {
	list := &s.replays[len(s.bound)]
	i := slices.IndexFunc(*list, func(r *recording) bool { return r.plan == p && slices.Equal(r.regions, s.call.Regions) })
	if i < 0 {
		r := &recording{plan: p, regions: slices.Clone(s.call.Regions)}
		return errors.Join(list.add(r), s.runNew(p.Steps, &s.stretches[len(s.bound)]))
	}
	r := (*list)[i]
	copy((*list)[1:], (*list)[:i])
	(*list)[0] = r
	for stretch, steps := 0, p.Steps; len(steps) > 0 && err == nil; stretch++ {
		end := slices.IndexFunc(steps, func(step *lower.Step) bool { return step.Waits })
		if end < 0 {
			return s.replayStretch(r, stretch, steps)
		}
		if err = s.replayStretch(r, stretch, steps[:end]); err == nil {
			err = s.runSteps(steps[end : end+1])
		}
		steps = steps[end+1:]
	}
	return err
}

func (s *session) replayStretch(r *recording, stretch int, steps []*lower.Step) error {
	if stretch == len(r.graphs) {
		graph, err := s.stream().Capture(func() error {
			if r.plan.lanes > 1 { // then no step waits, and the stretch is the plan
				return s.runOnLanes(r.plan)
			}
			return s.runSteps(steps)
		})
		if err != nil {
			return err
		}
		r.graphs = append(r.graphs, graph)
	}
	return s.stream().Replay(r.graphs[stretch])
}

func (list *replays) add(r *recording) (err error) {
	if last := recordingsPerSegment - 1; len(*list) > last {
		err = (*list)[last].close()
		*list = (*list)[:last]
	}
	*list = slices.Insert(*list, 0, r)
	return err
}

func (s *session) closeReplays() (err error) {
	for _, list := range s.replays {
		for _, r := range list {
			err = errors.Join(err, r.close())
		}
	}
	for i := range s.stretches {
		err = errors.Join(err, s.stretches[i].close())
	}
	clear(s.replays)
	return err
}
