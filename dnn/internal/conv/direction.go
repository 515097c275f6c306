package conv

import (
	"slices"

	"github.com/shale-go/shale/tensile/problem"
)

// A correlation slides a filter over images. It is the forward direction, and
// the others are made of it.
type correlation struct {
	x      ref    // [N, group, spatial…, C]
	w      ref    // [group, taps…, C, K]
	y      output // [N, group, positions…, K]
	slides []problem.Slide
	class  int // of the taps that w has
}

// oneTap is the path along an axis that the filter does not extend along.
var oneTap = problem.Slide{Taps: 1, Stride: 1, Dilation: 1}

// planar gives a correlation along one axis a second, of one position.
func (c correlation) planar() correlation {
	if len(c.slides) == 1 {
		widen := func(images ref) ref { return images.repeat(3, 1) }
		c.x, c.y, c.w, c.slides = widen(c.x), c.y.view(widen), planarFilter(c.w), []problem.Slide{c.slides[0], oneTap}
	}
	return c
}

func planarFilter(w ref) ref {
	if len(w.axes) == 4 {
		return w.repeat(2, 1)
	}
	return w
}

// from returns c without the first so many pixels of its padded images, along one axis.
func (c correlation) from(axis, pixels int) correlation {
	c.slides = slices.Clone(c.slides)
	s, size := &c.slides[axis], c.x.dim(2+axis)
	if s.Pad -= pixels; s.Pad < 0 {
		skipped := min(-s.Pad, size)
		c.x, s.Pad = c.x.slice(2+axis, skipped, size-skipped, 1), 0
	}
	return c
}

// crop returns the part of c that computes count positions along one axis.
func (c correlation) crop(axis, start, count int) correlation {
	c.y = c.y.slice(2+axis, start, count, 1)
	return c.from(axis, start*c.slides[axis].Stride)
}

// bands cuts c into even pieces of about so many positions: some images each, or
// some rows of one image, in multiples of unit.
func (c correlation) bands(size, unit int) []correlation {
	const mostBands = 256 // or planning would take long
	images, rows, each := c.y.dim(0), c.y.dim(2), product(positions(c.y.ref))
	size = max(size, 1, ceilDiv(images*each, mostBands))
	imageStep := ceilDiv(images, ceilDiv(images, max(size/each, 1)))
	rowStep := ceilDiv(ceilDiv(rows, unit), max((each+size/2)/size, 1)) * unit
	var bands []correlation
	for image := 0; image < images; image += imageStep {
		some, count := c, min(imageStep, images-image)
		some.x, some.y = c.x.slice(0, image, count, 1), c.y.slice(0, image, count, 1)
		for row := 0; row < rows; row += rowStep {
			bands = append(bands, some.crop(0, row, min(rowStep, rows-row)))
		}
	}
	return bands
}

// A gradient is the sum, over all positions, of the patch of x there times the value of y.
type gradient struct {
	x, y   ref
	w      output
	slides []problem.Slide
}

// bands cuts g as it would the forward direction. Their sums add up to g's.
func (g gradient) bands(size, unit int) []gradient {
	var bands []gradient
	for _, c := range (correlation{x: g.x, y: output{ref: g.y}, slides: g.slides}).bands(size, unit) {
		bands = append(bands, gradient{c.x, c.y.ref, g.w, c.slides})
	}
	return bands
}

// accumulate has add put each band's sums in its w, which comes to out in the end.
// If there is one band, and out fits, that is out itself.
func (r *Recipe) accumulate(out output, bands []gradient, fits bool, add func(gradient)) {
	addAll := func(sums output) {
		for _, band := range bands {
			band.w, sums = sums, accumulator(sums.ref)
			r.scoped(func() { add(band) })
		}
	}
	if fits && len(bands) == 1 {
		addAll(out)
	} else {
		r.throughSums(out, bands[0].x.dtype, addAll)
	}
}

