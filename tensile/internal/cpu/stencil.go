package cpu

import (
	"slices"
	"sort"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
)

// A stencil is a weighted sum whose tiles are rectangles of pixels, in registers.
// Neighbouring pixels share what they load, and the edges of the image have code of
// their own. Every operand must be dense along the channels, or the same for them all.
type stencil struct {
	stencilPlan
	channels, runs int // in one call, and such runs
	tasks          int
}

// A stencilPlan is a Window with exactly three slides, cut up for a stencil's code.
type stencilPlan struct {
	form      *nest.Window
	slides    [problem.MaxSpatial]nest.Slide
	positions [problem.MaxSpatial]nest.Axis
	taps      [problem.MaxSpatial]int // the weights' strides

	key      pixelsKey
	rows     []stretch[interval]
	segments []stretch[stencilRow]
	step     int            // pixels or taps from one tile of a segment to the next
	code     [][]pixelsCode // for each segment and each height
}

// The slides of a stencil.
const byPlane, byRow, byPixel = 0, 1, 2

// A stencil's row of sums, and of weights, is at most this long.
const stencilWidth = 7

// A stretch is a run of numbers that have something in common.
type stretch[T comparable] struct {
	interval
	common T
}

// stretches cuts the numbers below n wherever of changes, and so that none is longer than limit.
func stretches[T comparable](n, limit int, of func(i int) T) (all []stretch[T]) {
	for i := range n {
		if last, common := len(all)-1, of(i); last >= 0 && all[last].common == common && all[last].len() < limit {
			all[last].end++
		} else {
			all = append(all, stretch[T]{interval{i, i + 1}, common})
		}
	}
	return all
}

// stretchAt returns which of all holds i.
func stretchAt[T comparable](all []stretch[T], i int) int {
	return sort.Search(len(all), func(s int) bool { return all[s].end > i })
}

// suitsStencil reports whether f has a stencil of either kind, as far as its shape can tell.
func suitsStencil(m machine, f *nest.Window) bool {
	const farthest = 4 // apart, for taps or pixels
	s := f.Slides[len(f.Slides)-1]
	_, dense := newPixelsKey(m, portsOf(f.Operands, &f.Batch, &f.Channels), f.FirstInput, f.Value)
	return dense && f.Op == problem.WeightedSum && min(s.Taps, s.Out) <= stencilWidth && max(s.Stride, s.Dilation) <= farthest
}

// newStencil returns nil if f has no vector form.
func newStencil(m machine, f *nest.Window) step {
	p := stencilPlan{form: f}
	missing := problem.MaxSpatial - len(f.Slides)
	for i := range missing {
		p.slides[i], p.positions[i] = nest.Slide{Slide: problem.Slide{Taps: 1, Stride: 1, Dilation: 1}, In: 1, Out: 1}, nest.Axis{Size: 1}
	}
	copy(p.slides[missing:], f.Slides)
	copy(p.positions[missing:], f.Positions)
	copy(p.taps[missing:], f.TapStrides)
	shared := f.Channels.Strides[nest.WindowX] == 0 // then a plane of taps is too little work for a call
	if s := &p.slides[byPixel]; s.Taps > stencilWidth || s.Taps > s.Out && !shared {
		return newLongStencil(m, p)
	}
	s := &stencil{stencilPlan: p}
	s.key, _ = newPixelsKey(m, portsOf(f.Operands, &f.Batch, &f.Channels), f.FirstInput, f.Value)
	along := &s.slides[byPixel]
	s.step = evenStep(along.Out, stencilWidth, 1)
	s.rows = stretches(s.slides[byRow].Out, stencilHeight(m, s.step, along.Taps), func(i int) interval { return s.tapsInside(byRow, i) })
	work := float64(f.Batch.Size*nest.Count(f.Positions)) * float64(f.Channels.Size) * (tapsInside(f) + 4) / float64(s.key.lanes())
	// For tasks to be even, each needs several pieces: cut a row's tiles, and then its channels.
	const piecesPerTask = 4
	tiles := ceilDiv(along.Out, s.step)
	cuts := ceilDiv(piecesPerTask*(m.shares(work)-1)+1, s.planes()*len(s.rows))
	s.channels = evenStep(f.Channels.Size, min(longestRun, roundUp(ceilDiv(f.Channels.Size, ceilDiv(cuts, tiles)), s.key.lanes())), s.key.lanes())
	s.runs = ceilDiv(f.Channels.Size, s.channels)
	s.segments = stretches(tiles, min(s.tilesPerCall(s.channels, s.tapRows()), ceilDiv(tiles, cuts)), func(i int) stencilRow {
		return s.rowAt(interval{i * s.step, along.Out}.head(s.step), interval{0, along.Taps})
	})
	if !s.generate(func(r stretch[interval]) []int { return []int{r.len()} }) {
		return nil
	}
	s.tasks = m.tasksFor(work, s.pieces())
	return s
}

