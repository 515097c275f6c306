package dnnverb

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/cli"
)

// image adds -n -c -H -W with the given defaults, and returns what reads them.
func (f flags) image(n, c, h, w int) func() []int {
	sizes := []*int{
		f.IntP("batchsize", "n", n, "images in the batch"),
		f.IntP("in_channels", "c", c, "channels of the input"),
		f.IntP("in_h", "H", h, "height of the input"),
		f.IntP("in_w", "W", w, "width of the input"),
	}
	return func() []int { return []int{*sizes[0], *sizes[1], *sizes[2], *sizes[3]} }
}

// input adds the flags that give an image's layout, in older logs and in newer ones.
func (f flags) input(n, c, h, w int) func(tensor.DType) (tensor.Layout, error) {
	sizes := f.image(n, c, h, w)
	depth := f.IntP("in_d", "D", 0, "depth of the input, which gives it three spatial axes")
	name := f.String("layout", "", "NCHW, NHWC, NCDHW or NDHWC")
	whole := f.String("input", "", "the shape, then strides or a layout's name: 1x3x31x31,2883x961x31x1")
	return func(t tensor.DType) (tensor.Layout, error) {
		if *whole != "" {
			l, err := parseLayout(t, *whole, *name)
			return l, cmp.Or(err, l.Err())
		}
		shape := sizes()
		if *depth != 0 {
			shape = slices.Insert(shape, 2, *depth)
		}
		l, err := namedLayout(t, *name, shape)
		return l, cmp.Or(err, l.Err())
	}
}

// spatial adds name_d, name_h and name_w, and returns what reads those that an image has axes for.
func (f flags) spatial(name, shorthands string, initial int, usage string) func(image tensor.Layout) []int {
	values := make([]int, 3)
	for i, axis := range []string{"depth", "height", "width"} {
		f.IntVarP(&values[i], name+"_"+axis[:1], nth(shorthands, i), initial, usage+" along the "+axis)
	}
	return func(image tensor.Layout) []int { return values[min(max(5-image.Rank(), 0), 3):] }
}

// padAfter adds the flag for uneven padding, which MIOpenDriver lacks.
func (f flags) padAfter() *[]int {
	return f.IntSlice("pad_after", nil, "the padding after the image along each axis, with commas, if it differs")
}

// alike returns a dense layout that is channels-last if image is.
func alike(image tensor.Layout, t tensor.DType, shape []int) tensor.Layout {
	if image.Stride(1) == 1 && !image.IsDense() {
		return dnn.ChannelsLast(t, shape...)
	}
	return tensor.Dense(t, shape...)
}

// namedLayout returns the dense layout of a shape [N, C, spatial…] that a name such as NHWC means.
func namedLayout(t tensor.DType, name string, shape []int) (tensor.Layout, error) {
	switch name {
	case "", "NCW", "NCHW", "NCDHW":
		return tensor.Dense(t, shape...), nil
	case "NWC", "NHWC", "NDHWC":
		return dnn.ChannelsLast(t, shape...), nil
	}
	return tensor.Layout{}, cli.Usagef("layout %q: want NCHW, NHWC, NCDHW or NDHWC", name)
}

// parseLayout reads a shape, and after a comma its strides or a layout's name: 1x3x31x31,NHWC.
func parseLayout(t tensor.DType, text, defaultName string) (tensor.Layout, error) {
	sizes, rest, _ := strings.Cut(text, ",")
	shape, err := parseList(sizes, "x")
	if err != nil {
		return tensor.Layout{}, err
	}
	if strides, err := parseList(rest, "x"); err == nil {
		return tensor.Strided(t, shape, strides), nil
	}
	return namedLayout(t, cmp.Or(rest, defaultName), shape)
}

func parseList(text, separator string) (values []int, err error) {
	for word := range strings.SplitSeq(text, separator) {
		value, err := strconv.Atoi(word)
		if err != nil {
			return nil, cli.Usagef("%q: want whole numbers, with %q between them", text, separator)
		}
		values = append(values, value)
	}
	return values, nil
}
