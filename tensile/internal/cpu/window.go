package cpu

import (
	"math"
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// The solutions of a Window: its vectors lie across channels, or along a line of pixels.
const (
	acrossChannels = "channels"
	alongPixels    = "pixels"
)

func windowSolutions(f *nest.Window) []solution.Params {
	solutions := []solution.Params{{Kernel: acrossChannels}, {Kernel: alongPixels}}
	pixels := f.Positions[len(f.Positions)-1].Size
	if (f.Channels.Strides[nest.WindowX] != 1 || f.Channels.Size < 4) && pixels >= min(f.Channels.Size, 4) {
		slices.Reverse(solutions)
	}
	return solutions
}

// A window takes a piece of a line of output pixels, for some channels. It adds
// one tap at a time to sums that stay in L1, and then applies the epilogue.
type window struct {
	tiling // of [batch, positions…, channels]
	form   *nest.Window
	homes  []home
	byLine bool // pixels are the blocks' columns, and channels their rows

	start, tap, finish *block
	sumStride          int // from one pixel to the next
	sums, counts       int // in scratch space
	scratch            region
	tasks              int
}

func newWindow(m machine, f *nest.Window, s solution.Params) step {
	w := &window{form: f, homes: argumentHomes(len(f.Operands)), byLine: s.Kernel == alongPixels}
	t, line := f.Operands[nest.WindowX].DType.Compute(), f.Slides[len(f.Slides)-1]
	axes := slices.Concat([]nest.Axis{f.Batch}, f.Positions, []nest.Axis{f.Channels})
	pixels, channels := axes[len(axes)-2], f.Channels

	limit := m.l1 / 4 / t.Size()
	channelStep := evenStep(channels.Size, limit/4, 16)
	pixelStep := evenStep(pixels.Size, limit/min(channelStep, channels.Size), 1)
	sums := port{dtype: t, row: channelStep, col: 1}
	if w.byLine {
		pixelStep = evenStep(pixels.Size, limit/4, 16)
		channelStep = evenStep(channels.Size, limit/pixelStep, 1)
		sums.row, sums.col = 1, pixelStep
	}
	w.tiling, w.sumStride = newTiling(axes, len(axes)-2, pixelStep, len(axes)-1, channelStep), sums.row

	ports := portsOf(f.Operands, &pixels, &channels)
	ports[nest.WindowX].row = line.Stride * line.InStride
	scratch := 0
	newOriented := func(value scalar.Expr, ports ...port) *block {
		width := channelStep
		if w.byLine {
			width = pixelStep
			for i, p := range ports {
				ports[i].row, ports[i].col = p.col, p.row
			}
		}
		if ports[0].col == 0 { // an output of one column
			ports[0].col = 1
		}
		b := newBlock(m, ports, formula{values: []scalar.Expr{value}}, width)
		scratch = max(scratch, b.scratch.bytes)
		return b
	}
	fold, result := windowFold(f, t)
	w.start = newOriented(fold.Identity, sums)
	w.tap = newOriented(scalar.Apply(fold.Op, scalar.Leaf(scalar.OpArg, 0, t), fold.Value),
		slices.Concat([]port{sums, sums}, ports[nest.WindowX:f.FirstInput])...)
	value := scalar.Rewrite(f.Value, func(x scalar.Expr) scalar.Expr {
		if scalar.Root(x).Op == scalar.OpResult {
			return result
		}
		return scalar.Expr{}
	})
	w.finish = newOriented(value, slices.Concat(ports[:1], ports[f.FirstInput:], []port{sums, {dtype: tensor.Int32, row: 1}})...)

	w.scratch.take(scratch)
	w.sums, w.counts = w.scratch.take(pixelStep*channelStep*t.Size()), w.scratch.take(4*pixelStep)
	taps := 1.0
	for _, s := range f.Slides {
		taps *= float64(min(s.Taps, s.In))
	}
	w.tasks = m.tasksFor(float64(nest.Count(axes))*(taps*w.tap.cycles/2+w.finish.cycles), blocks(w.loops))
	return w
}

// windowFold returns how a tap joins the sums, over the inputs (sums, X,
// weights), and the window's result, over (the epilogue's inputs…, sums, counts).
func windowFold(f *nest.Window, t tensor.DType) (fold nest.Pass, result scalar.Expr) {
	x, inputs := scalar.Leaf(scalar.OpArg, 1, t), len(f.Operands)-f.FirstInput
	fold, result = nest.Fold(problem.Sum, x), scalar.Leaf(scalar.OpArg, inputs, t)
	switch f.Op {
	case problem.WeightedSum:
		fold.Value = scalar.Apply(scalar.OpMul, x, scalar.Leaf(scalar.OpArg, 2, t))
	case problem.Largest:
		fold = nest.Fold(problem.Max, x)
	case problem.Mean, problem.MeanWithPadding:
		result = scalar.Apply(scalar.OpDiv, result, scalar.Cast(scalar.Leaf(scalar.OpArg, inputs+1, tensor.Int32), t))
	}
	return fold, result
}

func (w *window) size() (tasks, scratch int) { return w.tasks, w.scratch.bytes }

// A piece is the block that a window is working on.
type piece struct {
	position         [problem.MaxSpatial]int // of its first pixel
	pixels, channels int
	sums             cursor
	scratch          unsafe.Pointer
}

func (w *window) run(b *block, p *piece, pixels int, at ...cursor) {
	if w.byLine {
		b.run(at, p.channels, pixels, p.scratch)
	} else {
		b.run(at, pixels, p.channels, p.scratch)
	}
}

func (w *window) do(c *call, task int, scratch unsafe.Pointer) {
	var storage, finishing [maxOperands]cursor
	f, at := w.form, c.cursors(w.homes, &storage)
	p := piece{sums: cursor{origin: unsafe.Add(scratch, w.sums)}, scratch: scratch}
	for block, end := share(blocks(w.loops), w.tasks, task); block < end; block++ {
		p.pixels, p.channels = w.locate(block, at)
		rest := block / w.loops[len(w.loops)-1].Size
		for i := len(f.Slides) - 1; i >= 0; i-- {
			rest, p.position[i] = rest/w.loops[1+i].Size, rest%w.loops[1+i].Size
		}
		p.position[len(f.Slides)-1] *= w.rows.step

		w.run(w.start, &p, p.pixels, p.sums)
		w.addTaps(&p, 0, at[nest.WindowX], at[min(nest.WindowWeights, len(at)-1)])
		counts := unsafe.Add(scratch, w.counts)
		if f.Op == problem.Mean || f.Op == problem.MeanWithPadding {
			w.count(&p, unsafe.Slice((*int32)(counts), p.pixels))
		}
		operands := append(append(finishing[:0], at[nest.WindowY]), at[f.FirstInput:]...)
		w.run(w.finish, &p, p.pixels, append(operands, p.sums, cursor{origin: counts})...)
	}
}

// addTaps adds the taps of the given slide, and of those after it, that lie inside the image.
func (w *window) addTaps(p *piece, slide int, x, weights cursor) {
	s := &w.form.Slides[slide]
	isLine := slide == len(w.form.Slides)-1
	start := p.position[slide]*s.Stride - s.Pad
	tap, end := inside(start, s.Dilation, s.Taps, 0, s.In)
	if isLine {
		tap, _ = inside(start+(p.pixels-1)*s.Stride, s.Dilation, s.Taps, 0, s.In)
	}
	for ; tap < end; tap++ {
		x, weights, position := x, weights, start+tap*s.Dilation
		x.offset += position * s.InStride
		if w.form.Op == problem.WeightedSum {
			weights.offset += tap * w.form.TapStrides[slide]
		}
		if !isLine {
			w.addTaps(p, slide+1, x, weights)
		} else if first, last := inside(position, s.Stride, p.pixels, 0, s.In); first < last {
			sums := cursor{p.sums.origin, first * w.sumStride}
			x.offset += first * s.Stride * s.InStride
			w.run(w.tap, p, last-first, sums, sums, x, weights)
		}
	}
}

// count writes each pixel's divisor.
func (w *window) count(p *piece, counts []int32) {
	position := p.position
	for pixel := range counts {
		n := 1
		for i := range w.form.Slides {
			s := &w.form.Slides[i]
			low, high := 0, s.In
			if w.form.Op == problem.MeanWithPadding {
				low, high = -s.Pad, s.In+s.PadAfter
			}
			first, end := inside(position[i]*s.Stride-s.Pad, s.Dilation, s.Taps, low, high)
			n = min(n*max(end-first, 0), math.MaxInt32)
		}
		counts[pixel] = int32(n)
		position[len(w.form.Slides)-1]++
	}
}

// inside returns the range of i in [0, n) for which start + i·step lies in [low, high).
func inside(start, step, n, low, high int) (first, end int) {
	return min(ceilDiv(max(low-start, 0), step), n), min(ceilDiv(max(high-start, 0), step), n)
}
