package cpu

import (
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/internal/nest"
)

// A longStencil has many taps and short lines, as the gradient of a depthwise filter
// does. It cuts up the taps instead of the pixels, so that X and the weights are
// read once and in order. A plane of sums waits in scratch space.
type longStencil struct {
	stencilPlan
	height         int
	channels, runs int // in one piece, and such runs
	tasks          int

	finish  *block
	sums    int // in scratch space
	scratch region
}

// The code adds to the sums by reading them as its epilogue's input.
const earlierSums = nest.WindowWeights + 1

func newLongStencil(m machine, p stencilPlan) step {
	const rowsPerCall = 4 // more would be too many streams to prefetch
	s := &longStencil{stencilPlan: p}
	f, down, along := s.form, &s.slides[byRow], &s.slides[byPixel]
	t, ports := f.Operands[nest.WindowX].DType.Compute(), portsOf(f.Operands, &s.positions[byPixel], &f.Channels)
	sums := port{dtype: t, col: 1}
	s.key, _ = newPixelsKey(m, []port{sums, ports[nest.WindowX], ports[nest.WindowWeights], sums}, earlierSums, expr.Add(expr.Result(0, t), expr.Arg(0, t)))

	s.height = stencilHeight(m, along.Out, along.Out)
	s.step = evenStep(along.Taps, min(m.isa.Registers-s.height*along.Out-1, stencilWidth), 1)
	outputs := f.Batch.Size * s.slides[byPlane].Out
	threads := min(m.shares(float64(outputs*down.Out*along.Out)*float64(f.Channels.Size)*tapsInside(f)/float64(s.key.lanes())), m.threads)
	limit := min(m.l2/4/(down.Out*along.Out*t.Size()), longestRun, roundUp(ceilDiv(f.Channels.Size, ceilDiv(threads, outputs)), s.key.lanes()))
	s.channels = evenStep(f.Channels.Size, limit, s.key.lanes())
	s.runs = ceilDiv(f.Channels.Size, s.channels)
	s.tasks = min(threads, outputs*s.runs)

	s.segments = stretches(ceilDiv(along.Taps, s.step), s.tilesPerCall(s.channels, rowsPerCall), func(i int) stencilRow {
		return s.rowAt(interval{0, along.Out}, interval{i * s.step, along.Taps}.head(s.step))
	})
	s.rows = stretches(down.Taps, rowsPerCall, func(tap int) (reached interval) {
		reached.first, reached.end = inside(s.start(byRow, 0, tap), down.Stride, down.Out, 0, down.In)
		return reached
	})
	if !s.generate(func(r stretch[interval]) []int {
		return []int{min(r.common.len(), s.height), r.common.len() % s.height}
	}) {
		return nil
	}
	sums.row = s.channels
	value := resultsAsInputs(f.Value, len(ports)-f.FirstInput)
	s.finish = newBlock(m, slices.Concat(ports[:1], ports[f.FirstInput:], []port{sums}), formula{values: []expr.Expr{value}}, s.channels)
	s.scratch.take(s.finish.scratch.bytes)
	s.sums = s.scratch.take(down.Out * along.Out * s.channels * t.Size())
	return s
}

func (s *longStencil) size() (tasks, scratch int) { return s.tasks, s.scratch.bytes }

func (s *longStencil) do(c *call, task int, scratch unsafe.Pointer) {
	var storage [maxOperands]cursor
	f, sums := s.form, unsafe.Add(scratch, s.sums)
	for piece, end := share(f.Batch.Size*s.slides[byPlane].Out*s.runs, s.tasks, task); piece < end; piece++ {
		image, plane, channel := piece/s.runs/s.slides[byPlane].Out, piece/s.runs%s.slides[byPlane].Out, piece%s.runs*s.channels
		clear(bytesAt(sums, s.scratch.bytes-s.sums))
		for taps := s.tapsInside(byPlane, plane); taps.len() > 0 && !c.cancelled(); taps = taps.tail(1) {
			s.addPlane(c, image, channel, plane, taps.head(1), sums)
		}
		for row := range s.slides[byRow].Out {
			at := storage[:0]
			for i := range f.Operands {
				if i == nest.WindowY || i >= f.FirstInput {
					at = append(at, cursor{c.origins[i], s.offset(i, image, channel, &[3]int{plane, row})})
				}
			}
			at = append(at, cursor{sums, row * s.slides[byPixel].Out * s.channels})
			s.finish.run(at, s.slides[byPixel].Out, min(s.channels, f.Channels.Size-channel), scratch)
		}
	}
}

// addPlane adds one plane of taps to the sums.
func (s *longStencil) addPlane(c *call, image, channel, plane int, tap interval, sums unsafe.Pointer) {
	var args stencilArgs
	x, weights, along := &args.views[nest.WindowX], &args.views[nest.WindowWeights], &s.slides[byPixel]
	across := s.channels * s.key.operands[0].dtype.Size()
	for _, down := range s.rows {
		for index := range s.segments {
			segment := &s.segments[index]
			for reached := down.common; reached.len() > 0; reached = reached.tail(s.height) {
				s.aim(c, &args, image, channel, &[3]int{plane, reached.first}, &[3]interval{tap, down.interval, {first: segment.first * s.step}}, &segment.common)
				args.tiles, x.next, weights.next = segment.len(), s.step*along.Dilation*x.strides[1], s.step*weights.strides[1]
				args.views[nest.WindowY] = pixelsView{origin: sums, skip: reached.first * along.Out * across, strides: [2]int{along.Out * across, across}}
				args.views[earlierSums] = args.views[nest.WindowY]
				s.code[index][reached.head(s.height).len()].run(&s.key, &args.pixelsArgs, min(s.channels, s.form.Channels.Size-channel))
			}
		}
	}
}
