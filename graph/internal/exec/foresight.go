package exec

import (
	"runtime"
	"slices"
)

// maxForesight is how many runs ahead a session binds. Binding takes a few times as long as a short run.
const maxForesight = 4

// A trend is how the sizes of a session's inputs have moved.
type trend struct {
	sizes, steps []int64 // for each of the first segment's slots
}

// follow notes a run's sizes, and reports whether they moved just as they did the time before.
func (t *trend) follow(sizes []int64, slots []int) bool {
	if t.sizes == nil {
		t.sizes, t.steps = make([]int64, len(slots)), make([]int64, len(slots))
	}
	steady, moved := true, false
	for i, slot := range slots {
		step := sizes[slot] - t.sizes[i]
		steady, moved = steady && step == t.steps[i] && step >= 0, moved || step != 0
		t.sizes[i], t.steps[i] = sizes[slot], step
	}
	return steady && moved
}

// foresee binds, on idle cores, the sizes that the next runs will have if they keep
// growing steadily, as a decoder's do. A GPU would otherwise wait for each binding.
func (s *session) foresee() {
	segment := s.program.Segments[0]
	if !s.trend.follow(s.sizes, segment.Slots) {
		return
	}
	cache, sizes := &s.owner.plans[segment.ID], s.sizes
	for range min(maxForesight, runtime.GOMAXPROCS(0)-1) {
		next := slices.Clone(sizes)
		for i, slot := range segment.Slots {
			next[slot] = sizes[slot] + s.trend.steps[i]
		}
		sizes, s.key = next, appendKey(s.key[:0], 0, segment, next)
		if key, done := cache.promise(s.key); done != nil {
			s.owner.foreseeing.Go(func() {
				defer done()
				_, _ = s.owner.bind(s.program, nil, next, key) // a run that has these sizes will meet the error itself
			})
		}
	}
}
