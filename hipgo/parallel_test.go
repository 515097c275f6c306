package hipgo_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
)

type jobFunc func(task, worker int)

func (f jobFunc) Do(task, worker int) { f(task, worker) }

func cpuStream(t testing.TB, threads int) *hipgo.Stream {
	t.Helper()
	dev, err := hipgo.Open("cpu", hipgo.WithThreads(threads))
	if err != nil {
		t.Fatal(err)
	}
	return hiptest.Stream(t, dev)
}

func setProcs(t *testing.T, n int) {
	old := runtime.GOMAXPROCS(n)
	t.Cleanup(func() { runtime.GOMAXPROCS(old) })
}

func TestParallelRunsEachTaskOnce(t *testing.T) {
	setProcs(t, 4)
	var callers sync.WaitGroup
	for caller := range 16 {
		threads := 1 + caller%5
		stream := cpuStream(t, threads)
		callers.Go(func() {
			for tasks := range 100 {
				runs := make([]int, tasks)
				inUse := make([]atomic.Bool, threads)
				err := stream.Parallel(tasks, jobFunc(func(task, worker int) {
					if inUse[worker].Swap(true) {
						t.Errorf("worker %d runs two tasks at once", worker)
					}
					runs[task]++
					inUse[worker].Store(false)
				}))
				for task, n := range runs {
					if n != 1 || err != nil {
						t.Errorf("task %d of %d ran %d times: %v", task, tasks, n, err)
					}
				}
			}
		})
	}
	callers.Wait()
}

func TestParallelFollowsGOMAXPROCS(t *testing.T) {
	stream := cpuStream(t, 8)
	setProcs(t, 1)
	_ = stream.Parallel(20, jobFunc(func(_, worker int) {
		runtime.Gosched()
		if worker != 0 {
			t.Errorf("worker %d ran with GOMAXPROCS=1", worker)
		}
	}))
}

func TestParallelStopsWhenCancelled(t *testing.T) {
	for _, threads := range []int{1, 2} {
		stream := cpuStream(t, threads)
		ctx, cancel := context.WithCancel(t.Context())
		stream.SetContext(ctx)
		var ran atomic.Int32
		err := stream.Parallel(1000, jobFunc(func(int, int) { ran.Add(1); cancel() }))
		if !errors.Is(err, context.Canceled) || int(ran.Load()) > threads {
			t.Errorf("%d threads: %d tasks ran, error %v", threads, ran.Load(), err)
		}
		cancel()
	}
}

func TestPanicInTaskReachesCaller(t *testing.T) {
	setProcs(t, 2)
	stream := cpuStream(t, 2)
	for _, culprit := range []int{0, 1, 1} {
		time.Sleep(time.Millisecond) // let the worker park
		var both sync.WaitGroup
		both.Add(2)
		func() {
			defer func() {
				if got := recover(); got != "boom" {
					t.Errorf("worker %d: recovered %v", culprit, got)
				}
			}()
			_ = stream.Parallel(2, jobFunc(func(_, worker int) {
				both.Done()
				both.Wait()
				if worker == culprit {
					panic("boom")
				}
			}))
		}()
	}
}

func BenchmarkParallel(b *testing.B) {
	stream := cpuStream(b, 0)
	var arrived atomic.Int64
	units := min(stream.Device().Target().Units, 2)
	// Each task waits for the other, so that every call is a real fork and join.
	meet := jobFunc(func(int, int) {
		all := (arrived.Add(1) + int64(units) - 1) / int64(units) * int64(units)
		for arrived.Load() < all {
			continue
		}
	})
	b.Run("inline", func(b *testing.B) {
		for b.Loop() {
			_ = stream.Parallel(1, jobFunc(func(int, int) {}))
		}
	})
	b.Run("join", func(b *testing.B) {
		for b.Loop() {
			_ = stream.Parallel(units, meet)
		}
	})
}
