package graph_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile/tensor"
)

var soakTime = flag.Duration("soak", time.Second, "how long TestSoak loads each device")

// A workload is a model, inputs of many shapes, and the unoptimised outputs for each.
type workload struct {
	model   *graph.Model
	in, out []graph.Values
}

// newWorkload has branches for a GPU's lanes, checked indices, a loop, and more shapes than a program keeps
// plans for. On the CPU it also has convolutions, attention and 4-bit weights, which the simulator is too slow for.
func newWorkload(t *testing.T, dev *hipgo.Device) workload {
	s := newSketch()
	x := s.op("Gather", s.weights(10, 32), s.Input("ids", tensor.Int64, 1, -1))
	if !dev.Target().IsGPU() {
		x = s.fourBit(32, 32, 32, false).matMulNBits(s.transformer(x, s.Constant(tensor.Scalar(true)), 32))
		x = s.reshape(s.convolved(s.convolved(s.reshape(x, 1, 8, -1, 4), 8, 16), 16, 8), 1, -1, 32)
	}
	sum := s.op("Add", s.op("MatMul", x, s.weights(32, 4)), s.op("Softmax", s.op("MatMul", s.op("Neg", x), s.weights(32, 4))))
	looped := s.loop(s.int(3), omitted, sum, func(s sketch, _, cond, x graph.Ref) refs { return refs{cond, s.op("Neg", x), x} })
	w := workload{model: must(s.gives(looped...).Model())}
	reference := mustCompile(t, s.Builder, hipgo.Host(), graph.WithoutOptimization())
	for length := range 80 {
		ids := make([]int64, 1+length)
		for i := range ids {
			ids[i] = s.random.Int64N(10)
		}
		in := graph.Values{"ids": tensor.From(ids, 1, len(ids))}
		w.in, w.out = append(w.in, in), append(w.out, mustRun(t, reference, in))
	}
	return w
}

// A soak runs two programs: one that lasts, and one that is closed in mid-run and made again.
type soak struct {
	workload
	t                        *testing.T
	dev                      *hipgo.Device
	programs                 [2]atomic.Pointer[graph.Program]
	right, cancelled, closed atomic.Int64
}

func (s *soak) replace(which int) {
	if old := s.programs[which].Swap(must(graph.Compile(s.model, graph.WithDevice(s.dev)))); old != nil {
		if err := old.Close(); err != nil {
			s.t.Error(err)
		}
	}
}

func (s *soak) runOnce() {
	ctx, i, p := s.t.Context(), rand.N(len(s.in)), s.programs[rand.N(2)].Load()
	if rand.N(4) == 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, time.Microsecond<<rand.N(16))
		defer cancel()
	}
	runtime.Gosched() // so that Close may come first
	switch out, err := p.Run(ctx, s.in[i]); {
	case err == nil:
		wantAlike(s.t, out, s.out[i], 1e-3)
		s.right.Add(1)
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil:
		s.cancelled.Add(1)
	case errors.Is(err, graph.ErrClosed):
		s.closed.Add(1)
	default:
		s.t.Error(err)
	}
}

func (s *soak) round(length time.Duration) {
	var all sync.WaitGroup
	end := time.Now().Add(length)
	repeat := func(pause time.Duration, do func()) {
		all.Go(func() {
			for do(); time.Now().Before(end) && !s.t.Failed(); do() {
				time.Sleep(pause)
			}
		})
	}
	for range 64 {
		repeat(0, s.runOnce)
	}
	repeat(50*time.Millisecond, func() { s.replace(1) })
	repeat(20*time.Millisecond, runtime.GC)
	if pprof.StartCPUProfile(io.Discard) == nil { // or else -cpuprofile has
		defer pprof.StopCPUProfile()
	}
	all.Wait()
	s.replace(1)
}

// A footprint is memory in bytes. Runtime is all that Go holds: its heap, stacks, tables and
// the profiler's buckets. Mapped and resident are the whole process's, and are 0 off Linux.
type footprint struct{ heap, runtime, device, mapped, resident int }

