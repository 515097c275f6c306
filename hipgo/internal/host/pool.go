package host

import (
	"context"
	"runtime"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"
)

// Job is work that is cut into tasks.
type Job interface{ Do(task, worker int) }

// MaxThreads is the most goroutines that can serve one job.
const MaxThreads = 1 << 12

// spinTime is how long an idle worker looks for the next job before it parks.
// It covers the gaps between a model's kernels.
const spinTime = 100 * time.Microsecond

// The pool's gate is one word, so that a worker can enter a job and check it in one
// addition. Many workers would fail each other's compare-and-swap.
const (
	insideMask   = 1<<16 - 1 // bits 0-15 count the workers in the job
	threadsShift = 16        // bits 16-31: a worker may enter if its number is below this; 0 shuts the gate
	threadsMask  = insideMask << threadsShift
	serialShift  = 32 // bits 32-63 tell one job from the next
)

type cacheLine [64]byte

// pool runs one job at a time. Each thread starts on its own run of the tasks,
// and so meets the data that its cache holds from the last job. But none is
// assigned: a thread that has finished claims from the others' runs, so a worker
// that is asleep or has no processor delays nobody.
type pool struct {
	busy    atomic.Bool
	workers []*worker // belongs to whoever set busy
	_       cacheLine

	gate  atomic.Uint64
	job   Job
	runs  []run // one for each thread
	ctx   context.Context
	fault atomic.Pointer[any] // the first panic in a worker
	_     cacheLine
}

// A run is the tasks from next up to end.
type run struct {
	next atomic.Int64
	end  int64
	_    [2]cacheLine // processors fetch lines in pairs
}

type worker struct {
	number int
	parked atomic.Bool
	wake   chan struct{}
}

var shared pool

// Run does a job's tasks on at most the given number of threads. It stops early,
// with the context's error, if ctx is not nil and is done.
func Run(ctx context.Context, tasks, threads int, job Job) error {
	if threads = min(threads, tasks); threads > 1 && !shared.busy.Load() {
		threads = min(threads, runtime.GOMAXPROCS(0))
		if threads > 1 && shared.busy.CompareAndSwap(false, true) {
			shared.run(ctx, tasks, threads, job)
			return errorOf(ctx)
		}
	}
	for task := range tasks {
		if err := errorOf(ctx); err != nil {
			return err
		}
		job.Do(task, 0)
	}
	return nil
}

func errorOf(ctx context.Context) error {
	if ctx == nil {
		return nil
	}
	return ctx.Err()
}

func (p *pool) run(ctx context.Context, tasks, threads int, job Job) {
	for len(p.workers) < threads-1 {
		w := &worker{number: len(p.workers) + 1, wake: make(chan struct{}, 1)}
		p.workers = append(p.workers, w)
		go p.serve(w)
	}
	p.job, p.ctx, p.runs = job, ctx, slices.Grow(p.runs[:0], threads)[:threads]
	for i := range p.runs {
		p.runs[i].next.Store(int64(tasks * i / threads))
		p.runs[i].end = int64(tasks * (i + 1) / threads)
	}
	p.gate.Add(1<<serialShift | uint64(threads)<<threadsShift)
	for _, w := range p.workers[:threads-1] {
		if w.parked.Load() && w.parked.CompareAndSwap(true, false) {
			w.wake <- struct{}{}
		}
	}
	defer p.finish()
	p.claimTasks(0)
}

func (p *pool) claimTasks(worker int) {
	job, runs, ctx := p.job, p.runs, p.ctx
	for i := range runs {
		r := &runs[(worker+i)%len(runs)]
		for r.next.Load() < r.end && errorOf(ctx) == nil {
			if task := r.next.Add(1) - 1; task < r.end {
				job.Do(int(task), worker)
			}
		}
	}
}

// dropTasks leaves none to claim.
func (p *pool) dropTasks() {
	for i := range p.runs {
		if r := &p.runs[i]; r.next.Load() < r.end {
			r.next.Store(r.end)
		}
	}
}

// finish waits for the workers that entered the job, and frees the pool. It
// also runs when one of the caller's own tasks panics.
func (p *pool) finish() {
	p.dropTasks()
	p.gate.And(^uint64(threadsMask))
	for spins := 1; p.gate.Load()&insideMask != 0; spins++ {
		pause()
		if spins%4096 == 0 {
			runtime.Gosched() // the worker may be waiting for this processor
		}
	}
	p.job, p.ctx = nil, nil
	fault := p.fault.Load()
	if fault != nil {
		p.fault.Store(nil)
	}
	p.busy.Store(false)
	if fault != nil {
		panic(*fault)
	}
}

func (p *pool) serve(w *worker) {
	debug.SetPanicOnFault(true) // so that a bad address, too, reaches the caller
	var served uint64
	for {
		p.await(w, served)
		if gate := p.gate.Add(1); w.isAdmitted(gate, served) {
			served = gate >> serialShift
			p.help(w)
		} else {
			p.leave()
		}
	}
}

func (p *pool) leave() { p.gate.Add(^uint64(0)) }

// isAdmitted reports whether the gate is open to w, for a job other than the one served.
func (w *worker) isAdmitted(gate, served uint64) bool {
	return gate>>serialShift != served && w.number < int(gate&threadsMask>>threadsShift)
}

// await returns once it has seen w admitted.
func (p *pool) await(w *worker, served uint64) {
	for {
		for start := time.Now(); time.Since(start) < spinTime; {
			for range 64 {
				if w.isAdmitted(p.gate.Load(), served) {
					return
				}
				pause()
			}
		}
		w.parked.Store(true)
		// A job may have opened just before. Whoever clears parked decides
		// whether a wake-up is sent.
		if !w.isAdmitted(p.gate.Load(), served) || !w.parked.CompareAndSwap(true, false) {
			<-w.wake
		}
	}
}

func (p *pool) help(w *worker) {
	returned := false
	defer func() {
		if !returned {
			p.abort(w, recover())
		}
		p.leave()
	}()
	p.claimTasks(w.number)
	returned = true
}

// abort ends the job after a task on w panicked or ended its goroutine.
func (p *pool) abort(w *worker, fault any) {
	if fault == nil {
		fault = "hipgo: a task called runtime.Goexit"
		go p.serve(w)
	}
	p.fault.CompareAndSwap(nil, &fault)
	p.dropTasks()
}
