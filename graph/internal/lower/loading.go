package lower

import (
	"cmp"
	"errors"
	"io"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/tensile"
)

// A load puts one of an instruction's constants on the device. Loads wait until the whole graph is lowered.
type load struct {
	in  *ir.Instr
	run func(*tensile.Handle) error
}

func (l load) finish(h *tensile.Handle) (err error) {
	defer errs.Recover(&err)
	return errors.Join(l.run(h), h.Sync())
}

// maxLoaders bounds the weights that pass through the host's memory at once.
const maxLoaders = 8

// loadAll runs the loads. For a GPU several go at once. On the CPU each has all
// the threads, and the weights of a second would add to the peak of memory.
func (l *lowering) loadAll() error {
	if err := l.Limits.Fits(l.Device, "the weights", l.stored.bytes); err != nil {
		return err
	}
	loads := l.stored.loads
	failures := make([]error, len(loads))
	var next atomic.Int64
	work := func(h *tensile.Handle) {
		for i := int(next.Add(1)) - 1; i < len(loads); i = int(next.Add(1)) - 1 {
			if failures[i] = cmp.Or(l.handle.Stream().Err(), loads[i].in.Blame(loads[i].finish(h))); failures[i] != nil {
				next.Store(int64(len(loads)))
			}
		}
	}
	var helpers sync.WaitGroup
	if l.Device.Target().IsGPU() {
		for range min(runtime.GOMAXPROCS(0), maxLoaders, len(loads)) - 1 {
			helpers.Go(func() {
				if h, err := tensile.NewHandle(l.Device); err == nil { // or else the others do its share
					defer h.Close()
					work(h)
				}
			})
		}
	}
	work(l.handle)
	helpers.Wait()
	return cmp.Or(failures...)
}

// own makes the program close something.
func (s *Shared) own(closers ...io.Closer) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.owned = append(s.owned, closers...)
}
