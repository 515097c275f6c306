package nest

import (
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Slide is a window's path along one axis of an image. Stride and Dilation are at least 1.
type Slide struct {
	problem.Slide
	In, Out  int // positions in the image and in the output
	InStride int // elements between neighbours in the image
}

// maxReach bounds every position that a window computes, so that int32 holds it.
const maxReach = 1 << 30

// slides checks a window's paths over the axes that come before the channels of image and out.
func (b *builder) slides(slides []problem.Slide, image, out tensor.Layout) []Slide {
	if len(slides) < 1 || len(slides) > problem.MaxSpatial {
		b.fail(tensor.ErrShape, "a window slides along 1 to %d axes, not %d", problem.MaxSpatial, len(slides))
		return nil
	}
	var checked []Slide
	for i, s := range slides {
		axis := i - len(slides) - 1
		in, out := image.Dim(axis), out.Dim(axis)
		checked = append(checked, Slide{b.slide(s, in, out), in, out, image.Stride(axis)})
	}
	return checked
}

// slide checks a path from in positions to out, and fills in its defaults.
func (b *builder) slide(s problem.Slide, in, out int) problem.Slide {
	path := s
	path.Stride, path.Dilation = max(s.Stride, 1), max(s.Dilation, 1)
	reach := float64(out)*float64(path.Stride) + float64(s.Taps)*float64(path.Dilation) +
		float64(in) + float64(s.Pad) + float64(s.PadAfter)
	if s.Taps < 1 || min(s.Stride, s.Dilation, s.Pad, s.PadAfter) < 0 || reach > maxReach {
		b.fail(hipgo.ErrInvalid, "the window %+v needs a tap, nothing negative, and a reach under %d", s, maxReach)
	}
	return path
}

// The operands of a Window, before its inputs. Only a weighted sum has weights.
const (
	WindowY = iota
	WindowX
	WindowWeights
)

// Window is the form of a problem.Window.
type Window struct {
	Signature
	Op              problem.WindowOp
	Batch, Channels Axis
	Positions       []Axis // the output's spatial axes; X and the weights have stride 0
	Slides          []Slide
	TapStrides      []int       // the weights', for each slide
	Value           scalar.Expr // what is stored, in Y's compute type
}

func (b *builder) windowForm(p problem.Window) *Window {
	b.iterate(p.Y.Shape())
	b.output("Y", p.Y)
	b.operand("X", p.X, problem.Memory)
	f := &Window{Op: p.Op, Slides: b.slides(p.Slides, p.X, p.Y)}
	t, rank := p.X.DType().Compute(), len(p.Slides)+2
	switch {
	case p.X.Rank() != rank || p.Y.Rank() != rank || p.X.Dim(0) != p.Y.Dim(0) || p.X.Dim(-1) != p.Y.Dim(-1):
		b.fail(tensor.ErrShape, "X is %v and Y is %v; both must be [batch, %d spatial axes, channels]", p.X, p.Y, len(p.Slides))
	case p.Op > problem.MeanWithPadding:
		b.fail(hipgo.ErrInvalid, "the window operation %d is unknown", p.Op)
	case t == tensor.Bool || t.IsComplex():
		b.fail(tensor.ErrDType, "X is %v, and a window needs real numbers", t)
	case p.Op == problem.WeightedSum && b.operand("the weights", p.Weights, problem.Memory):
		var shape []int
		for i, s := range p.Slides {
			shape, f.TapStrides = append(shape, s.Taps), append(f.TapStrides, p.Weights.Stride(i))
		}
		if shape = append(shape, p.X.Dim(-1)); !slices.Equal(shape, p.Weights.Shape()) {
			b.fail(tensor.ErrShape, "the weights are %v, and must have shape %v", p.Weights, shape)
		}
		if p.Weights.DType().Compute() != t {
			b.fail(tensor.ErrDType, "the weights are %v, and X is %v", p.Weights.DType(), p.X.DType())
		}
		b.axes[rank-1].Strides[WindowWeights] = p.Weights.Stride(-1)
	}
	f.Value = b.epilogue(p.Epilogue, t)
	if b.err != nil {
		return nil
	}
	f.Batch, f.Positions, f.Channels = b.axes[0], b.axes[1:rank-1], b.axes[rank-1]
	f.Batch.Strides[WindowX], f.Channels.Strides[WindowX] = p.X.Stride(0), p.X.Stride(-1)
	return f
}
