package exec

import (
	"time"

	"github.com/shale-go/shale/graph/internal/lower"
	"github.com/shale-go/shale/hipgo"
)

// Timing is what one step took, by the device's clock.
type Timing struct {
	*lower.Step
	Time time.Duration
}

// timeSteps runs p with an event between each step and the next.
func (s *session) timeSteps(p *plan, profile *[]Timing) (err error) {
	events := make([]*hipgo.Event, len(p.Steps)+1)
	for i := range events {
		if events[i], err = s.program.Device.NewEvent(); err != nil {
			return err
		}
		defer events[i].Close()
	}
	for i, event := range events {
		if err := s.stream().Record(event); err != nil {
			return err
		}
		if err := s.runSteps(p.Steps[i:min(i+1, len(p.Steps))]); err != nil {
			return err
		}
	}
	for i, step := range p.Steps {
		elapsed, err := events[i+1].Since(events[i])
		if err != nil {
			return err
		}
		*profile = append(*profile, Timing{step, elapsed})
	}
	return nil
}
