package conv

import (
	"slices"

	"github.com/shale-go/shale/tensile/problem"
)

// chunkBytes is what a GPU's thread reads at once, if it is aligned.
const chunkBytes = 16

// alignedGemm is implicitGemm for images that cannot be read a chunk at a time. It pads a copy
// until a row of taps can, and takes that for the channels. The row may then cover a few more
// pixels, with weights of zero, which is why an infinity or a NaN may spread that far.
var alignedGemm = Solver{
	Name: "aligned-gemm",
	applies: func(p *Problem) bool {
		return p.Direction != Weights && p.Slides()[p.Axes-1].Dilation == 1
	},
	cost: func(p *Problem, m machine) float64 {
		summed, _ := p.channels()
		classes := float64(product(p.classes()))
		const padding = 1.5 // for the images that most need this
		return padding*(m.products(p)+copying(m.gather, p.patchElements(summed), summed)) + classes*(m.move*float64(p.Operands()[1].Len())+3*m.step)
	},
	correlate: func(r *Recipe, c correlation) {
		last := len(c.slides) - 1
		s, count, chunk := c.slides[last], c.y.dim(-2), max(chunkBytes/c.x.dtype.Size(), 1)
		unit := 1 // of channels, so that a stride is whole chunks
		for unit*s.Stride%chunk != 0 {
			unit *= 2
		}
		pixel := roundUp(c.x.dim(-1), unit)
		row := roundUp(s.Taps*pixel, chunk)
		x := r.widened(c.x, s.Pad, roundUp((count-1)*s.Stride+ceilDiv(row, pixel), chunk), pixel)
		x = x.replace(x.index(-2), len(x.axes), axis{count, s.Stride * pixel}, axis{row, 1})
		w, slides := r.weights(c, asRowsOfTaps[unit]), slices.Concat(c.slides[:last], []problem.Slide{oneTap})
		r.through(c.y, x.dtype, c.y.joins(2, -2), func(y output) { r.multiply(y, x, w, slides...) })
	},
}

// asRowsOfTaps is asMatrix for each unit that the channels may be padded to.
var asRowsOfTaps = map[int]*form{1: rowsOfTaps(1), 2: rowsOfTaps(2), 4: rowsOfTaps(4), 8: rowsOfTaps(8), 16: rowsOfTaps(16)}

func rowsOfTaps(unit int) *form {
	return &form{func(r *Recipe, w ref) ref {
		taps, in, made, outer := w.dim(-3), w.dim(-2), w.dim(-1), w.shape()[:w.index(-3)]
		pixel := roundUp(in, unit)
		rows := r.temporary(w.dtype, append(outer, roundUp(taps*pixel, max(chunkBytes/w.dtype.Size(), 1)), made)...)
		r.zero(output{ref: rows}, w.dtype)
		r.copy(output{ref: rows.slice(-2, 0, taps*pixel, 1).split(-2, taps).slice(-2, 0, in, 1)}, w)
		return rows.join(1, -2)
	}}
}

// widened returns x as dense rows of width pixels, which start with so much padding, and have that many channels.
func (r *Recipe) widened(x ref, pad, width, channels int) ref {
	pad = min(pad, width)
	x = x.slice(-2, 0, min(x.dim(-2), width-pad), 1)
	whole := x.dim(-2) == width && x.dim(-1) == channels
	if pixels, dense := x.joined(-2, -1); whole && dense && pixels.stride == 1 {
		return x
	}
	to := r.temporary(x.dtype, append(x.shape()[:x.index(-2)], width, channels)...)
	if !whole {
		r.zero(output{ref: to}, x.dtype)
	}
	r.copy(output{ref: to.slice(-2, pad, x.dim(-2), 1).slice(-1, 0, x.dim(-1), 1)}, x)
	return to
}

func roundUp(x, unit int) int { return ceilDiv(x, unit) * unit }

// readsChunks reports whether the patches of the images that p reads can be fetched a chunk at a time.
func (p *Problem) readsChunks() bool {
	summed, _ := p.channels()
	return p.Direction == Weights || p.Operands()[1].Stride(1) == 1 && summed*p.DType.Size()%chunkBytes == 0
}
