package lower

import (
	"cmp"
	"errors"
	"io"
	"runtime"
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/parallel"
	"github.com/shale-go/shale/tensile"
)

// A load puts one of an instruction's constants on the device. Loads wait until the whole graph is lowered.
type load struct {
	in    *ir.Instr
	bytes int
	run   func(*tensile.Handle) error
}

// maxLoaders bounds the weights that pass through the host's memory at once.
const maxLoaders = 8

// loadAll runs the loads. For a GPU several go at once. On the CPU each has all
// the threads, and the weights of a second would add to the peak of memory.
func (l *lowering) loadAll() error {
	l.WeightBytes = l.stored.bytes
	if err := l.Limits.Fits(l.Device, "the weights", l.stored.bytes); err != nil {
		return err
	}
	// What the large ones pass through is then free for the small ones to stay in.
	slices.SortStableFunc(l.stored.loads, func(a, b load) int { return cmp.Compare(b.bytes, a.bytes) })
	handles := []*tensile.Handle{l.handle}
	for l.Device.Target().IsGPU() && len(handles) < min(runtime.GOMAXPROCS(0), maxLoaders, len(l.stored.loads)) {
		h, err := tensile.NewHandle(l.Device)
		if err != nil {
			break // the others do its share
		}
		defer h.Close()
		handles = append(handles, h)
	}
	return parallel.Do(len(l.stored.loads), len(handles), func(i, worker int) error {
		if err := l.handle.Stream().Err(); err != nil {
			return err
		}
		load, h := l.stored.loads[i], handles[worker]
		return load.in.Blame(errors.Join(load.run(h), h.Sync()))
	})
}

// own makes the program close something.
func (s *Shared) own(closers ...io.Closer) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.owned = append(s.owned, closers...)
}
