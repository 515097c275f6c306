package cpu

import (
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
)

// patchStride returns the stride between the elements of a patch that are copied together.
func patchStride(p *nest.Patches) int {
	if line := &p.Slides[len(p.Slides)-1]; p.Channels == 1 {
		return line.Dilation * line.InStride
	}
	return p.ChannelStride
}

// packPatches writes rows of the im2col matrix, for the current block of k, to
// the buffer of A. It takes a line of output pixels at a time, whose patches are
// evenly spaced in the image.
func (r *rectangle) packPatches(rows interval) {
	p := r.form.Patches
	last := len(p.Slides) - 1
	line := &p.Slides[last]
	// Where a patch's taps follow one another in memory, they are one group to copy.
	taps := 1
	if line.Dilation*line.InStride == p.Channels*patchStride(p) {
		taps = line.Taps
	}
	width := taps * p.Channels
	for row := rows.first; row < rows.end; {
		var position [problem.MaxSpatial]int
		image := row
		for i := last; i >= 0; i-- {
			image, position[i] = image/p.Slides[i].Out, image%p.Slides[i].Out
		}
		pixels := min(line.Out-position[last], rows.end-row)
		for group := r.k.first / width; group*width < r.k.end; group++ {
			g := tapGroup{
				to:   (row-rows.first)*r.packedRow() + group*width - r.k.first,
				from: image * p.ImageStride, taps: taps,
				cols: interval{max(r.k.first-group*width, 0), min(r.k.end-group*width, width)},
			}
			outside := false
			for i, tap := last, group*taps; i >= 0; i, tap = i-1, tap/p.Slides[i].Taps {
				s := &p.Slides[i]
				x := position[i]*s.Stride + tap%s.Taps*s.Dilation - s.Pad
				if g.from += x * s.InStride; i == last {
					g.start = x
				} else if x < 0 || x >= s.In {
					outside = true
				}
			}
			if outside {
				r.zeroA(g.to, interval{0, pixels}, g.cols)
			} else {
				r.packGroup(g, pixels)
			}
		}
		row += pixels
	}
}

// A tapGroup is some taps of a line of patches. Its offsets are those of the first pixel's first tap.
type tapGroup struct {
	to, from int
	start    int // that tap's position along the line, which may be in the padding
	taps     int
	cols     interval // the elements of the group that belong to the current block of k
}

// packGroup copies the pixels whose taps are all inside the image at once, and the others singly.
func (r *rectangle) packGroup(g tapGroup, pixels int) {
	p := r.form.Patches
	line := &p.Slides[len(p.Slides)-1]
	var whole interval
	whole.first, whole.end = inside(g.start, line.Stride, pixels, 0, line.In-(g.taps-1)*line.Dilation)
	for pixel := 0; pixel < pixels; pixel++ {
		if pixel == whole.first && whole.len() > 0 {
			r.copyTaps(g, whole, g.cols)
			pixel = whole.end - 1
			continue
		}
		first, end := inside(g.start+pixel*line.Stride, line.Dilation, g.taps, 0, line.In)
		r.zeroA(g.to, interval{pixel, pixel + 1}, g.cols)
		r.copyTaps(g, interval{pixel, pixel + 1}, interval{max(first*p.Channels, g.cols.first), min(end*p.Channels, g.cols.end)})
	}
}

func (r *rectangle) copyTaps(g tapGroup, pixels, cols interval) {
	if cols.len() <= 0 {
		return
	}
	to, from := r.packA.ports[0], r.packA.ports[1]
	r.packA.run([]cursor{
		{unsafe.Add(r.memory, r.aBuffer), g.to + pixels.first*to.row + cols.first},
		{r.at[nest.A].origin, r.at[nest.A].offset + g.from + pixels.first*from.row + cols.first*from.col},
	}, pixels.len(), cols.len(), r.memory)
}
