package dnn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A line is a "shale dnn" command, with MIOpenDriver's flags.
type line string

var typeSuffixes = map[tensor.DType]string{
	tensor.Float16: "fp16", tensor.BFloat16: "bfp16", tensor.Float64: "fp64", tensor.Int8: "int8", tensor.Uint8: "int8",
}

// newLine starts the line for a verb, on data of type t.
func newLine(verb string, t tensor.DType) line { return line("shale dnn " + verb + typeSuffixes[t]) }

// with adds flags and their values, in turn. A bool becomes 0 or 1.
func (l line) with(words ...any) line {
	for _, word := range words {
		switch word {
		case false:
			word = 0
		case true:
			word = 1
		}
		l += line(" " + fmt.Sprint(word))
	}
	return l
}

// joined returns the values with a separator between them.
func joined(values []int, separator string) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(values), "[]"), " ", separator)
}

// spelled returns a layout's shape and strides as --input takes them: 2x3x4,12x4x1.
func spelled(l tensor.Layout) string { return joined(l.Shape(), "x") + "," + joined(l.Strides(), "x") }

// layoutName returns the nearer of NCHW and NHWC, or of NCDHW and NDHWC for three spatial axes.
func layoutName(l tensor.Layout) string {
	spatial := "HW"
	if l.Rank() == 5 {
		spatial = "DHW"
	}
	if l.Stride(1) == 1 && !l.IsDense() {
		return "N" + spatial + "C"
	}
	return "NC" + spatial
}

// around returns how many positions the axes outside one axis have in memory, and how many those inside it have.
func around(l tensor.Layout, axis int) (outer, inner int) {
	outer, inner = 1, 1
	for other, size := range l.Shape() {
		if other != axis && l.Stride(other) < l.Stride(axis) {
			inner *= size
		} else if other != axis {
			outer *= size
		}
	}
	return outer, inner
}

// direction adds -F, as the verbs with one backward direction have it.
func (l line) direction(backward bool) line {
	if backward {
		return l.with("-F", 2)
	}
	return l.with("-F", 1)
}

// image adds the flags that give a layout: -n -c -H -W where they can, and otherwise --input.
func (l line) image(x tensor.Layout) line {
	plain := x.IsDense() || x.Matches(ChannelsLast(x.DType(), x.Shape()...))
	if x.Rank() == 0 {
		return l.with("--input", 1)
	}
	if x.Rank() != 4 || !plain {
		return l.with("--input", spelled(x))
	}
	return l.with("-n", x.Dim(0), "-c", x.Dim(1), "-H", x.Dim(2), "-W", x.Dim(3), "--layout", layoutName(x))
}

// spatial adds name_d, name_h and name_w, or as many of the last of them as there are values.
func (l line) spatial(name string, values []int) line {
	for i, value := range values {
		l = l.with(name+[]string{"_d", "_h", "_w"}[3-len(values)+i], value)
	}
	return l
}

// window adds a window's flags, given the names of those for its size and its stride.
func (l line) window(size, stride string, slides []problem.Slide) line {
	var w window
	for _, s := range slides {
		w.taps, w.stride, w.dilation = append(w.taps, s.Taps), append(w.stride, s.Stride), append(w.dilation, s.Dilation)
		w.pad, w.padAfter = append(w.pad, s.Pad), append(w.padAfter, s.PadAfter)
	}
	l = l.spatial(size, w.taps).spatial(stride, w.stride).spatial("--pad", w.pad)
	if !slices.Equal(w.dilation, ones(len(slides))) {
		l = l.spatial("--dilation", w.dilation)
	}
	if !slices.Equal(w.pad, w.padAfter) {
		l = l.with("--pad_after", joined(w.padAfter, ","))
	}
	return l
}
