package exec

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/lower"
)

// maxLanes bounds the streams of one plan. Lane 0 has the critical path.
const maxLanes = 4

// maxLead is how far, in the list of steps, one may run ahead of another that is unfinished.
// Memory is reused only after steps that are sure to be finished, so this bounds the arena.
const maxLead = 32

// leastFork is the least weight of a chain that gains more from a lane of its own than its two waits cost.
const leastFork = 4

// A schedule deals a plan's steps to lanes, which run side by side. Each lane keeps the
// order of the list, so the whole list in order is one way to carry it out.
type schedule struct {
	lanes int
	turns []turn // by step
}

type turn struct {
	lane int
	// waits lists the steps of other lanes that must finish first, and signals says that one waits for this.
	waits   []int
	signals bool
	// until is the last step that may start before this one has finished, or else this one.
	until int
}

// A clock has, for each lane, how many steps of the list are done as far as that lane goes.
type clock [maxLanes]int

// inOrder returns the schedule that has one lane.
func inOrder(steps int) schedule {
	s := schedule{lanes: 1, turns: make([]turn, steps)}
	for i := range s.turns {
		s.turns[i].until = i
	}
	return s
}

// scheduleOf schedules steps that know what they follow. A step that moves more
// than large bytes fills the device by itself, and gains nothing from company.
func scheduleOf(steps []*lower.Step, large int) schedule {
	s := inOrder(len(steps))
	if slices.ContainsFunc(steps, func(step *lower.Step) bool { return step.Waits }) {
		return s
	}
	if s.deal(steps, large); s.lanes > 1 {
		s.findUntil(s.connect(steps))
	}
	return s
}

// weightOf guesses a step's time, in launches.
func weightOf(step *lower.Step) int {
	switch step.Kind {
	case "conv", "matmul", "attention", "rnn":
		return 3
	}
	return 1
}

func bytesOf(step *lower.Step) (bytes int) {
	for _, operands := range [2][]lower.Operand{step.Writes, step.Reads} {
		for i := range operands {
			bytes += operands[i].Extent()
		}
	}
	return bytes
}

// deal cuts the steps into chains, the heaviest first. A chain that is worth it
// takes a lane that is free, or soonest will be; any other stays with what it follows.
func (s *schedule) deal(steps []*lower.Step, large int) {
	ranks, followers := make([]int, len(steps)), make([][]int, len(steps)) // a rank is the weight of the heaviest path from a step on
	for i, step := range slices.Backward(steps) {
		ranks[i] += weightOf(step)
		for _, before := range step.After {
			ranks[before], followers[before] = max(ranks[before], ranks[i]), append(followers[before], i)
		}
	}
	dealt := make([]bool, len(steps))
	chainFrom := func(next int) (chain []int) {
		for next >= 0 {
			last := next
			chain, dealt[last], next = append(chain, last), true, -1
			for _, i := range followers[last] {
				if !dealt[i] && (next < 0 || ranks[i] >= ranks[next]) {
					next = i
				}
			}
		}
		return chain
	}
	if len(steps) > 0 {
		chainFrom(slices.Index(ranks, slices.Max(ranks)))
	}
	var busy clock
	for first, step := range steps {
		if dealt[first] {
			continue
		}
		chain, weight, lane := chainFrom(first), 0, 0
		for _, i := range chain {
			weight += weightOf(steps[i])
		}
		if weight >= leastFork && !slices.ContainsFunc(chain, func(i int) bool { return bytesOf(steps[i]) > large }) {
			lane = 1 + slices.IndexFunc(busy[1:], func(end int) bool { return end <= max(first-maxLead, slices.Min(busy[1:])) })
		} else if len(step.After) > 0 {
			lane = s.turns[slices.Max(step.After)].lane
		}
		for _, i := range chain {
			s.turns[i].lane, busy[lane] = lane, max(busy[lane], i+1)
		}
		s.lanes = max(s.lanes, lane+1)
	}
}

// connect adds the waits that no earlier wait implies, and returns what is done when each step starts.
func (s *schedule) connect(steps []*lower.Step) []clock {
	starts := make([]clock, len(steps))
	var now [maxLanes]clock
	var overdue clock
	for i, step := range steps {
		t := &s.turns[i]
		if old := i - maxLead; old >= 0 {
			overdue[s.turns[old].lane] = old + 1
		}
		needed := overdue
		for _, before := range step.After {
			lane := s.turns[before].lane
			needed[lane] = max(needed[lane], before+1)
		}
		known := &now[t.lane]
		slices.Sort(needed[:])
		for _, end := range slices.Backward(needed[:]) {
			if before := end - 1; before >= 0 && known[s.turns[before].lane] < end {
				t.waits, s.turns[before].signals = append(t.waits, before), true
				for lane, done := range starts[before] {
					known[lane] = max(known[lane], done)
				}
				known[s.turns[before].lane] = end
			}
		}
		starts[i], known[t.lane] = *known, i+1
	}
	return starts
}

func (s *schedule) findUntil(starts []clock) {
	for i := range s.turns {
		t := &s.turns[i]
		for later := i + 1; later < min(i+maxLead, len(starts)); later++ {
			if starts[later][t.lane] <= i {
				t.until = later
			}
		}
	}
}
