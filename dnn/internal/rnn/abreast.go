package rnn

import (
	"cmp"
	"sync"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
)

// isAbreast reports whether each direction should have a thread of the CPU to itself. Threads that share
// a step wait for each other twice in it, which pays only if the step is long and they are many.
func (l *Layer) isAbreast() bool {
	const shortStep, longestStep = 1 << 19, 1 << 26 // multiplications; the latter keeps cancelling prompt
	t, r := l.target(), l.Layouts[R]
	if t.IsGPU() || t.Units == 1 || r.Dim(0) != 2 || l.together() != 1 {
		return false
	}
	work := float64(l.Layouts[X].Dim(1)) * float64(r.Len()/2)
	return work <= shortStep || t.Units == 2 && work <= longestStep
}

// abreast gives a thread each to the two loops that add makes.
func (b *builder) abreast(add func()) {
	all := b.device
	one, err := hipgo.Open("cpu", hipgo.WithThreads(1), hipgo.WithMaxISA(cmp.Or(all, hipgo.Host()).Target().Arch))
	b.device, b.err = one, cmp.Or(b.err, err)
	add()
	b.device, b.program.loops[len(b.program.loops)-2].besideNext = all, true
}

// An abreast is the hipgo.Job of running two loops at once.
type abreast struct {
	loops  []loop
	memory Memory
	stream *hipgo.Stream
	errs   [2]error
}

var abreasts = sync.Pool{New: func() any { return new(abreast) }}

func runAbreast(h *tensile.Handle, loops []loop, m *Memory) error {
	a := abreasts.Get().(*abreast)
	a.loops, a.memory, a.stream = loops, *m, h.Stream()
	err := a.stream.Parallel(len(loops), a)
	err, *a = cmp.Or(err, a.errs[0], a.errs[1]), abreast{}
	abreasts.Put(a)
	return err
}

// Do runs one loop, on a handle of its own.
func (a *abreast) Do(task, _ int) {
	scope := (*tensile.Handle)(nil).Enter()
	defer scope.Exit()
	var err error
	for l, step := &a.loops[task], 0; step < l.steps && err == nil; step++ {
		err = cmp.Or(l.runStep(scope.Handle(), &a.memory, step), a.stream.Err())
	}
	a.errs[task] = err
}
