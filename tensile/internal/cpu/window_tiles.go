package cpu

import (
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A tiledWindow keeps a tile of pixels × channels in registers while it runs
// through a table of taps. Every operand must be dense along the channels.
type tiledWindow struct {
	windowTiling
	shape  tileShape
	code   [len(tileHeights)][2]*jit.Code // over whole panels of channels, and the ragged last one
	output []port                         // Y, the epilogue's inputs, and each pixel's divisor

	taps, counts int // in scratch space
	scratch      region
}

// tileHeights are the tiles that a run of pixels is cut into, greedily.
var tileHeights = [...]int{maxTileRows, maxTileRows / 2, 1}

// A tap is where its pixel and its weight are, in bytes from those of the first.
type tap struct{ x, weight int }

// maxTaps bounds the table, and the time that a call takes.
const maxTaps = 1024

// newTiledWindow returns nil if f has no tiles.
func newTiledWindow(m machine, f *nest.Window) step {
	t, pixels := f.Operands[nest.WindowX].DType.Compute(), f.Positions[len(f.Positions)-1]
	ports := portsOf(f.Operands, &pixels, &f.Channels)
	w := &tiledWindow{shape: m.tileShape(t)}
	w.output = slices.Concat(ports[:1], ports[f.FirstInput:], []port{{dtype: tensor.Int32, row: 1}})
	if m.isa == nil || !hasVectorTile(t) || tapsInside(f) > maxTaps ||
		slices.ContainsFunc(ports[:f.FirstInput], func(p port) bool { return p.col != 1 }) ||
		slices.ContainsFunc(ports, func(p port) bool { return p.isStaged() }) {
		return nil
	}
	key := tileKey{isa: m.isa, sum: t, a: ports[nest.WindowX].dtype, window: scalar.OpAdd}
	switch f.Op {
	case problem.WeightedSum:
		key.b = ports[nest.WindowWeights].dtype
	case problem.Largest:
		key.window = scalar.OpMax
	}
	key.setEpilogue(expr.Substitute(f.Value, nil, []expr.Expr{windowResult(f, expr.Result(0, t), len(w.output)-2)}), w.output)
	family := tileFamilyFor(&key)
	for i, height := range tileHeights {
		var ok bool
		if w.code[i], ok = family.across(w.shape, height, f.Channels.Size); !ok {
			return nil
		}
	}
	const productsPerCall, widest = 1 << 18, 512
	limit := max(productsPerCall/max(int(tapsInside(f)), 4), w.shape.cols())
	channelStep := evenStep(f.Channels.Size, min(limit, widest), w.shape.cols())
	pixelStep := evenStep(pixels.Size, limit/channelStep, 1)
	w.windowTiling = newWindowTiling(m, f, pixelStep, channelStep, (tapsInside(f)+4)/float64(w.shape.lanes))
	w.taps, w.counts = w.scratch.take(maxTaps*int(unsafe.Sizeof(tap{}))), w.scratch.take(4*pixelStep)
	return w
}

func (w *tiledWindow) size() (tasks, scratch int) { return w.tasks, w.scratch.bytes }

func (w *tiledWindow) do(c *call, task int, scratch unsafe.Pointer) {
	var storage [maxOperands]cursor
	at, line := c.cursors(w.homes, &storage), &w.form.Slides[len(w.form.Slides)-1]
	for block, end := share(blocks(w.loops), w.tasks, task); block < end; block++ {
		p := w.piece(block, at)
		w.count(&p, unsafe.Add(scratch, w.counts))
		// The pixels whose taps are all inside the line share a table; the others have one each.
		var whole interval
		start := p.position[len(w.form.Slides)-1]*line.Stride - line.Pad
		whole.first, whole.end = inside(start, line.Stride, p.pixels, 0, line.In-(line.Taps-1)*line.Dilation)
		for pixel := 0; pixel < p.pixels; {
			run := interval{pixel, pixel + 1}
			if pixel == whole.first && whole.len() > 0 {
				run = whole
			}
			w.run(&p, run, at, scratch)
			pixel = run.end
		}
	}
}

// listTaps appends the taps of a pixel that are inside the image, for the given slide and those after it.
func (w *tiledWindow) listTaps(taps []tap, position *[problem.MaxSpatial]int, slide int, from tap) []tap {
	f := w.form
	s := &f.Slides[slide]
	start := position[slide]*s.Stride - s.Pad
	for i, end := inside(start, s.Dilation, s.Taps, 0, s.In); i < end; i++ {
		t := tap{x: from.x + (start+i*s.Dilation)*s.InStride*f.Operands[nest.WindowX].DType.Size()}
		if f.Op == problem.WeightedSum {
			t.weight = from.weight + i*f.TapStrides[slide]*f.Operands[nest.WindowWeights].DType.Size()
		}
		if slide == len(f.Slides)-1 {
			taps = append(taps, t)
		} else {
			taps = w.listTaps(taps, position, slide+1, t)
		}
	}
	return taps
}

// run computes some pixels of a piece, which have the same taps.
func (w *tiledWindow) run(p *piece, pixels interval, at []cursor, scratch unsafe.Pointer) {
	f, position := w.form, p.position
	line := &f.Slides[len(f.Slides)-1]
	position[len(f.Slides)-1] += pixels.first
	var args tileArgs
	args.taps = unsafe.Add(scratch, w.taps)
	args.k = len(w.listTaps(unsafe.Slice((*tap)(args.taps), maxTaps)[:0], &position, 0, tap{}))
	args.tail = p.channels % w.shape.lanes
	x, weights := f.Operands[nest.WindowX].DType.Size(), f.Operands[f.FirstInput-1].DType.Size()
	args.a.row, args.panel = line.Stride*line.InStride*x, w.shape.cols()*weights
	whole := p.channels / w.shape.cols()
	for i, pixel := 0, pixels.first; pixel < pixels.end; i++ {
		args.down = (pixels.end - pixel) / tileHeights[i]
		for ragged, panels := range [2]interval{{0, whole}, {whole, ceilDiv(p.channels, w.shape.cols())}} {
			if args.across = panels.len(); args.down == 0 || args.across == 0 {
				continue
			}
			channel := panels.first * w.shape.cols()
			args.a.first, args.skip = at[nest.WindowX].plus(channel, x), (pixel-pixels.first)*args.a.row
			args.b.first = at[f.FirstInput-1].plus(channel, weights)
			for j := range w.output {
				out, from := &w.output[j], cursor{origin: unsafe.Add(scratch, w.counts)}
				if j == 0 {
					from = at[nest.WindowY]
				} else if j < len(w.output)-1 {
					from = at[f.FirstInput+j-1]
				}
				args.views[j] = view{from.plus(pixel*out.row+channel*out.col, out.dtype.Size()), out.row * out.dtype.Size()}
			}
			w.code[i][ragged].Call(unsafe.Pointer(&args))
		}
		pixel += args.down * tileHeights[i]
	}
}
