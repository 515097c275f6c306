package exec

type replays struct{}

func (s *session) replay(p *plan) error { return s.runSteps(p.Steps) }

func (*replays) close() error { return nil }
