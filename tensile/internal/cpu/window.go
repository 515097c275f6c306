package cpu

import (
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/expr"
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
	asStencil      = "stencil" // across channels too
)

func windowSolutions(m machine, f *nest.Window) []solution.Params {
	solutions := []solution.Params{{Kernel: acrossChannels}, {Kernel: alongPixels}}
	line, x := f.Slides[len(f.Slides)-1], f.Channels.Strides[nest.WindowX]
	const few = 4
	if (x != 0 && x != 1 || f.Channels.Size < few && abs(line.InStride) < few) && line.Out >= min(f.Channels.Size, few) {
		slices.Reverse(solutions)
	} else if suitsStencil(m, f) {
		// If the channels share X, a tile of several vectors reuses it as well as a short stencil does.
		place := 0
		if x == 0 && min(line.Taps, line.Out) <= 3 && f.Channels.Size > m.tileShape(f.Operands[nest.WindowX].DType.Compute()).lanes {
			place = 1
		}
		return slices.Insert(solutions, place, solution.Params{Kernel: asStencil})
	}
	return solutions
}

// A window adds one tap at a time to a piece's sums, which stay in L1, and then
// applies the epilogue. It takes any strides and types.
type window struct {
	windowTiling
	byLine bool // pixels are the blocks' columns, and channels their rows

	start, tap, finish *block
	sumStride          int // from one pixel to the next
	sums, counts       int // in scratch space
	scratch            region
}

func newWindow(m machine, f *nest.Window, s solution.Params) step {
	w := &window{byLine: s.Kernel == alongPixels}
	if s.Kernel == asStencil {
		if stencil := newStencil(m, f); stencil != nil {
			return stencil
		}
	}
	if !w.byLine {
		if tiled := newTiledWindow(m, f); tiled != nil {
			return tiled
		}
	}
	if s := newWindowTaps(m, f); s != nil {
		return s
	}
	t, line := f.Operands[nest.WindowX].DType.Compute(), f.Slides[len(f.Slides)-1]
	pixels, channels := f.Positions[len(f.Positions)-1], f.Channels

	limit := m.l1 / 4 / t.Size()
	channelStep := evenStep(channels.Size, limit/4, 16)
	pixelStep := evenStep(pixels.Size, limit/min(channelStep, channels.Size), 1)
	sums, width := port{dtype: t, row: channelStep, col: 1}, channelStep
	if w.byLine {
		pixelStep = evenStep(pixels.Size, limit/4, 16)
		channelStep = evenStep(channels.Size, limit/pixelStep, 1)
		sums.row, sums.col, width = 1, pixelStep, pixelStep
	}
	w.sumStride = sums.row

	ports := portsOf(f.Operands, &pixels, &channels)
	ports[nest.WindowX].row = line.Stride * line.InStride
	fold := windowFold(f, t)
	inputs := len(ports) - f.FirstInput
	value := expr.Substitute(f.Value, nil, []expr.Expr{windowResult(f, expr.Arg(inputs, t), inputs+1)})
	w.start = w.newBlock(m, fold.Identity, width, []port{sums})
	w.tap = w.newBlock(m, scalar.Apply(fold.Op, expr.Arg(0, t), fold.Value), width, slices.Concat([]port{sums, sums}, ports[nest.WindowX:f.FirstInput]))
	w.finish = w.newBlock(m, value, width, slices.Concat(ports[:1], ports[f.FirstInput:], []port{sums, {dtype: tensor.Int32, row: 1}}))

	w.scratch.take(max(w.start.scratch.bytes, w.tap.scratch.bytes, w.finish.scratch.bytes))
	w.sums, w.counts = w.scratch.take(pixelStep*channelStep*t.Size()), w.scratch.take(4*pixelStep)
	w.windowTiling = newWindowTiling(m, f, pixelStep, channelStep, tapsInside(f)*w.tap.cycles/2+w.finish.cycles)
	return w
}

// newBlock takes ports whose rows are pixels, and turns them the window's way.
func (w *window) newBlock(m machine, value expr.Expr, width int, ports []port) *block {
	for i := 0; i < len(ports) && w.byLine; i++ {
		ports[i].row, ports[i].col = ports[i].col, ports[i].row
	}
	if ports[0].col == 0 { // an output of one column
		ports[0].col = 1
	}
	return newBlock(m, ports, formula{values: []expr.Expr{value}}, width)
}

// windowFold returns how a tap joins the sums, over the inputs (sums, X, weights).
func windowFold(f *nest.Window, t tensor.DType) nest.Pass {
	switch x := expr.Arg(1, t); f.Op {
	case problem.WeightedSum:
		return nest.Fold(problem.Sum, expr.Mul(x, expr.Arg(2, t)))
	case problem.Largest:
		return nest.Fold(problem.Max, x)
	default:
		return nest.Fold(problem.Sum, x)
	}
}

func (w *window) size() (tasks, scratch int) { return w.tasks, w.scratch.bytes }

func (w *window) run(b *block, pixels, channels int, scratch unsafe.Pointer, at ...cursor) {
	if w.byLine {
		pixels, channels = channels, pixels
	}
	b.run(at, pixels, channels, scratch)
}

func (w *window) do(c *call, task int, scratch unsafe.Pointer) {
	var storage, finishing [maxOperands]cursor
	f, at := w.form, c.cursors(w.homes, &storage)
	sums, counts := cursor{origin: unsafe.Add(scratch, w.sums)}, cursor{origin: unsafe.Add(scratch, w.counts)}
	for block, end := share(blocks(w.loops), w.tasks, task); block < end; block++ {
		p := w.piece(block, at)
		w.run(w.start, p.pixels, p.channels, scratch, sums)
		w.addTaps(&p, 0, at[nest.WindowX], at[f.FirstInput-1], scratch)
		w.count(&p, counts.origin)
		operands := append(append(finishing[:0], at[nest.WindowY]), at[f.FirstInput:]...)
		w.run(w.finish, p.pixels, p.channels, scratch, append(operands, sums, counts)...)
	}
}

// addTaps adds the taps of the given slide, and of those after it, that lie inside the image.
func (w *window) addTaps(p *piece, slide int, x, weights cursor, scratch unsafe.Pointer) {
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
			w.addTaps(p, slide+1, x, weights, scratch)
		} else if first, last := inside(position, s.Stride, p.pixels, 0, s.In); first < last {
			sums := cursor{unsafe.Add(scratch, w.sums), first * w.sumStride}
			x.offset += first * s.Stride * s.InStride
			w.run(w.tap, last-first, p.channels, scratch, sums, sums, x, weights)
		}
	}
}
