package cpu

import (
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
)

// A tiledWindow is a weighted sum that keeps a tile of pixels × channels in registers while it runs
// through the taps. Every operand must be dense along the channels, except that
// they may all share one element of X.
type tiledWindow struct {
	windowTiling
	shape  tileShape
	code   [maxTileRows + 1][2]*jit.Code // for each height, over whole panels of channels, and the ragged last one
	output []port                        // Y, and the epilogue's inputs
}

// maxTaps bounds the time that a call takes.
const maxTaps = 1 << 16

// newTiledWindow returns nil if f has no tiles.
func newTiledWindow(m machine, f *nest.Window) step {
	t, pixels := f.Operands[nest.WindowX].DType.Compute(), f.Positions[len(f.Positions)-1]
	ports := portsOf(f.Operands, &pixels, &f.Channels)
	w := &tiledWindow{shape: m.tileShape(t)}
	w.output = slices.Concat(ports[:1], ports[f.FirstInput:])
	shared := ports[nest.WindowX].col == 0
	if shared {
		ports[nest.WindowX].col = 1
	}
	if m.isa == nil || f.Op != problem.WeightedSum || !hasVectorTile(t) || tapsInside(f) > maxTaps ||
		slices.ContainsFunc(ports[:f.FirstInput], func(p port) bool { return p.col != 1 }) ||
		slices.ContainsFunc(ports, func(p port) bool { return p.isStaged() }) {
		return nil
	}
	key := tileKey{isa: m.isa, sum: t, a: ports[nest.WindowX].dtype, b: ports[nest.WindowWeights].dtype, window: windowKey{len(f.Slides), shared}}
	key.setEpilogue(f.Value, w.output)
	family := tileFamilyFor(&key)
	for height := 1; height <= maxTileRows; height++ {
		var ok bool
		if w.code[height], ok = family.across(w.shape, height, f.Channels.Size); !ok {
			return nil
		}
	}
	const productsPerCall, widest = 1 << 20, 512
	limit := max(productsPerCall/max(int(tapsInside(f)), 4), w.shape.cols())
	channelStep := evenStep(f.Channels.Size, min(limit, widest), w.shape.cols())
	pixelStep := evenStep(pixels.Size, max(limit/channelStep, maxTileRows), 1)
	w.windowTiling = newWindowTiling(m, f, pixelStep, channelStep, (tapsInside(f)+4)/float64(w.shape.lanes))
	return w
}

func (w *tiledWindow) size() (tasks, scratch int) { return w.tasks, 0 }

func (w *tiledWindow) do(c *call, task int, _ unsafe.Pointer) {
	var storage [maxOperands]cursor
	var args windowArgs
	at, line := c.cursors(w.homes, &storage), &w.form.Slides[len(w.form.Slides)-1]
	for block, end := share(blocks(w.loops), w.tasks, task); block < end; block++ {
		p := w.piece(block, at)
		// The pixels whose taps are all inside the line go together; the others singly.
		var whole interval
		start := p.position[len(w.form.Slides)-1]*line.Stride - line.Pad
		whole.first, whole.end = inside(start, line.Stride, p.pixels, 0, line.In-(line.Taps-1)*line.Dilation)
		for pixel := 0; pixel < p.pixels; {
			run := interval{pixel, pixel + 1}
			if pixel == whole.first && whole.len() > 0 {
				run = whole
			}
			w.run(&args, &p, run, at)
			pixel = run.end
		}
	}
}

// aim sets the loops over those taps of a pixel that are inside the image. It
// returns the offsets of the first tap, in X and in the weights.
func (w *tiledWindow) aim(args *windowArgs, position *[problem.MaxSpatial]int) (x, weights int) {
	f := w.form
	xSize, weightSize := f.Operands[nest.WindowX].DType.Size(), f.Operands[f.FirstInput-1].DType.Size()
	var within tapLoop // how far the inner loops move
	for i := len(f.Slides) - 1; i >= 0; i-- {
		s, tapStride := &f.Slides[i], f.TapStrides[i]
		start := position[i]*s.Stride - s.Pad
		first, end := inside(start, s.Dilation, s.Taps, 0, s.In)
		args.loops[i], within = tapLoop{end - first, s.Dilation * s.InStride * xSize, tapStride * weightSize}.around(within)
		x, weights = x+(start+first*s.Dilation)*s.InStride, weights+min(first, s.Taps-1)*tapStride
	}
	return x, weights
}

// run computes some pixels of a piece, which have the same taps.
func (w *tiledWindow) run(args *windowArgs, p *piece, pixels interval, at []cursor) {
	f, position := w.form, p.position
	line := &f.Slides[len(f.Slides)-1]
	position[len(f.Slides)-1] += pixels.first
	firstX, firstWeight := w.aim(args, &position)
	args.tail = p.channels % w.shape.lanes
	x, weights := f.Operands[nest.WindowX].DType.Size(), f.Operands[f.FirstInput-1].DType.Size()
	args.a, args.panel = view{at[nest.WindowX].origin, line.Stride * line.InStride * x}, w.shape.cols()*weights
	whole := p.channels / w.shape.cols()
	for pixel := pixels.first; pixel < pixels.end; {
		height := min(pixels.end-pixel, maxTileRows)
		args.down = (pixels.end - pixel) / height
		for ragged, panels := range [2]interval{{0, whole}, {whole, ceilDiv(p.channels, w.shape.cols())}} {
			if args.across = panels.len(); args.across == 0 {
				continue
			}
			channel := panels.first * w.shape.cols()
			args.skip = (at[nest.WindowX].offset+firstX+channel*f.Channels.Strides[nest.WindowX])*x + (pixel-pixels.first)*args.a.row
			args.b.first = at[nest.WindowWeights].plus(firstWeight+channel, weights)
			for j := range w.output {
				out, from := &w.output[j], at[nest.WindowY]
				if j > 0 {
					from = at[f.FirstInput+j-1]
				}
				args.views[j] = view{from.plus(pixel*out.row+channel*out.col, out.dtype.Size()), out.row * out.dtype.Size()}
			}
			w.code[height][ragged].Call(unsafe.Pointer(args))
		}
		pixel += args.down * height
	}
}
