package cpu

import (
	"errors"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/kernel"
)

// RunEach implements kernel.Backend. Runs that are too small to share among the threads are dealt out whole.
func (Backend) RunEach(ctx *kernel.Context, bound kernel.Runner, runs [][]kernel.Arg) error {
	const fewestInTask, tasksPerThread = 8, 4
	r, ok := bound.(*runner)
	threads := ctx.Stream.Device().Target().Units
	job := &eachJob{runner: r, runs: runs, tasks: min(len(runs)/fewestInTask, tasksPerThread*threads)}
	for i := 0; ok && i < len(r.steps); i++ {
		tasks, scratch := r.steps[i].size()
		ok, job.scratch = tasks == 1, max(job.scratch, roundUp(scratch, cacheLine))
	}
	if !ok || threads == 1 || job.tasks < 2 {
		return kernel.RunInTurn(ctx, bound, runs)
	}
	job.each = job.scratch + roundUp(r.workspace, cacheLine)
	var err error
	if job.memory, err = reserve(ctx, threads*job.each); err != nil {
		return err
	}
	job.calls = make([]call, threads)
	for i := range job.calls {
		job.calls[i].stream = ctx.Stream
	}
	err = ctx.Stream.Parallel(job.tasks, job)
	for i := range job.calls {
		err = errors.Join(err, job.calls[i].err)
	}
	return err
}

// An eachJob gives each worker a call, scratch space and workspace of its own.
type eachJob struct {
	*runner
	runs          [][]kernel.Arg
	tasks         int
	calls         []call
	memory        []byte
	scratch, each int // bytes of scratch space for a worker, and of that and its workspace
}

// Do implements hipgo.Job.
func (j *eachJob) Do(task, worker int) {
	c, scratch := &j.calls[worker], unsafe.Add(unsafe.Pointer(unsafe.SliceData(j.memory)), worker*j.each)
	c.workspace = unsafe.Add(scratch, j.scratch)
	first, end := share(len(j.runs), j.tasks, task)
	for _, args := range j.runs[first:end] {
		if err := c.setOrigins(j.operands, args); err != nil {
			c.fail(err)
			return
		}
		for _, s := range j.steps {
			s.do(c, 0, scratch)
		}
	}
}
