package conv

import (
	"slices"

	"github.com/shale-go/shale/tensile/problem"
)

// chunkBytes is what a GPU's thread reads at once, if it is aligned.
const chunkBytes = 16

// alignedGemm is implicitGemm for operands that cannot be read a chunk at a time. It pads a copy of
// the images until a row of taps can, and takes that for the channels. The row may then cover a few
// more pixels, with weights of zero, which is why an infinity or a NaN may spread that far.
var alignedGemm = Solver{
	Name:    "aligned-gemm",
	applies: func(p *Problem) bool { return p.Slides()[p.Axes-1].Dilation == 1 },
	cost: func(p *Problem, m machine) float64 {
		summed, _ := p.channels()
		const padding = 1.5 // for the images that most need this
		moving := m.move*float64(p.Operands()[1].Len()) + 3*m.step
		return padding*(m.products(p)+copying(m.gather, p.patchElements(summed), summed)) + moving*float64(product(p.classes()))
	},
	correlate: func(r *Recipe, c correlation) {
		x, slides, unit := r.rowsOfTaps(c.x, c.slides, c.y.dim(-2))
		w, made := r.weights(c, asRowsOfTaps[unit]), c.y.dim(-1)
		if w.dim(-1) == made {
			r.multiplyImages(c.y, x, w, slides)
			return
		}
		sums := r.temporary(x.dtype.Compute(), append(c.y.shape()[:c.y.index(-1)], w.dim(-1))...)
		r.multiply(output{ref: sums}, x, w, slides...)
		r.copy(c.y, sums.slice(-1, 0, made, 1))
	},
	gradient: func(r *Recipe, g gradient) {
		x, slides, unit := r.rowsOfTaps(g.x, g.slides, g.y.dim(-2))
		sums := r.temporary(x.dtype.Compute(), append(g.w.shape()[:g.w.index(-3)], slides[len(slides)-1].Taps, x.dim(-1), g.w.dim(-1))...)
		implicitGemm.gradient(r, gradient{x, g.y, output{ref: sums}, slides})
		r.copy(g.w, tapsIn(sums.join(-3, -2), g.w.ref, unit))
	},
}

func chunkOf(v ref) int { return max(chunkBytes/v.dtype.Size(), 1) }

// rowsOfTaps returns images with count pixels along their last axis, whose channels are a
// row of x's taps, and the slides over those. In a row, x's channels are padded to a multiple of unit.
func (r *Recipe) rowsOfTaps(x ref, slides []problem.Slide, count int) (_ ref, _ []problem.Slide, unit int) {
	last, chunk := len(slides)-1, chunkOf(x)
	s := slides[last]
	if x.dim(-1)%chunk == 0 { // the channels will do as they are
		return r.widened(x, 0, x.dim(-2), x.dim(-1)), slides, 1
	}
	unit = chunk / min(s.Stride&-s.Stride, chunk) // so that a stride is whole chunks
	pixel := roundUp(x.dim(-1), unit)
	row := roundUp(s.Taps*pixel, chunk)
	x = r.widened(x, s.Pad, roundUp((count-1)*s.Stride+ceilDiv(row, pixel), chunk), pixel)
	x = x.replace(x.index(-2), len(x.axes), axis{count, s.Stride * pixel}, axis{row, 1})
	return x, slices.Concat(slides[:last], []problem.Slide{oneTap}), unit
}

// tapsIn returns the part of rows, which are [group, outer taps…, row, channels out], that stands for the filter w.
func tapsIn(rows, w ref, unit int) ref {
	taps, in := w.dim(-3), w.dim(-2)
	return rows.slice(-2, 0, taps*roundUp(in, unit), 1).split(-2, taps).slice(-2, 0, in, 1).slice(-1, 0, w.dim(-1), 1)
}

// asRowsOfTaps is asMatrix, for each unit of rowsOfTaps. Its columns are padded to whole chunks too.
var asRowsOfTaps = map[int]*form{1: paddedTo(1), 2: paddedTo(2), 4: paddedTo(4), 8: paddedTo(8), 16: paddedTo(16)}

func paddedTo(unit int) *form {
	return &form{func(r *Recipe, w ref) ref {
		row, chunk := w.dim(-3)*roundUp(w.dim(-2), unit), chunkOf(w)
		rows := r.temporary(w.dtype, append(w.shape()[:w.index(-3)], roundUp(row, chunk), roundUp(w.dim(-1), chunk))...)
		if rows.len() > w.len() {
			r.zero(output{ref: rows}, w.dtype)
		}
		r.copy(output{ref: tapsIn(rows, w, unit)}, w)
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

// readsChunks reports whether p's operands can be fetched a chunk at a time.
func (p *Problem) readsChunks() bool {
	summed, made := p.channels()
	whole := func(channels int) bool { return channels*p.DType.Size()%chunkBytes == 0 }
	return p.Operands()[1].Stride(1) == 1 && whole(summed) && (p.Packed || whole(made))
}
