package exec

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shale-go/shale/hipgo"
)

// An admission lets runs in, in order. On the CPU, more runs than processors would only take
// turns, and push each other's activations out of the caches. So the spare places are withheld,
// unless long runs seem to hold the others, or the runs can share their reading of the weights.
type admission struct {
	places chan struct{} // an element for each run in progress, and each that is withheld
	spares int

	mutex sync.Mutex
	lent  atomic.Int32 // of the spares; it changes under the mutex
	ended time.Time    // the last run, or the last wait for one

	// sharing says that the last run spent its time on fetching weights. A crowd then goes
	// through the steps together, so that only the first run fetches them from memory.
	sharing atomic.Bool
	front   atomic.Int64 // the step that the crowd has reached
}

const (
	// fewestPlaces lets one run copy, and another compute, while a short one overtakes a long one.
	fewestPlaces = 4
	// patience is how long no run must have ended before a spare place is lent.
	patience = 500 * time.Millisecond
)

func newAdmission(t hipgo.Target, processors int) *admission {
	a := &admission{places: make(chan struct{}, max(processors, fewestPlaces))}
	for ; !t.IsGPU() && a.spares < cap(a.places)-processors; a.spares++ {
		a.places <- struct{}{}
	}
	return a
}

func (a *admission) enter(ctx context.Context) error {
	select {
	case a.places <- struct{}{}:
		return nil
	default:
	}
	if a.spares > 0 {
		defer a.watch()()
	}
	select {
	case a.places <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// watch lends a place whenever one is due, until it is stopped.
func (a *admission) watch() (stop func()) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.sharing.Load() {
		a.lend()
	}
	var timer *time.Timer
	timer = time.AfterFunc(patience, func() {
		a.mutex.Lock()
		defer a.mutex.Unlock()
		if timer == nil {
			return
		}
		if time.Since(a.ended) >= patience {
			a.lend()
			a.ended = time.Now()
		}
		timer.Reset(patience - time.Since(a.ended))
	})
	return func() {
		a.mutex.Lock()
		defer a.mutex.Unlock()
		timer.Stop()
		timer = nil
	}
}

func (a *admission) lend() {
	if int(a.lent.Load()) < a.spares {
		a.lent.Add(1)
		<-a.places
	}
}

func (a *admission) leave() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.ended = time.Now()
	if a.lent.Load() > 0 && !a.sharing.Load() {
		a.lent.Add(-1)
	} else {
		<-a.places
	}
}

// keepPace lets the rest of a crowd catch up before a step, unless this run is behind.
func (a *admission) keepPace(step int) {
	if a.isCrowded() && a.sharing.Load() && int64(step) >= a.front.Load() {
		a.front.Store(int64(step))
		runtime.Gosched()
	}
}

// isCrowded reports whether there are more runs than processors.
func (a *admission) isCrowded() bool {
	lent := int(a.lent.Load())
	return lent > 0 && len(a.places)+lent > cap(a.places)
}

// noteRun decides whether the next runs share. One row of activations is about a
// ten-thousandth of a model's weights, and up to a dozen rows wait for memory.
func (a *admission) noteRun(t hipgo.Target, weights, arenas int) {
	const weightsPerActivation = 1000
	a.sharing.Store(weights > t.L3 && weights/weightsPerActivation > arenas)
}
