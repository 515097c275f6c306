package gpu

import (
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
)

// tileConstants are those of both kernels for a Contraction.
type tileConstants struct {
	Threads     int `hip:"THREADS"`
	Copiers     int `hip:"COPIERS"`
	Resident    int `hip:"RESIDENT"`
	TileM       int `hip:"TILE_M"`
	TileN       int `hip:"TILE_N"`
	TileK       int `hip:"TILE_K"`
	PartM       int `hip:"PART_M"`
	Stages      int `hip:"STAGES"`
	SharedBytes int `hip:"SHARED_BYTES"`

	MatrixCores bool `hip:"MATRIX_CORES"`
	BatchRank   int  `hip:"BATCH_RANK"`
	Slides      int  `hip:"SLIDES"`
	ConjugateA  bool `hip:"CONJUGATE_A"`
	ConjugateB  bool `hip:"CONJUGATE_B"`
	// Which way each operand is read from memory, and which way it lies in its tile.
	AlongKA     bool `hip:"ALONG_K_A"`
	AlongKB     bool `hip:"ALONG_K_B"`
	KMajorA     bool `hip:"K_MAJOR_A"`
	KMajorB     bool `hip:"K_MAJOR_B"`
	StoreAlongM bool `hip:"STORE_ALONG_M"`
	// Repeated has a bit for each input of the epilogue that is the same in every line of C.
	Repeated int `hip:"REPEATED"`
}

type contractionConstants struct {
	tileConstants
	PartN       int `hip:"PART_N"`
	Slices      int `hip:"SLICES"`
	Bands       int `hip:"BANDS"`
	TilePadding int `hip:"TILE_PADDING"`
	SumsPadding int `hip:"SUMS_PADDING"`
}

// oriented returns f, or its transpose if that suits the kernels better. Their thin
// tiles are thin in M, and they store best along N.
func oriented(f *nest.Contraction) *nest.Contraction {
	const thin = 16
	if f.Panel == 1 { // which is an ordinary matrix
		plain := *f
		plain.Panel, plain.N.Strides[nest.B], plain.K.Strides[nest.B] = 0, ceilDiv(f.K.Size, f.Depth)*f.Depth, 1
		f = &plain
	}
	better := storesAlongM(f)
	if (f.M.Size <= thin) != (f.N.Size <= thin) {
		better = f.N.Size <= thin
	}
	if better && f.Panel == 0 && f.Patches == nil {
		return f.Transposed()
	}
	return f
}

// exchanged is the plan of a transposed product.
type exchanged struct{ plan }

func (exchanged) exchange(args []kernel.Arg) { args[nest.A], args[nest.B] = args[nest.B], args[nest.A] }

// Run implements kernel.Runner.
func (e exchanged) Run(c *kernel.Context, args []kernel.Arg) error {
	e.exchange(args)
	return e.plan.Run(c, args)
}

// planContraction plans a product that is oriented.
func planContraction(t hipgo.Target, f *nest.Contraction, tiles tiling, split int) (p plan) {
	if split > 1 {
		p = planSplit(t, f, tiles, split)
	} else {
		p = planTiles(t, f, tiles, 1, 0)
	}
	if f.Exchanged {
		return exchanged{p}
	}
	return p
}

// planTiles plans the launch that writes each of parts sums to its own C, partStride apart.
func planTiles(t hipgo.Target, f *nest.Contraction, tiles tiling, parts, partStride int) plan {
	if tiles.core == hopperCore {
		return planHopper(t, f, tiles, parts, partStride)
	}
	a := f.Operands[nest.A].DType
	l, common := newTiledLaunch("contraction", chunkBytes/a.Compute().Size(), storesAlongM(f), t, f, tiles)
	l.spec.helpers = "places tiles loader plain epilogue"
	if tiles.core == matrixCore {
		l.spec.helpers = "places tiles loader " + instructionFor(t, f) + " matrix epilogue"
	}
	c := contractionConstants{tileConstants: common, PartN: tiles.partN, Slices: tiles.slices, TilePadding: tiles.padding(f)}
	c.layOutShared(tiles.stages*tiles.stageBytes(f), a.Compute().Size())
	l.spec.constants = c
	l.over(tiledGeometry(f, tiles, parts, partStride), tiles.count(f), c.Threads)
	l.shape.Grid[1], l.shape.SharedMemory = parts, c.SharedBytes
	return l
}

// newTiledLaunch decides how each operand is walked. The epilogue takes vector elements at a time, along M or N.
func newTiledLaunch(name string, vector int, alongM bool, t hipgo.Target, f *nest.Contraction, tiles tiling) (*launch, tileConstants) {
	c := tileConstants{
		Threads: tiles.threads(t), Copiers: tiles.threads(t), Resident: tiles.resident,
		TileM: tiles.m, TileN: tiles.n, TileK: tiles.k, PartM: tiles.partM, Stages: tiles.stages, MatrixCores: tiles.core != plainCore,
		BatchRank: len(f.Batch), ConjugateA: f.ConjA, ConjugateB: f.ConjB, StoreAlongM: alongM,
	}
	l := newLaunch(name, &f.Signature, vector)
	l.spec.outputs[0], l.spec.passes[0] = f.Value, resultOf(problem.Sum, f.Operands[nest.A])
	down, along := f.M, f.N
	if c.StoreAlongM {
		down, along = along, down
	}
	l.walkAll(&along, f.Batch, []nest.Axis{down})
	for i := f.FirstInput; i < len(f.Operands); i++ {
		if down.Size == 1 || down.Strides[i] == 0 {
			c.Repeated |= 1 << i
		}
	}

	chunk := chunkBytes / tiles.elementBytes(f)
	var accessA, accessB access
	c.AlongKA, accessA = readA(f, chunk)
	c.AlongKB, accessB = readB(f, chunk)
	l.walk(nest.A, chunk, accessA)
	l.walk(nest.B, chunk, accessB)
	c.KMajorA, c.KMajorB = c.AlongKA && !tiles.turned, c.AlongKB && !tiles.turned
	if f.Patches != nil {
		c.Slides = len(f.Patches.Slides)
	}
	return l, c
}

// layOutShared sizes the union Shared of contraction.hip. The sums go through
// in as many bands as it takes to need little more room than the tiles.
func (c *contractionConstants) layOutShared(tileBytes, sumBytes int) {
	const alwaysAffordable = 48 << 10
	lines, line := c.TileM, c.TileN
	if c.StoreAlongM {
		lines, line = line, lines
	}
	// The padding keeps the lines that a warp writes together on different banks.
	switch c.SumsPadding = chunkBytes / sumBytes; {
	case c.MatrixCores:
		c.SumsPadding *= 2
	case c.KMajorA && !c.StoreAlongM:
		c.SumsPadding *= 4
	}
	sums := c.Slices * lines * (line + c.SumsPadding) * sumBytes
	for c.Bands = 1; sums > max(tileBytes, alwaysAffordable); c.Bands *= 2 {
		sums /= 2
	}
	c.SharedBytes = max(tileBytes, sums)
}
