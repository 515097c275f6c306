package gpu

import (
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

type attentionConstants struct {
	BatchRank   int  `hip:"BATCH_RANK"`
	Threads     int  `hip:"THREADS"`
	TileM       int  `hip:"TILE_M"`
	TileN       int  `hip:"TILE_N"`
	DepthWidth  int  `hip:"DEPTH_WIDTH"`
	ValueWidth  int  `hip:"VALUE_WIDTH"`
	Deep        bool `hip:"DEEP"` // the depth takes more than one tile
	MatrixCores bool `hip:"MATRIX_CORES"`
	Split       bool `hip:"SPLIT"`
	// SameForQueries has a bit for each input that does not change from query to query.
	SameForQueries int `hip:"SAME_FOR_QUERIES"`
}

const plainAttention, matrixAttention = "attention", "matrix-attention"

// attentionTiles lists the tiles of M queries and N keys that suit f, the largest first.
func attentionTiles(t hipgo.Target, f *nest.Attention) []solution.Params {
	tiles := []solution.Params{
		{Kernel: plainAttention, M: 64, N: 64}, {Kernel: plainAttention, M: 32, N: 64}, {Kernel: plainAttention, M: 16, N: 32},
	}
	q, k, v := f.Operands[nest.AttentionQ].DType, f.Operands[nest.AttentionK].DType, f.Operands[nest.AttentionV].DType
	if q == k && q == v && (q == tensor.Float16 || q == tensor.BFloat16) && matrixInstruction(t) != "" {
		tiles = []solution.Params{{Kernel: matrixAttention, M: 128, N: 64}, {Kernel: matrixAttention, M: 64, N: 64}}
	}
	const mostSums = 128 * 64 * 4 // bytes; more would not stay in registers
	return slices.DeleteFunc(tiles, func(s solution.Params) bool {
		c := attentionShape(t, f, s)
		return c.sharedBytes(t, f) > t.SharedMemory || c.TileM*c.ValueWidth*f.Compute().Size() > mostSums
	})
}

// attentionSolutions prefers the largest tile that fills the device and is not
// mostly empty. If even the smallest leaves it idle, blocks share the keys.
func attentionSolutions(t hipgo.Target, f *nest.Attention) []solution.Params {
	const fewestKeys = 128 // in a part
	solutions := attentionTiles(t, f)
	if suitsRows(f) {
		solutions = append(solutions, solution.Params{Kernel: rowAttention, M: 1, N: fewestKeys})
	}
	blocks := func(s solution.Params) int { return attentionBlocks(f, s, attentionShape(t, f, s).ValueWidth) }
	best := slices.IndexFunc(solutions, func(s solution.Params) bool {
		return blocks(s) >= 2*t.Units && 4*f.Queries.Size >= 3*s.M*ceilDiv(f.Queries.Size, s.M)
	})
	if best < 0 {
		best = len(solutions) - 1
	}
	solutions[0], solutions[best] = solutions[best], solutions[0]
	split := solutions[0]
	if parts := min(4*t.Units/blocks(split), f.Keys.Size/fewestKeys); parts > 2 {
		split.Split = ceilDiv(f.Keys.Size, partKeys(f, split.N, parts)) // none is empty
		return slices.Insert(solutions, 0, split)
	}
	return solutions
}

// partKeys returns how many keys each of parts blocks takes: whole tiles.
func partKeys(f *nest.Attention, tile, parts int) int {
	return ceilDiv(ceilDiv(f.Keys.Size, tile), max(parts, 1)) * tile
}

func attentionShape(t hipgo.Target, f *nest.Attention, s solution.Params) attentionConstants {
	const square = 16
	widest := 512 / f.Compute().Size()
	width := func(size int) int { return min(ceilDiv(max(size, 1), square)*square, widest) }
	c := attentionConstants{
		BatchRank: len(f.Batch), Threads: 128, TileM: s.M, TileN: s.N, MatrixCores: s.Kernel == matrixAttention, Split: s.Split > 1,
		DepthWidth: width(f.Depth.Size), ValueWidth: width(f.Values.Size), Deep: f.Depth.Size > widest,
	}
	if c.MatrixCores {
		c.Threads = 4 * t.WarpSize
	}
	for i := f.FirstInput; i < len(f.Operands); i++ {
		if f.Operands[i].Source == problem.Memory && f.Queries.Strides[i] == 0 {
			c.SameForQueries |= 1 << i
		}
	}
	return c
}

// attentionBlocks counts the blocks, if each computes so many of a query's values.
func attentionBlocks(f *nest.Attention, s solution.Params, values int) int {
	return nest.Count(f.Batch) * ceilDiv(f.Queries.Size, s.M) * ceilDiv(f.Values.Size, values)
}

// elementBytes is the size of an element in shared memory.
func (c attentionConstants) elementBytes(f *nest.Attention) int {
	if c.MatrixCores {
		return f.Operands[nest.AttentionQ].DType.Size()
	}
	return f.Compute().Size()
}

// sharedBytes bounds how much of attention_tiles.hip's Shared is used.
func (c attentionConstants) sharedBytes(t hipgo.Target, f *nest.Attention) int {
	tile := func(lines, width int) int { return lines * (width*c.elementBytes(f) + chunkBytes) }
	bytes := tile(c.TileM+c.TileN, c.DepthWidth) + tile(c.TileN, c.ValueWidth)
	if !c.MatrixCores || matrixInstruction(t) == "wmma" {
		bytes += tile(c.TileM, c.TileN)
	}
	return bytes
}

func planAttention(t hipgo.Target, f *nest.Attention, s solution.Params) plan {
	if s.Split > 1 {
		return planSplitAttention(t, f, s)
	}
	return launchAttention(t, f, s, 0)
}

// launchAttention plans the kernel. Each part of the keys writes partStride elements further into O.
func launchAttention(t hipgo.Target, f *nest.Attention, s solution.Params, partStride int) *launch {
	if s.Kernel == rowAttention {
		return launchRowAttention(f, s, partStride)
	}
	c := attentionShape(t, f, s)
	l := newAttentionLaunch("attention", f, 1, chunkBytes/c.elementBytes(f))
	if l.spec.constants = c; c.MatrixCores {
		l.spec.helpers += " attention_tiles " + matrixInstruction(t) + " attention_matrix"
	} else {
		l.spec.helpers += " attention_tiles attention_plain"
	}
	l.overAttention(f, s, c.ValueWidth, c.Threads, partStride)
	l.shape.SharedMemory = c.sharedBytes(t, f)
	return l
}

// newAttentionLaunch says how the operands are walked, if Q, K and V are read in such chunks.
func newAttentionLaunch(name string, f *nest.Attention, vector, chunk int) *launch {
	l := newLaunch(name, &f.Signature, vector)
	l.spec.helpers, l.spec.passes[0] = "attention_places", nest.Fold(problem.Max, f.Score)
	walk := func(operand, chunk int, lines, along nest.Axis) {
		l.walk(operand, chunk, accessOf(operand, chunk, &along, f.Batch, []nest.Axis{lines}))
		if op := &l.spec.operands[operand]; op.access == same {
			op.access = strided
		}
	}
	const longestRun = 4
	walk(nest.AttentionO, longestRun, f.Queries, f.Values)
	walk(nest.AttentionQ, chunk, f.Queries, f.Depth)
	walk(nest.AttentionK, chunk, f.Keys, f.Depth)
	walk(nest.AttentionV, chunk, f.Keys, f.Values)
	return l
}

// overAttention completes l with the Geometry of attention_places.hip.
func (l *launch) overAttention(f *nest.Attention, s solution.Params, values, threads, partStride int) {
	g, blocks := newGeometry(&f.Signature), attentionBlocks(f, s, values)
	g.loops(f.Batch, 1)
	g.needs(blocks)
	g.needs(f.Queries.Size + f.Keys.Size)
	for _, axis := range []nest.Axis{f.Queries, f.Keys, f.Depth, f.Values} {
		g.axis(axis)
	}
	g.divisor(ceilDiv(f.Values.Size, values))
	g.divisor(ceilDiv(f.Queries.Size, s.M))
	g.add(f.Offset, partKeys(f, s.N, s.Split), partStride)
	l.over(g, blocks, threads)
	l.shape.Grid[1] = s.Split
}
