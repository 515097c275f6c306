package cpu

import (
	"math"
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A windowTiling cuts a Window's output into pieces of a line of pixels, for some channels.
type windowTiling struct {
	tiling // of [batch, positions…, channels]
	form   *nest.Window
	homes  []home
	tasks  int
}

// A piece is one block of a windowTiling.
type piece struct {
	position         [problem.MaxSpatial]int // of its first pixel
	pixels, channels int
}

func newWindowTiling(m machine, f *nest.Window, pixelStep, channelStep int, cyclesPerElement float64) windowTiling {
	axes := slices.Concat([]nest.Axis{f.Batch}, f.Positions, []nest.Axis{f.Channels})
	t := newTiling(axes, len(axes)-2, pixelStep, len(axes)-1, channelStep)
	return windowTiling{t, f, argumentHomes(len(f.Operands)), m.tasksFor(float64(nest.Count(axes))*cyclesPerElement, blocks(t.loops))}
}

// tapsInside returns the most taps of one window that can lie inside the image.
func tapsInside(f *nest.Window) float64 {
	taps := 1.0
	for _, s := range f.Slides {
		taps *= float64(min(s.Taps, s.In))
	}
	return taps
}

// piece points at at a block, but for X's position in the image, and returns where the block is.
func (w *windowTiling) piece(block int, at []cursor) (p piece) {
	p.pixels, p.channels = w.locate(block, at)
	rest, line := block/w.loops[len(w.loops)-1].Size, len(w.form.Slides)-1
	for i := line; i >= 0; i-- {
		rest, p.position[i] = rest/w.loops[1+i].Size, rest%w.loops[1+i].Size
	}
	p.position[line] *= w.rows.step
	return p
}

func isMean(f *nest.Window) bool { return f.Op == problem.Mean || f.Op == problem.MeanWithPadding }

// windowResult returns a window's result, given its sum and the input that holds what count wrote.
func windowResult(f *nest.Window, sum expr.Expr, counts int) expr.Expr {
	if isMean(f) {
		return expr.Div(sum, expr.Cast(expr.Arg(counts, tensor.Int32), sum.Type()))
	}
	return sum
}

// count writes each pixel's divisor, as an int32, if the window is a mean.
func (w *windowTiling) count(p *piece, counts unsafe.Pointer) {
	position := p.position
	for pixel := 0; pixel < p.pixels && isMean(w.form); pixel++ {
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
		*(*int32)(unsafe.Add(counts, 4*pixel)) = int32(n)
		position[len(w.form.Slides)-1]++
	}
}

// inside returns the range of i in [0, n) for which start + i·step lies in [low, high).
func inside(start, step, n, low, high int) (first, end int) {
	if step == 1 {
		return min(max(low-start, 0), n), min(max(high-start, 0), n)
	}
	return min(ceilDiv(max(low-start, 0), step), n), min(ceilDiv(max(high-start, 0), step), n)
}
