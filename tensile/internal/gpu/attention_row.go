package gpu

import (
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/solution"
)

const rowAttention = "row-attention"

type rowAttentionConstants struct {
	BatchRank int  `hip:"BATCH_RANK"`
	Threads   int  `hip:"THREADS"`
	Lanes     int  `hip:"LANES"`
	Split     bool `hip:"SPLIT"`
}

// keyChunks returns the elements in a chunk of a key, and how many threads cover a key and a value.
func keyChunks(f *nest.Attention) (chunk, lanes int) {
	chunk = chunkBytes / f.Operands[nest.AttentionK].DType.Size()
	return chunk, max(ceilPowerOfTwo(ceilDiv(max(f.Depth.Size, f.Values.Size), chunk)), 8)
}

// suitsRows reports whether attention_row.hip applies. Each query reads all the keys, so they must be few.
func suitsRows(f *nest.Attention) bool {
	const mostQueries, narrowestWarp = 4, 32
	_, lanes := keyChunks(f)
	return f.Queries.Size <= mostQueries && f.Depth.Size > 0 && lanes <= narrowestWarp
}

func launchRowAttention(f *nest.Attention, s solution.Params, partStride int) *launch {
	chunk, lanes := keyChunks(f)
	l := newAttentionLaunch("attention_row", f, chunk, chunk)
	l.spec.constants = rowAttentionConstants{len(f.Batch), blockThreads, lanes, s.Split > 1}
	l.overAttention(f, s, f.Values.Size, blockThreads, partStride)
	return l
}
