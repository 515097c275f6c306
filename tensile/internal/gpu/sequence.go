package gpu

import "github.com/shale-go/shale/tensile/internal/kernel"

// A sequence is plans that run in order.
type sequence struct {
	kernel.Sequence
	all []*launch
}

func (s *sequence) add(p plan, from ...int) {
	s.Steps, s.all = append(s.Steps, kernel.Step{Runner: p, From: from}), append(s.all, p.launches()...)
}

func (s *sequence) launches() []*launch { return s.all }
