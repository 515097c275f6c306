package hipgo

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shale-go/shale/hipgo/internal/driver"
)

// queue is a GPU stream as its card sees it. Other goroutines look at it to
// learn what may be freed.
type queue struct {
	gpu                  *gpu
	handle               driver.Handle
	submitted, completed atomic.Uint64

	// mu is held while the driver is asked about progress. A queue is drained
	// before a capture or its destruction, so nobody asks at those times.
	mu      sync.Mutex
	failure error // met by catchUp, and kept for the stream's own Sync
}

func (g *gpu) addQueue(handle driver.Handle) *queue {
	q := &queue{gpu: g, handle: handle}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.queues = append(g.queues, q)
	return q
}

func (g *gpu) removeQueue(q *queue) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.queues = slices.DeleteFunc(g.queues, func(other *queue) bool { return other == q })
}

// drain waits for all the work, and returns its first failure.
func (q *queue) drain() error {
	q.mu.Lock()
	count := q.submitted.Load()
	err := cmp.Or(q.failure, q.gpu.Sync(q.handle))
	q.failure = nil
	q.completed.Store(count)
	q.mu.Unlock()
	q.gpu.collect()
	return driverError("running a stream's work", err)
}

// catchUp brings the count of completed work up to date.
func (q *queue) catchUp(wait bool) {
	if wait {
		q.mu.Lock()
	} else if !q.mu.TryLock() {
		return
	}
	defer q.mu.Unlock()
	count := q.submitted.Load()
	if q.completed.Load() == count {
		return
	}
	idle, err := q.gpu.Idle(q.handle)
	if wait && !idle {
		idle, err = true, q.gpu.Sync(q.handle)
	}
	q.failure = cmp.Or(q.failure, err)
	if idle {
		q.completed.Store(count)
	}
}
