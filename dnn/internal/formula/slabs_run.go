package formula

import (
	"cmp"
	"sync"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
)

// slabs is a program that runs many times, on pieces of its arguments.
type slabs struct {
	programs [2]Program // for all but the last slab, and for that one
	count    int
	strides  []int // bytes from one piece of each argument to the next
}

// A slabsJob is one run of slabs. Each worker has a handle of its own, which uses no other thread.
type slabsJob struct {
	*slabs
	args    []tensile.Arg
	workers []slabWorker
}

type slabWorker struct {
	handle *tensile.Handle
	err    error
}

var (
	slabsJobs = sync.Pool{New: func() any { return new(slabsJob) }}
	oneThread = sync.OnceValues(func() (*hipgo.Device, error) { return hipgo.Open("cpu", hipgo.WithThreads(1)) })
)

func (s *slabs) run(h *tensile.Handle, args []tensile.Arg) error {
	j := slabsJobs.Get().(*slabsJob)
	defer slabsJobs.Put(j)
	if err := j.hire(h.Device().Target().Units); err != nil {
		return err
	}
	j.slabs, j.args = s, append(j.args[:0], args...)
	err := h.Stream().Parallel(s.count, j)
	for i := range j.workers {
		err, j.workers[i].err = cmp.Or(err, j.workers[i].err), nil
	}
	j.slabs = nil
	clear(j.args) // the pool must not keep the caller's memory alive
	return err
}

func (j *slabsJob) hire(workers int) error {
	for len(j.workers) < workers {
		dev, err := oneThread()
		if err != nil {
			return err
		}
		h, err := tensile.NewHandle(dev)
		if err != nil {
			return err
		}
		j.workers = append(j.workers, slabWorker{handle: h})
	}
	return nil
}

// Do implements hipgo.Job.
func (j *slabsJob) Do(slab, worker int) {
	if w := &j.workers[worker]; w.err == nil {
		w.err = j.runSlab(w.handle, slab)
	}
}

func (j *slabsJob) runSlab(h *tensile.Handle, slab int) error {
	var pieces [problem.MaxOperands]tensile.Arg
	for i, arg := range j.args {
		if offset := slab * j.strides[i]; offset > 0 {
			piece, err := arg.Span().Slice(offset, arg.Span().Len()-offset)
			if err != nil {
				return err
			}
			arg = tensile.Memory(piece)
		}
		pieces[i] = arg
	}
	return j.programs[(slab+1)/j.count].Run(h, pieces[:len(j.args)])
}
