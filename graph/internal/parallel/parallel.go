// Package parallel shares a list of jobs among goroutines.
package parallel

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/shale-go/shale/graph/internal/errs"
)

// Do runs the jobs from 0 to count-1 on at most so many workers, the caller being worker 0. It starts
// none after one has failed, and returns the error of the earliest. A job's mistake is ErrInternal:
// on a goroutine of its own, nobody else could keep it from ending the process.
func Do(count, workers int, job func(i, worker int) error) error {
	failures := make([]error, count)
	var next atomic.Int64
	try := func(i, worker int) (err error) {
		defer errs.Recover(&err)
		return job(i, worker)
	}
	work := func(worker int) {
		for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
			if failures[i] = try(i, worker); failures[i] != nil {
				next.Store(int64(count))
			}
		}
	}
	var helpers sync.WaitGroup
	for worker := 1; worker < min(workers, count, runtime.GOMAXPROCS(0)); worker++ {
		helpers.Go(func() { work(worker) })
	}
	work(0)
	helpers.Wait()
	return cmp.Or(failures...)
}
