package dnn

import (
	"slices"

	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// ChannelsLast returns the layout of shape [batch, channels, spatial…] whose
// memory is dense in the order batch, spatial…, channels. Convolution and pooling
// are fastest on it.
func ChannelsLast(t tensor.DType, shape ...int) tensor.Layout {
	if len(shape) < 3 {
		return tensor.Dense(t, shape...)
	}
	order := []int{0, len(shape) - 1}
	for axis := 1; axis < len(shape)-1; axis++ {
		order = append(order, axis)
	}
	return tensor.Dense(t, slices.Concat(shape[:1], shape[2:], shape[1:2])...).Permute(order...)
}

// maxWindow bounds each of a window's parameters, so that their products cannot overflow.
const maxWindow = 1 << 30

// A window is what convolution and pooling share. Each list has a value for each
// spatial axis, or is empty for the default.
type window struct{ taps, stride, dilation, pad, padAfter []int }

// slides checks w, and returns its path along each of so many axes.
func (w window) slides(axes int) ([]problem.Slide, error) {
	if len(w.padAfter) == 0 {
		w.padAfter = w.pad
	}
	var err error
	value := func(name string, values []int, axis, least int) int {
		if len(values) == axes && values[axis] >= least && values[axis] < maxWindow {
			return values[axis]
		}
		if len(values) != 0 && err == nil {
			err = blame(name, ErrInvalid, "it is %v, and must be %d values, from %d to 2^30", values, axes, least)
		}
		return least
	}
	slides := make([]problem.Slide, axes)
	for i := range slides {
		slides[i] = problem.Slide{
			Taps:     value("the window's size", w.taps, i, 1),
			Stride:   value("Stride", w.stride, i, 1),
			Dilation: value("Dilation", w.dilation, i, 1),
			Pad:      value("Pad", w.pad, i, 0),
			PadAfter: value("PadAfter", w.padAfter, i, 0),
		}
	}
	return slides, err
}

// slidShape returns the shape of the output that slides make from x. With ceil,
// a last window may overhang the padding, if it starts before the image ends.
func slidShape(x tensor.Layout, channels int, slides []problem.Slide, ceil bool) ([]int, error) {
	shape := append(make([]int, 0, x.Rank()), x.Dim(0), channels)
	for i, s := range slides {
		size, reach := x.Dim(2+i), (s.Taps-1)*s.Dilation+1
		room := s.Pad + size + s.PadAfter - reach
		if ceil {
			room += s.Stride - 1
		}
		if room < 0 {
			return nil, blame("X", tensor.ErrShape, "axis %d of %v is %d long with its padding, and the window spans %d",
				2+i, x, s.Pad+size+s.PadAfter, reach)
		}
		positions := room/s.Stride + 1
		if ceil && (positions-1)*s.Stride >= s.Pad+size {
			positions--
		}
		shape = append(shape, positions)
	}
	return shape, nil
}

func ones(n int) []int { return slices.Repeat([]int{1}, n) }
