package exec

import (
	"errors"

	"github.com/shale-go/shale/graph/internal/lower"
	"github.com/shale-go/shale/hipgo"
)

// stretches speeds up the runs of a segment whose shapes are always new, as a decoder's are.
// Most of its steps stay just as they were, and each stretch of those is one launch.
type stretches []lastLaunch // by step

type lastLaunch struct {
	lower.Footprint
	repeats int // runs in a row that have had it so
	// graph, if there is one, has this step and those after it, up to end.
	graph *hipgo.Graph
	end   int
}

const (
	leastStretch = 3 // steps
	leastRepeats = 2 // before a capture, which costs several launches of each step
)

// runNew launches the steps of a plan that has not run on this memory before.
func (s *session) runNew(steps []*lower.Step, last *stretches) error {
	if len(steps) != len(*last) {
		if err := last.close(); err != nil {
			return err
		}
		*last = make(stretches, len(steps))
	}
	for first := 0; first < len(steps); {
		end, err := last.compare(&s.call, steps, first)
		if err != nil {
			return err
		}
		if err := s.runStretch(steps[first:end], &(*last)[first], end); err != nil {
			return err
		}
		if first = min(end+1, len(steps)); end < first {
			if err := s.runSteps(steps[end:first]); err != nil {
				return err
			}
		}
	}
	return nil
}

// compare notes the steps from first on, and returns the first of them that is not steady.
// It closes the graphs that then serve no more.
func (last stretches) compare(c *lower.Call, steps []*lower.Step, first int) (end int, err error) {
	for end = first; end < len(steps); end++ {
		l := &last[end]
		if l.repeats++; !l.Update(c, steps[end]) || steps[end].Waits {
			l.repeats = 0
		}
		if l.repeats < leastRepeats {
			break
		}
	}
	for i := first; i < min(end+1, len(steps)); i++ {
		if l := &last[i]; l.graph != nil && (i != first || l.end != end) {
			err, l.graph = errors.Join(err, l.graph.Close()), nil
		}
	}
	return end, err
}

func (s *session) runStretch(steps []*lower.Step, l *lastLaunch, end int) (err error) {
	if len(steps) < leastStretch {
		return s.runSteps(steps)
	}
	if l.graph == nil {
		if l.graph, err = s.stream().Capture(func() error { return s.runSteps(steps) }); err != nil {
			return err
		}
		l.end = end
	}
	return s.stream().Replay(l.graph)
}

func (last *stretches) close() (err error) {
	for _, l := range *last {
		err = errors.Join(err, l.graph.Close())
	}
	*last = nil
	return err
}
