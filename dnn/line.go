package dnn

import (
	"fmt"
	"strings"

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