var detectingRaces bool

// hasGrownFrom allows for a new thread, which maps a stack and a heap for C. The race detector keeps
// a shadow and clocks for each address that the heap has ever used, so with it resident says nothing of shale.
func (f footprint) hasGrownFrom(settled footprint) bool {
	return f.heap > settled.heap+2<<20 || f.runtime > settled.runtime+16<<20 || f.device > settled.device+1<<20 ||
		f.mapped > settled.mapped+256<<20 || f.resident > settled.resident+16<<20 && !detectingRaces
}

func footprintOf(t *testing.T, dev *hipgo.Device) (f footprint) {
	var stats runtime.MemStats
	runtime.GC()
	debug.FreeOSMemory()
	runtime.ReadMemStats(&stats)
	pages, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(pages), &f.mapped, &f.resident)
	return footprint{int(stats.HeapAlloc), int(stats.Sys - stats.HeapReleased), inUse(t, dev), f.mapped * os.Getpagesize(), f.resident * os.Getpagesize()}
}

func TestSoak(t *testing.T) {
	onEachKind(t, func(t *testing.T, dev *hipgo.Device) {
		const rounds, warm = 10, 2
		s, before := &soak{workload: newWorkload(t, dev), t: t, dev: dev}, inUse(t, dev)
		s.replace(0)
		s.replace(1)
		var settled footprint
		for round := range rounds {
			s.round(*soakTime / rounds)
			now := footprintOf(t, dev)
			if t.Logf("round %d: %+v", round, now); round == warm {
				settled = now
			}
			// A short soak is still filling its caches.
			if round > warm && *soakTime >= time.Minute && now.hasGrownFrom(settled) {
				t.Errorf("memory has grown from %+v to %+v", settled, now)
			}
		}
		if err := errors.Join(s.programs[0].Load().Close(), s.programs[1].Load().Close()); err != nil || inUse(t, dev) > before {
			t.Errorf("closing gave %v, and left %d bytes", err, inUse(t, dev)-before)
		}
		t.Logf("%d runs were right, %d cancelled, and %d met Close", s.right.Load(), s.cancelled.Load(), s.closed.Load())
		if s.right.Load() == 0 || s.cancelled.Load() == 0 {
			t.Error("some runs should have ended each way")
		}
	})
}

func TestEachAllocationMayFail(t *testing.T) {
	onEachKind(t, func(t *testing.T, dev *hipgo.Device) {
		w := newWorkload(t, dev)
		hiptest.GuardAllocations(t, true)
		before, failures := inUse(t, dev), 0
		for n, reached := 0, true; reached; n++ {
			var p *graph.Program
			var err error
			var got, want []graph.Values // compared afterwards, since that allocates too
			run := func() {
				for _, i := range []int{2, 2, 2, 9} { // a GPU launches, captures and replays, and then all must grow
					var out graph.Values
					if out, err = p.Run(t.Context(), w.in[i]); err != nil {
						return
					}
					got, want = append(got, out), append(want, w.out[i])
				}
			}
			reached = hiptest.FailAllocation(n, func() {
				if p, err = graph.Compile(w.model, graph.WithDevice(dev)); err == nil {
					run()
				}
			})
			if err != nil {
				wantError(t, err, hipgo.ErrOutOfMemory)
				failures++
			}
			if p != nil {
				if run(); err != nil || p.Close() != nil {
					t.Fatalf("after allocation %d failed, the program gives %v", n, err)
				}
			}
			for i := range got {
				wantAlike(t, got[i], want[i], 1e-3)
			}
			if left := inUse(t, dev) - before; left > 0 {
				t.Fatalf("%d bytes are left after allocation %d failed", left, n)
			}
		}
		if t.Logf("%d allocations failed in turn", failures); failures < 5 {
			t.Error("that is too few for this model")
		}
	})
}
