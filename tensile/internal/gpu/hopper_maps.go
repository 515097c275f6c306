package gpu

import (
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
)

// An operandMap describes an operand to the copy engine. It is zero where the engine cannot serve.
type operandMap struct {
	hipgo.TensorMapDesc
	operand int
}

func (m *operandMap) exists() bool { return m.Rank != 0 }

// layerStride is in elements.
func (m *operandMap) layerStride() int { return max(m.Strides[2]/max(m.ElementSize, 1), 1) }

const mostMapped = 1<<31 - 1 // elements along a dimension, or between neighbours

// mapFactor maps A or B, whose boxes are lines of a tile.
func mapFactor(f *nest.Contraction, operand int, rows nest.Axis, tileRows int, alongK bool) operandMap {
	side := lineBytes / f.Operands[operand].DType.Size()
	inner, outer, lines, layers := rows, f.K, side, slices.Clone(f.Batch)
	if alongK {
		inner, outer, lines = f.K, rows, tileRows
	}
	if operand == nest.B && f.Panel != 0 {
		panels := nest.Axis{Size: ceilDiv(rows.Size, f.Panel)}
		panels.Strides[operand] = f.K.Size * f.Panel
		inner.Size, layers = f.Panel, append(layers, panels)
	}
	return mapMatrices(f, operand, inner, outer, layers, side, lines)
}

// mapMatrices describes an operand as layers of one matrix. They lie a common
// divisor of the given axes' strides apart, so any batch is one dimension.
func mapMatrices(f *nest.Contraction, operand int, inner, outer nest.Axis, layers []nest.Axis, boxWidth, boxLines int) operandMap {
	if outer.Size == 1 {
		outer.Strides[operand] = inner.Size
	}
	size, pitch, step, reach := f.Operands[operand].DType.Size(), outer.Strides[operand], 0, 0
	for _, axis := range layers {
		if stride := axis.Strides[operand]; axis.Size > 1 && stride < 0 {
			return operandMap{}
		} else if axis.Size > 1 {
			step, reach = nest.GCD(step, stride), reach+(axis.Size-1)*stride
		}
	}
	if step == 0 {
		step = pitch
	}
	if pitch <= 0 || max(inner.Size, outer.Size, reach/step+1, pitch, step) >= mostMapped {
		return operandMap{}
	}
	return operandMap{hipgo.TensorMapDesc{
		Rank: 3, ElementSize: size, Swizzle: boxWidth * size,
		Sizes:   [5]int{inner.Size, outer.Size, reach/step + 1},
		Strides: [5]int{0, pitch * size, step * size},
		Box:     [5]int{boxWidth, boxLines, 1},
	}, operand}
}

// An unfolding is patches whose channels are dense, with the innermost slide first.
type unfolding nest.Patches

// unfold returns f's patches as they are, if they are read along the depth. Otherwise the rows
// and the depth change parts: the last slide gives the channels, and positions become taps.
func unfold(f *nest.Contraction, alongK bool) unfolding {
	if f.Patches == nil {
		return unfolding{}
	}
	u := unfolding(*f.Patches)
	u.Slides = slices.Clone(u.Slides)
	slices.Reverse(u.Slides)
	if alongK {
		return u
	}
	if u.Images > 1 {
		return unfolding{}
	}
	for i := range u.Slides {
		s := &u.Slides[i]
		s.Out, s.Taps, s.Stride, s.Dilation = s.Taps, s.Out, s.Dilation, s.Stride
	}
	u.Channels, u.Slides[0] = u.Slides[0].Taps, nest.Slide{
		Slide: problem.Slide{Taps: 1, Stride: 1, Dilation: 1}, In: u.Channels, Out: u.Channels, InStride: u.ChannelStride,
	}
	return u
}

// unfoldsByEngine reports whether f's patches, if it has any, get a map.
func unfoldsByEngine(f *nest.Contraction) bool {
	if f.Patches == nil {
		return true
	}
	alongK, _ := readA(f, 1)
	return unfold(f, alongK).mapped(f, 1, alongK).Rank != 0
}

// mapped applies where a line of a tile holds one tap, and the windows stay near the image.
func (u unfolding) mapped(f *nest.Contraction, tileRows int, alongK bool) operandMap {
	const longestStep, farthestEnd, farthestTap = 8, 15, 31
	size := f.Operands[nest.A].DType.Size()
	side := lineBytes / size
	if len(u.Slides) == 0 || u.Channels%side != 0 || nest.Count(f.Batch) > 1 || max(f.M.Size, f.K.Size) >= narrowLimit {
		return operandMap{}
	}
	m := operandMap{hipgo.TensorMapDesc{Rank: 5, ElementSize: size, Swizzle: lineBytes, Im2col: true, Box: [5]int{side, side}}, nest.A}
	if m.Sizes[0] = u.Channels; alongK {
		m.Box[1] = tileRows
	}
	dimension := func(i, length, stride int) bool {
		if length == 1 {
			stride = u.Channels
		}
		m.Sizes[i], m.Strides[i] = length, stride*size
		return length > 0 && stride > 0 && stride < mostMapped
	}
	fits := dimension(4, u.Images, u.ImageStride)
	for i, s := range u.padded() {
		m.Walks[i] = hipgo.Im2colWalk{First: -s.Pad, Count: s.Out, Step: s.Stride}
		fits = dimension(i+1, s.In, s.InStride) && fits && s.Stride <= longestStep && (s.Taps-1)*s.Dilation <= farthestTap &&
			max(s.Pad, abs((s.Out-1)*s.Stride-s.Pad+1-s.In)) <= farthestEnd
	}
	if !fits {
		return operandMap{}
	}
	return m
}

// padded returns the slides, and then ones that do nothing.
func (u unfolding) padded() (slides [problem.MaxSpatial]nest.Slide) {
	for i := copy(slides[:], u.Slides); i < len(slides); i++ {
		slides[i] = nest.Slide{Slide: problem.Slide{Taps: 1, Stride: 1, Dilation: 1}, In: 1, Out: 1}
	}
	return slides
}

// addTo adds the Unfolding of hopper_places.hip.
func (u unfolding) addTo(g *geometry) {
	g.divisor(u.Channels)
	for _, s := range u.padded() {
		g.divisor(s.Out)
		g.divisor(s.Taps)
		g.add(-s.Pad, s.Stride, s.Dilation)
	}
}
