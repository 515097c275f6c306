package conv

import (
	"slices"

	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// Images here are [N, group, spatial…, channels].

// positions returns the spatial sizes of images.
func positions(images ref) []int { return images.shape()[2 : len(images.axes)-1] }

// reach returns how much of a padded image the filter covers from so many positions.
func reach(s problem.Slide, positions int) int {
	return (positions-1)*s.Stride + (s.Taps-1)*s.Dilation + 1
}

func reaches(slides []problem.Slide, counts []int) []int {
	sizes := make([]int, len(slides))
	for i, s := range slides {
		sizes[i] = reach(s, counts[i])
	}
	return sizes
}

func unpadded(slides []problem.Slide) []problem.Slide {
	slides = slices.Clone(slides)
	for i := range slides {
		slides[i].Pad = 0
	}
	return slides
}

// visited returns the pixels of x, which needs no padding, that the first tap reads from so many positions.
func visited(x ref, slides []problem.Slide, counts []int) ref {
	for i, s := range slides {
		x = x.slice(2+i, 0, counts[i], s.Stride)
	}
	return x
}

// patches views x, which needs no padding, as [N, group, positions…, taps…, channels].
func patches(x ref, slides []problem.Slide, counts []int) ref {
	var taps []axis
	for i, s := range slides {
		taps = append(taps, axis{s.Taps, s.Dilation * x.stride(2+i)})
	}
	return visited(x, slides, counts).replace(2+len(slides), 2+len(slides), taps...)
}

// images reserves channels-last images like others, but for their type and spatial sizes.
func (r *Recipe) images(t tensor.DType, like ref, sizes []int) ref {
	return r.temporary(t, slices.Concat([]int{like.dim(0)}, sizes, []int{like.dim(1), like.dim(-1)})...).move(-2, 1)
}

// channelsLast returns x, or a copy, with the channels of all the groups next to each other.
func (r *Recipe) channelsLast(x ref) ref {
	if x = x.move(1, -2); !(output{ref: x}).isDenseAlong(-2) {
		x = r.dense(x)
	}
	return x.move(-2, 1)
}

// padded returns x with its padding, cut or extended with zeros to the given sizes.
func (r *Recipe) padded(x ref, slides []problem.Slide, sizes []int) ref {
	whole := true
	for i, s := range slides {
		x = x.slice(2+i, 0, max(min(x.dim(2+i), sizes[i]-s.Pad), 0), 1)
		whole = whole && x.dim(2+i) == sizes[i]
	}
	if whole {
		return x
	}
	padded := r.images(x.dtype, x, sizes)
	middle := padded
	for i, s := range slides {
		first := min(s.Pad, sizes[i])
		end := first + x.dim(2+i)
		r.zero(output{ref: middle.slice(2+i, 0, first, 1)}, x.dtype)
		r.zero(output{ref: middle.slice(2+i, end, sizes[i]-end, 1)}, x.dtype)
		middle = middle.slice(2+i, first, end-first, 1)
	}
	r.copy(output{ref: middle}, x)
	return padded
}
