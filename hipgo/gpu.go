package hipgo

import (
	"slices"
	"sync"

	"github.com/shale-go/shale/hipgo/internal/driver"
)

// gpu is the state of one card, which all the Devices opened on it share.
//
// It decides when something closed may be freed. A launch records nothing of
// what it uses: each queue only counts its work. What is closed notes the counts
// of the busy queues, and is freed once they have all got that far.
type gpu struct {
	driver.Context
	memory, pinned *allocator

	mu      sync.Mutex
	queues  []*queue
	retired []retired

	// Freeing can wait for the whole device, which a capture does not survive.
	freeing  sync.Mutex
	captures int
}

type retired struct {
	after []mark
	free  func()
}

// mark is a point in a queue's work.
type mark struct {
	queue *queue
	count uint64
}

func (m mark) pending() bool { return m.queue.completed.Load() < m.count }

func newGPU(device driver.Device) (*gpu, error) {
	context, err := device.Open()
	if err != nil {
		return nil, err
	}
	g := &gpu{Context: context}
	exact := device.Simulator != nil // so that an overrun meets the simulator's guard page
	g.memory = newAllocator(g, context.Alloc, context.Free, device.Memory/4, exact)
	g.pinned = newAllocator(g, context.AllocPinned, context.FreePinned, 1<<30, exact)
	return g, nil
}

// retire calls free once all the work queued so far is done.
func (g *gpu) retire(free func()) {
	g.mu.Lock()
	g.retired = append(g.retired, retired{g.unfinishedWork(), free})
	g.mu.Unlock()
	g.collect()
}

// unfinishedWork needs g.mu.
func (g *gpu) unfinishedWork() []mark {
	var marks []mark
	for _, q := range g.queues {
		if m := (mark{q, q.submitted.Load()}); m.pending() {
			marks = append(marks, m)
		}
	}
	return marks
}

// collect frees what no work can use any more.
func (g *gpu) collect() {
	g.unlessCapturing(func() {
		for _, r := range g.takeFinished() {
			r.free()
		}
	})
}

func (g *gpu) takeFinished() []retired {
	g.mu.Lock()
	defer g.mu.Unlock()
	// Counts only grow, so things finish in the order that they retired.
	n := 0
	for n < len(g.retired) && !slices.ContainsFunc(g.retired[n].after, mark.pending) {
		n++
	}
	finished := slices.Clone(g.retired[:n])
	g.retired = slices.Delete(g.retired, 0, n)
	return finished
}

func (g *gpu) unlessCapturing(free func()) {
	g.freeing.Lock()
	defer g.freeing.Unlock()
	if g.captures == 0 {
		free()
	}
}

func (g *gpu) countCaptures(change int) {
	g.freeing.Lock()
	defer g.freeing.Unlock()
	g.captures += change
}

// reclaim asks the driver how far the queues have got, or waits for them, and collects.
func (g *gpu) reclaim(wait bool) {
	var marks []mark
	g.mu.Lock()
	if len(g.retired) > 0 {
		marks = g.unfinishedWork()
	}
	g.mu.Unlock()
	for _, m := range marks {
		m.queue.catchUp(wait)
	}
	g.collect()
}

// logFailure reports what a deferred free returned, as no caller is left to tell.
func logFailure(err error) {
	if err != nil {
		Logger().Debug("freeing a GPU resource failed", "cause", err)
	}
}
