package hipgo

import (
	"errors"
	"math/bits"
	"sync"

	"github.com/shale-go/shale/hipgo/internal/driver"
)

// allocator keeps a GPU's freed blocks for reuse, in lists by size. The driver's
// own calls are slow: freeing waits for the device, and pinning takes half a
// millisecond for each megabyte.
type allocator struct {
	gpu       *gpu
	alloc     func(bytes int) (driver.Handle, error)
	free      func(driver.Handle) error
	maxCached int
	exact     bool

	mu            sync.Mutex
	blocks        map[int][]driver.Handle
	inUse, cached int
	peak          int
}

func newAllocator(g *gpu, alloc func(int) (driver.Handle, error), free func(driver.Handle) error, maxCached int, exact bool) *allocator {
	return &allocator{gpu: g, alloc: alloc, free: free, maxCached: maxCached, exact: exact, blocks: map[int][]driver.Handle{}}
}

// blockSize rounds up by at most an eighth, and at most 32 MB, so that similar
// sizes share a list.
func (a *allocator) blockSize(bytes int) int {
	step := 64
	if !a.exact {
		step = min(max(512, 1<<bits.Len(uint(bytes))/16), 32<<20)
	}
	return (max(bytes, 1) + step - 1) / step * step
}

// get returns a block of a size that blockSize gave.
func (a *allocator) get(size int) (driver.Handle, error) {
	if block, ok := a.reuse(size); ok {
		return block, nil
	}
	a.gpu.reclaim(false)
	if block, ok := a.reuse(size); ok {
		return block, nil
	}
	block, err := a.alloc(size)
	if errors.Is(err, driver.ErrOutOfMemory) {
		a.gpu.reclaim(true)
		if block, ok := a.reuse(size); ok {
			return block, nil
		}
		a.gpu.unlessCapturing(a.trim)
		block, err = a.alloc(size)
	}
	if err == nil {
		a.mu.Lock()
		a.take(size)
		a.mu.Unlock()
	}
	return block, err
}

func (a *allocator) reuse(size int) (driver.Handle, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	list := a.blocks[size]
	if len(list) == 0 {
		return 0, false
	}
	a.blocks[size] = list[:len(list)-1]
	a.cached -= size
	a.take(size)
	return list[len(list)-1], true
}

func (a *allocator) take(size int) {
	a.inUse += size
	a.peak = max(a.peak, a.inUse)
}

// put takes back a block that no work uses.
func (a *allocator) put(block driver.Handle, size int) {
	a.mu.Lock()
	a.inUse -= size
	keep := a.cached+size <= a.maxCached
	if keep {
		a.blocks[size] = append(a.blocks[size], block)
		a.cached += size
	}
	a.mu.Unlock()
	if !keep {
		logFailure(a.free(block))
	}
}

// trim returns the cached blocks to the driver.
func (a *allocator) trim() {
	a.mu.Lock()
	blocks := a.blocks
	a.blocks, a.cached = map[int][]driver.Handle{}, 0
	a.mu.Unlock()
	for _, list := range blocks {
		for _, block := range list {
			logFailure(a.free(block))
		}
	}
}
