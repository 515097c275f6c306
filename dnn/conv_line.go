package dnn

import (
	"slices"

	"github.com/shale-go/shale/tensile/problem"
)

// line returns the command that replays c, without its epilogue. It gives one axis as a width.
func (c *Conv) line() line {
	d, g := &c.desc, &c.geometry
	missing := problem.MaxSpatial - g.Axes
	sizes := slices.Concat(ones(missing), d.X.Shape()[2:])
	slides := slices.Concat(slices.Repeat([]problem.Slide{{Taps: 1, Stride: 1, Dilation: 1}}, missing), g.Slides())
	extra := make([]int, problem.MaxSpatial)
	copy(extra[missing:], d.OutputPad)

	depth, height, width := slides[0], slides[1], slides[2]
	l := newLine("conv", d.X.DType()).with("-n", d.X.Dim(0), "-c", d.X.Dim(1), "-H", sizes[1], "-W", sizes[2], "-k", d.Y.Dim(1),
		"-y", height.Taps, "-x", width.Taps, "-p", height.Pad, "-q", width.Pad,
		"-u", height.Stride, "-v", width.Stride, "-l", height.Dilation, "-j", width.Dilation, "-g", g.Groups)
	if g.Axes == problem.MaxSpatial {
		l = l.with("--spatial_dim", g.Axes, "--in_d", sizes[0], "--fil_d", depth.Taps, "--pad_d", depth.Pad,
			"--conv_stride_d", depth.Stride, "--dilation_d", depth.Dilation)
	} else {
		slides = slides[1:]
	}
	if slices.ContainsFunc(slides, func(s problem.Slide) bool { return s.PadAfter != s.Pad }) {
		var after []int
		for _, s := range slides {
			after = append(after, s.PadAfter)
		}
		l = l.with("--pad_after", joined(after, ","))
	}
	if d.Transposed {
		l = l.with("-m", "trans", "-Y", extra[1], "-X", extra[2])
	}
	if extra[0] != 0 {
		l = l.with("--trans_output_pad_d", extra[0])
	}
	l = l.with("--in_layout", layoutName(d.X), "--fil_layout", layoutName(d.W), "--out_layout", layoutName(d.Y))
	if d.PackedW {
		l = l.with("--packed", 1)
	}
	if d.Direction == ConvBackwardBias {
		return l.with("-F", 4, "-b", 1)
	}
	return l.with("-F", 1<<d.Direction, "-S", c.Solver())
}
