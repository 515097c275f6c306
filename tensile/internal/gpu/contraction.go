package gpu

import (
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
)

type contractionConstants struct {
	Threads     int  `hip:"THREADS"`
	TileM       int  `hip:"TILE_M"`
	TileN       int  `hip:"TILE_N"`
	TileK       int  `hip:"TILE_K"`
	PartM       int  `hip:"PART_M"`
	PartN       int  `hip:"PART_N"`
	Slices      int  `hip:"SLICES"`
	Stages      int  `hip:"STAGES"`
	Loop        int  `hip:"LOOP"`
	MatrixCores bool `hip:"MATRIX_CORES"`

	BatchRank  int  `hip:"BATCH_RANK"`
	Slides     int  `hip:"SLIDES"`
	ConjugateA bool `hip:"CONJUGATE_A"`
	ConjugateB bool `hip:"CONJUGATE_B"`
	// Which way each operand is read from memory, and which way it lies in its tile.
	AlongKA bool `hip:"ALONG_K_A"`
	AlongKB bool `hip:"ALONG_K_B"`
	KMajorA bool `hip:"K_MAJOR_A"`
	KMajorB bool `hip:"K_MAJOR_B"`

	StoreAlongM bool `hip:"STORE_ALONG_M"`
	Bands       int  `hip:"BANDS"`
	SumsPadding int  `hip:"SUMS_PADDING"`
	SharedBytes int  `hip:"SHARED_BYTES"`
}

func planContraction(t hipgo.Target, f *nest.Contraction, tiles tiling, split int) plan {
	if split > 1 {
		return planSplit(t, f, tiles, split)
	}
	return planTiles(t, f, tiles, 1, 0)
}