// stencilHeight returns how many rows of sums leave registers for the weights and an element of X.
func stencilHeight(m machine, sums, taps int) int {
	const highest = 4 // each row has a pointer
	return min(max((m.isa.Registers-taps-1)/sums, 1), highest)
}

// tapRows returns the most rows of taps that can lie inside the image.
func (p *stencilPlan) tapRows() int {
	return min(p.slides[byPlane].Taps, p.slides[byPlane].In) * min(p.slides[byRow].Taps, p.slides[byRow].In)
}

// tilesPerCall keeps a call short.
func (p *stencilPlan) tilesPerCall(channels, tapRows int) int {
	const products = 1 << 21
	return max(products/(stencilWidth*stencilWidth*channels*max(tapRows, 1)), 1)
}

func (p *stencilPlan) tapsInside(slide, position int) (taps interval) {
	s := &p.slides[slide]
	taps.first, taps.end = inside(position*s.Stride-s.Pad, s.Dilation, s.Taps, 0, s.In)
	return taps
}

// start returns where, along a slide, a position's tap lies in the image.
func (p *stencilPlan) start(slide, position, tap int) int {
	s := &p.slides[slide]
	return position*s.Stride + tap*s.Dilation - s.Pad
}

// rowAt describes some taps of some pixels along the line.
func (p *stencilPlan) rowAt(pixels, taps interval) stencilRow {
	s := &p.slides[byPixel]
	r := stencilRow{sums: pixels.len(), taps: taps.len(), stride: s.Stride, dilation: s.Dilation}
	r.exists.first, r.exists.end = inside(p.start(byPixel, pixels.first, taps.first), 1, r.span(), 0, s.In)
	return r
}

// generate makes the code of each segment, at the heights that each stretch of rows needs.
func (p *stencilPlan) generate(heightsOf func(stretch[interval]) []int) bool {
	var heights []int
	for _, r := range p.rows {
		heights = append(heights, heightsOf(r)...)
	}
	slices.Sort(heights)
	heights = slices.DeleteFunc(slices.Compact(heights), func(h int) bool { return h == 0 })
	for i, segment := range p.segments {
		if i > 0 && segment.common == p.segments[i-1].common {
			p.code = append(p.code, p.code[i-1])
			continue
		}
		var ok bool
		codes := make([]pixelsCode, slices.Max(append(heights, 0))+1)
		for _, height := range heights {
			key := stencilKey{p.key, segment.common, height}
			if codes[height], ok = key.codeFor(p.form.Channels.Size, func() *jit.Code { return stencilCodes.get(&key, key.build) }); !ok {
				return false
			}
		}
		p.code = append(p.code, codes)
	}
	return true
}

