package host

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestHeapKeepsBlocksApartAndGivesChunksBack(t *testing.T) {
	type held struct {
		*chunk
		gap
	}
	var h heap
	var blocks []held
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		if i := random.IntN(2*len(blocks) + 8); i < len(blocks) {
			h.release(blocks[i].chunk, blocks[i].gap)
			blocks = slices.Delete(blocks, i, i+1)
			continue
		}
		size := 1 + random.IntN(mapFrom<<random.IntN(11))
		c, block, err := h.take(size)
		if err != nil {
			t.Fatal(err)
		}
		overlaps := func(b held) bool { return b.chunk == c && b.start < block.end && block.start < b.end }
		if block.end-block.start != size || block.end > len(c.bytes) || slices.ContainsFunc(blocks, overlaps) {
			t.Fatalf("asked for %d bytes, and got %v, which is not free", size, block)
		}
		blocks = append(blocks, held{c, block})
	}
	for _, b := range blocks {
		h.release(b.chunk, b.gap)
	}
	if len(h.chunks) != 1 || !h.chunks[0].isIdle() || len(h.chunks[0].bytes) != chunkBytes {
		t.Errorf("%d chunks are left, and one spare should be", len(h.chunks))
	}
}
