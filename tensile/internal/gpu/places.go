package gpu

import (
	"slices"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
)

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
	last := p.Slides[len(p.Slides)-1]
	switch {
	case isRun(last) && (p.Channels == 1 || abs(p.ChannelStride) > 1): // as in a gradient of weights
		others[len(others)-1] = channels
		run := stepping(last.Out, last.InStride)
		return false, wideOrUnit(accessOf(nest.A, chunk, &run, f.Batch, others))
	case p.Channels > 1 && abs(p.ChannelStride) > abs(last.InStride):
		return false, unit // channels first: neighbouring positions are closest
	}
	return true, wideOrUnit(accessOf(nest.A, chunk, &channels, f.Batch, others))
}

// isRun reports whether a slide only walks along memory, inside the image.
func isRun(s nest.Slide) bool {
	return s.Taps == 1 && s.Stride == 1 && s.Pad == 0 && s.Out <= s.In && s.InStride == 1
}

func readB(f *nest.Contraction, chunk int) (alongK bool, how access) {
	if f.Panel != 0 {
		return false, wide // its padding completes the last chunk
	}
	return readMatrix(f, nest.B, f.N, chunk)
}

// tiledGeometry returns the Geometry of places.hip.
func tiledGeometry(f *nest.Contraction, tiles tiling, parts, partStride int) *geometry {
	g := newGeometry(&f.Signature)
	addTiles(g, f, tiles)
	g.add(tiles.partDepth(f, parts), partStride)
	addPanels(g, f)
	addPatches(g, f.Patches)
	return g
}

// addTiles adds the axes and the order of the tiles.
func addTiles(g *geometry, f *nest.Contraction, tiles tiling) {
	const stripeHeight = 8
	down, across := ceilDiv(f.M.Size, tiles.m), ceilDiv(f.N.Size, tiles.n)
	g.needs(g.loops(f.Batch, 1) * down * across)
	for _, axis := range []nest.Axis{f.M, f.N, f.K} {
		g.axis(axis)
	}
	for _, size := range []int{down * across, stripeHeight * across, stripeHeight, (down-1)%stripeHeight + 1} {
		g.divisor(size)
	}
	g.add((down - 1) / stripeHeight)
}

func addPanels(g *geometry, f *nest.Contraction) {
	if f.Panel == 0 {
		g.divisor(f.N.Size)
	} else {
		g.divisor(f.Panel)
	}
	const mostBytes = 16 << 20 // more might push out of the cache what is about to be read
	b, weights := f.Operands[nest.B], 0
	if b.Packed != nil {
		weights = min(b.Extent, mostBytes) / b.DType.Size()
	}
	g.add(f.K.Size*f.Panel, weights)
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