// exchanged returns g as a correlation whose filter is y. The batch and the
// channels change places, and so do the stride and the dilation.
func (g gradient) exchanged() correlation {
	c := correlation{x: g.x.move(-1, 0).move(1, -1), w: g.y.move(0, -2), y: g.w.view(func(w ref) ref { return w.move(-2, 0) })}
	for i, s := range g.slides {
		c.slides = append(c.slides, problem.Slide{Taps: g.y.dim(2 + i), Stride: s.Dilation, Dilation: s.Stride, Pad: s.Pad})
	}
	return c
}

// alongChannels makes the channels that c sums over its first spatial axis, which
// the filter spans. That leaves one channel. c must have an axis to spare.
func (c correlation) alongChannels() correlation {
	c.slides = slices.Concat([]problem.Slide{{Taps: c.x.dim(-1), Stride: 1, Dilation: 1}}, c.slides)
	c.x, c.w = c.x.move(-1, 2).repeat(len(c.x.axes), 1), c.w.move(-2, 1).repeat(len(c.w.axes)-1, 1)
	c.y = c.y.view(func(y ref) ref { return y.repeat(2, 1) })
	return c
}

// Backward-data sends each value of Y back to the pixels that it came from. Pixels
// a stride apart, which make a phase, are reached by one class of taps. So each
// phase is a correlation of Y with those taps in reverse, at stride 1.

// tapStep returns the distance between the taps of one class.
func tapStep(s problem.Slide) int {
	divisor := s.Stride
	for rest := s.Dilation; rest != 0; {
		divisor, rest = rest, divisor%rest
	}
	return s.Stride / divisor
}

// classes returns how many classes of taps there are along each axis.
func (g *Geometry) classes() []int {
	counts := slices.Repeat([]int{1}, g.Axes)
	for i, s := range g.Slides() {
		if g.Direction == Data {
			counts[i] = min(tapStep(s), s.Taps)
		}
	}
	return counts
}

// class returns the filter that one class of w's taps makes.
func (g *Geometry) class(w ref, firstTaps []int) ref {
	if g.Direction != Data {
		return w
	}
	for i, s := range g.Slides() {
		step := tapStep(s)
		count := ceilDiv(s.Taps-firstTaps[i], step)
		w = w.slice(1+i, firstTaps[i]+(count-1)*step, count, -step)
	}
	return w.move(-1, -2)
}

// phases returns the correlations that compute x from y. One that no tap reaches has an empty filter.
func (g *Geometry) phases(x output, y, w ref) []correlation {
	counts, classes := positions(x.ref), g.classes()
	for i, s := range g.Slides() {
		counts[i] = min(counts[i], s.Stride)
	}
	var all []correlation
	for n := range product(counts) {
		phase := unravel(n, counts)
		c, firstTaps, reached := correlation{x: y, y: x}, make([]int, g.Axes), true
		for i, s := range g.Slides() {
			c.y = c.y.slice(2+i, phase[i], ceilDiv(x.dim(2+i)-phase[i], s.Stride), s.Stride)
			tap, step := 0, tapStep(s)
			for tap < classes[i] && (phase[i]+s.Pad-tap*s.Dilation)%s.Stride != 0 {
				tap++
			}
			firstTaps[i], c.class, reached = tap, c.class*classes[i]+tap, reached && tap < classes[i]
			taps := ceilDiv(s.Taps-tap, step)
			c.slides = append(c.slides, problem.Slide{Taps: taps, Stride: 1, Dilation: s.Dilation * step / s.Stride})
			c = c.from(i, (phase[i]+s.Pad-(tap+(taps-1)*step)*s.Dilation)/s.Stride)
		}
		if c.w = w.slice(0, 0, 0, 1); reached {
			c.w = g.class(w, firstTaps)
		}
		all = append(all, c)
	}
	return all
}

// A scattering is backward-data as a whole: each value of y goes back, through w, to its patch of x.
type scattering struct {
	x      output
	y, w   ref
	slides []problem.Slide
}