// planTiles plans the launch that writes each of parts sums to its own C, partStride apart.
func planTiles(t hipgo.Target, f *nest.Contraction, tiles tiling, parts, partStride int) *launch {
	sumBytes := f.Operands[nest.A].DType.Compute().Size()
	c := contractionConstants{
		Threads: tiles.threads(t), TileM: tiles.m, TileN: tiles.n, TileK: tiles.k, PartM: tiles.partM, PartN: tiles.partN,
		Loop: tiles.loop, Slices: tiles.slices, Stages: tiles.stages, MatrixCores: tiles.matrixCores,
		BatchRank: len(f.Batch), ConjugateA: f.ConjA, ConjugateB: f.ConjB, StoreAlongM: storesAlongM(f),
	}
	l := newLaunch("contraction", &f.Signature, chunkBytes/sumBytes)
	l.spec.helpers = "tiles plain"
	if tiles.matrixCores {
		l.spec.helpers = "tiles " + matrixInstruction(t) + " matrix"
	}
	l.spec.outputs[0], l.spec.passes[0] = f.Value, resultOf(problem.Sum, f.Operands[nest.A])
	if c.StoreAlongM {
		l.walkAll(&f.M, f.Batch, []nest.Axis{f.N})
	} else {
		l.walkAll(&f.N, f.Batch, []nest.Axis{f.M})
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
	c.layOutShared(tiles.elementBytes(f), sumBytes)
	l.spec.constants = c

	g := newGeometry(&f.Signature)
	blocks := addTiles(g, f, tiles)
	g.add(tiles.partDepth(f, parts), partStride)
	addPanels(g, f)
	addPatches(g, f.Patches)
	l.over(g, blocks, c.Threads)
	l.shape.Grid[1], l.shape.SharedMemory = parts, c.SharedBytes
	return l
}

func storesAlongM(f *nest.Contraction) bool {
	return f.M.Size > 1 && f.N.Size > 1 && abs(f.M.Strides[nest.C]) < abs(f.N.Strides[nest.C])
}

// readMatrix says whether an operand is best read along k or along its rows, and how.
func readMatrix(f *nest.Contraction, operand int, rows nest.Axis, chunk int) (alongK bool, how access) {
	along, other := f.K, rows
	alongK = rows.Size == 1 || f.K.Size > 1 && abs(f.K.Strides[operand]) <= abs(rows.Strides[operand])
	if !alongK {
		along, other = other, along
	}
	return alongK, wideOrUnit(accessOf(operand, chunk, &along, f.Batch, []nest.Axis{other}))
}

// wideOrUnit spares variants: a loader tells apart no other classes.
func wideOrUnit(how access) access {
	if how == wide {
		return wide
	}
	return unit
}

func readA(f *nest.Contraction, chunk int) (alongK bool, how access) {
	p := f.Patches
	if p == nil {
		return readMatrix(f, nest.A, f.M, chunk)
	}
	stepping := func(size, stride int) nest.Axis {
		axis := nest.Axis{Size: size}
		axis.Strides[nest.A] = stride
		return axis
	}
	channels, others := stepping(p.Channels, p.ChannelStride), []nest.Axis{stepping(p.Images, p.ImageStride)}
	for _, s := range p.Slides {
		others = append(others, stepping(s.In, s.InStride))
	}
	if p.Channels > 1 && abs(p.ChannelStride) > abs(p.Slides[len(p.Slides)-1].InStride) {
		return false, unit // channels first: neighbouring positions are closest
	}
	return true, wideOrUnit(accessOf(nest.A, chunk, &channels, f.Batch, others))
}

func readB(f *nest.Contraction, chunk int) (alongK bool, how access) {
	if f.Panel != 0 {
		return false, wide // its padding completes the last chunk
	}
	return readMatrix(f, nest.B, f.N, chunk)
}

// layOutShared sizes the union Shared of contraction.hip. The sums go through
// in as many bands as it takes to need little more room than the tiles.
func (c *contractionConstants) layOutShared(elementBytes, sumBytes int) {
	const alwaysAffordable = 48 << 10
	tile := func(rows int, kMajor bool) int {
		if kMajor {
			return rows * (c.TileK*elementBytes + chunkBytes)
		}
		return c.TileK * (rows*elementBytes + chunkBytes)
	}
	tiles := c.Stages * (tile(c.TileM, c.KMajorA) + tile(c.TileN, c.KMajorB))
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
	for c.Bands = 1; sums > max(tiles, alwaysAffordable); c.Bands *= 2 {
		sums /= 2
	}
	c.SharedBytes = max(tiles, sums)
}

// addTiles adds the axes and the order of the tiles, and returns how many there are.
func addTiles(g *geometry, f *nest.Contraction, tiles tiling) int {
	const stripeHeight = 8
	down, across := ceilDiv(f.M.Size, tiles.m), ceilDiv(f.N.Size, tiles.n)
	blocks := g.loops(f.Batch, 1) * down * across
	g.needs(blocks)
	for _, axis := range []nest.Axis{f.M, f.N, f.K} {
		g.axis(axis)
	}
	for _, size := range []int{down * across, stripeHeight * across, stripeHeight, (down-1)%stripeHeight + 1} {
		g.divisor(size)
	}
	g.add((down - 1) / stripeHeight)
	return blocks
}

func addPanels(g *geometry, f *nest.Contraction) {
	if f.Panel == 0 {
		g.divisor(f.N.Size)
	} else {
		g.divisor(f.Panel)
	}
	g.add(f.K.Size * f.Panel)
}

func addPatches(g *geometry, p *nest.Patches) {
	if p == nil {
		p = &nest.Patches{}
	}
	g.divisor(p.Channels)
	g.add(p.ChannelStride, p.ImageStride)
	reach := float64(p.Images) * float64(abs(p.ImageStride))
	for _, s := range slices.Concat(p.Slides, make([]nest.Slide, problem.MaxSpatial-len(p.Slides))) {
		g.divisor(s.Out)
		g.divisor(s.Taps)
		g.add(s.In, s.Stride, s.Dilation, s.Pad, s.InStride)
		// Offsets are computed for the padding too, though never followed.
		reach += float64(s.Out*s.Stride+s.Taps*s.Dilation+s.Pad) * float64(abs(s.InStride))
	}
	g.needs(int(min(reach, 2*narrowLimit-1)))
}
