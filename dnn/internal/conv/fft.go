package conv

import (
	"math"
	"math/bits"

	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// manyTaps is where the FFT begins to have a chance.
const manyTaps = 64

// fft multiplies the spectra of overlapping tiles by the filter's, at a cost that
// hardly grows with the taps. The filter is real, so two tiles go through at once, as
// the real and imaginary parts of one. It applies to floats, and five taps or more.
var fft = Solver{
	Name: "fft",
	applies: func(p *Problem) bool {
		short := func(s problem.Slide) bool { return s.Taps < 5 }
		return p.Sum.IsFloat() && p.Axes <= 2 && !p.every(short)
	},
	cost: func(p *Problem, m machine) float64 {
		images, summed, made := p.Y.Dim(0), p.In, p.Out
		tiles, points := 1.0, 1.0
		for i, s := range p.Slides() {
			count := p.Y.Dim(2 + i)
			if p.Direction == Weights {
				s, count = problem.Slide{Taps: count, Stride: s.Dilation, Dilation: s.Stride}, s.Taps
				images, summed = p.In, p.Y.Dim(0)
			}
			c := cover(s, count, i == 0)
			tiles, points = tiles*float64(c.tiles), points*float64(c.size)
		}
		tiles *= float64(images)
		passes := math.Log2(points)/2 + 2
		transforms := 4 * m.move * passes * (tiles*float64(summed+made) + float64(summed)*float64(made))
		return float64(p.Groups)*points*(transforms+4*m.wide*m.product(tiles, made, summed)) + 3*passes*m.step
	},
	correlate: multiplySpectra,
	gradient:  func(r *Recipe, g gradient) { multiplySpectra(r, g.exchanged()) },
}

// A covering is tiles along one axis. Each gives step results at stride 1, and wraps round after them.
type covering struct{ size, step, tiles int }

// cover returns the tiles for so many positions or, if they are paired, for half of them.
func cover(s problem.Slide, positions int, paired bool) covering {
	overlap, results := reach(s, 1)-1, (positions-1)*s.Stride+1
	if paired {
		results = ceilDiv(results, 2)
	}
	size := 1 << bits.Len(uint(overlap+min(results, 2*overlap+1)-1))
	return covering{size, size - overlap, ceilDiv(results, size-overlap)}
}

// tilesOf views images as [2, tile's height, its width, group, N, down, across, channels].
func tilesOf(images ref, down, across covering, height, width int) ref {
	a := images.axes
	images.axes = []axis{
		{2, down.tiles * down.step * a[2].stride}, {height, a[2].stride}, {width, a[3].stride}, a[1], a[0],
		{down.tiles, down.step * a[2].stride}, {across.tiles, across.step * a[3].stride}, a[4],
	}
	return images
}

// multiplySpectra needs only forward transforms: the conjugate of a correlation is
// the transform of the image's conjugate spectrum times the filter's.
func multiplySpectra(r *Recipe, c correlation) {
	c = c.planar()
	t, ct := c.x.dtype.Compute(), tensor.Complex64
	if t == tensor.Float64 {
		ct = tensor.Complex128
	}
	down, across := cover(c.slides[0], c.y.dim(2), true), cover(c.slides[1], c.y.dim(3), false)
	roots := r.rootsOfUnity(ct, max(down.size, across.size))

	filter := r.temporary(ct, down.size, across.size, c.w.dim(0), c.w.dim(-2), c.w.dim(-1))
	r.zero(output{ref: filter}, ct)
	taps := filter.slice(0, 0, c.slides[0].Taps, c.slides[0].Dilation).slice(1, 0, c.slides[1].Taps, c.slides[1].Dilation)
	r.store(output{ref: taps}, expr.Mul(expr.Arg(0, t), expr.Float(t, 1/float64(down.size*across.size))), c.w.move(0, 2))
	filter = r.fourier(filter, roots)

	sizes := []int{2 * down.tiles * down.step, across.tiles * across.step}
	results := r.images(t, c.y.ref, sizes)
	x := r.padded(c.x, c.slides, []int{sizes[0] + down.size - down.step, sizes[1] + across.size - across.step})
	x = tilesOf(x, down, across, down.size, across.size)
	spectra := r.temporary(ct, x.at(0, 0).shape()...)
	r.store(output{ref: spectra}, expr.Complex(expr.Arg(0, t), expr.Arg(1, t)), x.at(0, 0), x.at(0, 1))
	spectra = r.fourier(spectra, roots)

	products := r.temporary(ct, append(spectra.shape()[:6], c.y.dim(-1))...)
	r.multiplyConjugate(products.join(3, 5), spectra.join(3, 5), filter)
	products = r.fourier(products, roots).slice(0, 0, down.step, 1).slice(1, 0, across.step, 1)
	to, value := tilesOf(results, down, across, down.step, across.step), expr.Arg(0, ct)
	r.assign([]ref{to.at(0, 0), to.at(0, 1)}, []expr.Expr{expr.Real(value), expr.Neg(expr.Imag(value))}, products)
	r.copy(c.y, visited(results, c.slides, positions(c.y.ref)))
}

// multiplyConjugate sets each matrix of c to the conjugate of a's times b's.
func (r *Recipe) multiplyConjugate(c, a, b ref) {
	if b.dim(-2) == 1 && b.dim(-1) == 1 { // depthwise
		r.store(output{ref: c}, expr.Mul(expr.Conj(expr.Arg(0, a.dtype)), expr.Arg(1, b.dtype)), a, b)
		return
	}
	r.then(problem.Contraction{C: c.layout(), A: a.layout(), B: b.layout(), ConjA: true}, c, a, b)
}
