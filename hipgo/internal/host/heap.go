package host

import (
	"slices"
	"sync"
)

// A heap carves blocks out of mapped chunks. A model has hundreds of weights, most
// smaller than a huge page: mapped one by one, they would fault in 4 KB at a time,
// and so would the memory that each passes through on its way to being packed.
type heap struct {
	mutex  sync.Mutex
	chunks []*chunk
}

type chunk struct {
	mapping, bytes []byte
	gaps           []gap // in order, and never adjacent
}

type gap struct{ start, end int }

// chunkBytes is the size of a chunk, unless one block needs more.
const chunkBytes = 32 << 20

// take returns the lowest place that fits, whose pages are the likeliest to exist already.
func (h *heap) take(size int) (*chunk, gap, error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for _, c := range h.chunks {
		if block, ok := c.take(size); ok {
			return c, block, nil
		}
	}
	length := max(size, chunkBytes)
	mapping, err := Map(length + hugePage)
	if err != nil {
		return nil, gap{}, err
	}
	c := &chunk{mapping, align(mapping, hugePage, length), []gap{{0, length}}}
	adviseHugePages(c.bytes)
	h.chunks = append(h.chunks, c)
	block, _ := c.take(size)
	return c, block, nil
}

// release unmaps a chunk that has become idle, but keeps one of the usual size.
func (h *heap) release(c *chunk, block gap) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	c.release(block)
	isOtherSpare := func(other *chunk) bool { return other != c && other.isIdle() }
	if c.isIdle() && (len(c.bytes) > chunkBytes || slices.ContainsFunc(h.chunks, isOtherSpare)) {
		h.chunks = slices.DeleteFunc(h.chunks, func(other *chunk) bool { return other == c })
		Unmap(c.mapping)
	}
}

func (c *chunk) isIdle() bool { return len(c.gaps) == 1 && c.gaps[0] == gap{0, len(c.bytes)} }

func (c *chunk) take(size int) (gap, bool) {
	i := slices.IndexFunc(c.gaps, func(g gap) bool { return g.end-g.start >= size })
	if i < 0 {
		return gap{}, false
	}
	block := gap{c.gaps[i].start, c.gaps[i].start + size}
	if c.gaps[i].start = block.end; block.end == c.gaps[i].end {
		c.gaps = slices.Delete(c.gaps, i, i+1)
	}
	return block, true
}

func (c *chunk) release(block gap) {
	first, _ := slices.BinarySearchFunc(c.gaps, block.start, func(g gap, start int) int { return g.start - start })
	end := first
	if end < len(c.gaps) && c.gaps[end].start == block.end {
		block.end, end = c.gaps[end].end, end+1
	}
	if first > 0 && c.gaps[first-1].end == block.start {
		block.start, first = c.gaps[first-1].start, first-1
	}
	c.gaps = slices.Replace(c.gaps, first, end, block)
}