// aim points args at X and the weights, for a tile whose first pixel and taps are given.
func (p *stencilPlan) aim(c *call, args *stencilArgs, image, channel int, pixel *[3]int, taps *[3]interval, row *stencilRow) {
	f := p.form
	x, weights := &args.views[nest.WindowX], &args.views[nest.WindowWeights]
	xSize, weightSize := f.Operands[nest.WindowX].DType.Size(), f.Operands[nest.WindowWeights].DType.Size()
	x.skip = p.offset(nest.WindowX, image, channel, pixel) + row.exists.first*p.slides[byPixel].InStride
	weights.skip = p.offset(nest.WindowWeights, image, channel, pixel)
	for i := range p.slides {
		x.skip += p.start(i, pixel[i], taps[i].first) * p.slides[i].InStride
		weights.skip += taps[i].first * p.taps[i]
	}
	x.origin, x.skip, weights.origin, weights.skip = c.origins[nest.WindowX], x.skip*xSize, c.origins[nest.WindowWeights], weights.skip*weightSize
	x.strides = [2]int{p.slides[byRow].Stride * p.slides[byRow].InStride * xSize, p.slides[byPixel].InStride * xSize}
	weights.strides[1] = p.taps[byPixel] * weightSize
	var within tapLoop
	for i := byRow; i >= byPlane; i-- {
		args.loops[i], within = tapLoop{taps[i].len(), p.slides[i].Dilation * p.slides[i].InStride * xSize, p.taps[i] * weightSize}.around(within)
	}
}

// offset returns where a pixel lies in an operand. X and the weights take only the image and the channel.
func (p *stencilPlan) offset(operand, image, channel int, pixel *[3]int) int {
	offset := image*p.form.Batch.Strides[operand] + channel*p.form.Channels.Strides[operand]
	for i, position := range pixel {
		offset += position * p.positions[i].Strides[operand]
	}
	return offset
}

func (s *stencil) planes() int { return s.form.Batch.Size * s.slides[byPlane].Out }
func (s *stencil) pieces() int { return s.planes() * len(s.rows) * len(s.segments) * s.runs }

// firstPiece returns where a task starts. Pieces at the edges are small, so tasks share the area.
func (s *stencil) firstPiece(task int) int {
	perRow := s.segments[len(s.segments)-1].end * s.runs
	perPlane := s.slides[byRow].Out * perRow
	area, _ := share(s.planes()*perPlane, s.tasks, task)
	plane, area := area/perPlane, area%perPlane
	row := stretchAt(s.rows, area/perRow)
	area = (area - s.rows[row].first*perRow) / s.rows[row].len()
	segment := stretchAt(s.segments, area/s.runs)
	run := (area - s.segments[segment].first*s.runs) / s.segments[segment].len()
	return ((plane*len(s.rows)+row)*len(s.segments)+segment)*s.runs + run
}

func (s *stencil) size() (tasks, scratch int) { return s.tasks, 0 }

func (s *stencil) do(c *call, task int, _ unsafe.Pointer) {
	var args stencilArgs
	f := s.form
	for piece, end := s.firstPiece(task), s.firstPiece(task+1); piece < end; piece++ {
		rest, channel := piece/s.runs, piece%s.runs*s.channels
		rest, index := rest/len(s.segments), rest%len(s.segments)
		rest, down, segment := rest/len(s.rows), &s.rows[rest%len(s.rows)], &s.segments[index]
		image, pixel := rest/s.slides[byPlane].Out, [3]int{rest % s.slides[byPlane].Out, down.first, segment.first * s.step}
		taps := [3]interval{s.tapsInside(byPlane, pixel[byPlane]), down.common}
		for i := range f.Operands {
			v, size, across := &args.views[i], f.Operands[i].DType.Size(), s.positions[byPixel].Strides[i]
			v.origin, v.skip, v.next = c.origins[i], s.offset(i, image, channel, &pixel)*size, s.step*across*size
			v.strides = [2]int{s.positions[byRow].Strides[i] * size, across * size}
		}
		s.aim(c, &args, image, channel, &pixel, &taps, &segment.common)
		args.tiles, args.views[nest.WindowX].next = segment.len(), s.step*s.slides[byPixel].Stride*args.views[nest.WindowX].strides[1]
		s.code[index][down.len()].run(&s.key, &args.pixelsArgs, min(s.channels, f.Channels.Size-channel))
	}
}
