// Package npy decodes and encodes NumPy's array files.
package npy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shale-go/shale/tensile/tensor"
)

// ErrFormat means that the data is not an array that shale can use.
var ErrFormat = errors.New("not a numeric array as numpy.save writes it")

// header matches the magic, the version, the header's length and its dictionary.
var header = regexp.MustCompile(`(?s)^.NUMPY.{3,6}` +
	`\{'descr': '([<>|])(\w+)', 'fortran_order': (True|False), 'shape': \(([\d, ]*)\),? ?\} *\n`)

var dtypes = map[string]tensor.DType{
	"b1": tensor.Bool,
	"i1": tensor.Int8, "i2": tensor.Int16, "i4": tensor.Int32, "i8": tensor.Int64,
	"u1": tensor.Uint8, "u2": tensor.Uint16, "u4": tensor.Uint32, "u8": tensor.Uint64,
	"f2": tensor.Float16, "f4": tensor.Float32, "f8": tensor.Float64,
}

// Decode returns the array as a dense tensor, whatever its order of bytes and of axes.
func Decode(file []byte) (tensor.Tensor, error) {
	match := header.FindSubmatch(file)
	if match == nil {
		return tensor.Tensor{}, ErrFormat
	}
	bigEndian, fortran, data := string(match[1]) == ">", string(match[3]) == "True", file[len(match[0]):]
	dtype, ok := dtypes[string(match[2])]
	if !ok {
		return tensor.Tensor{}, fmt.Errorf("%w: its type is %s", ErrFormat, match[2])
	}
	var shape []int
	for _, field := range strings.Fields(strings.ReplaceAll(string(match[4]), ",", " ")) {
		size, err := strconv.Atoi(field)
		if err != nil {
			return tensor.Tensor{}, fmt.Errorf("%w: %w", ErrFormat, err)
		}
		shape = append(shape, size)
	}
	layout := tensor.Dense(dtype, shape...)
	if err := layout.Err(); err != nil {
		return tensor.Tensor{}, err
	}
	if layout.Extent() != len(data) {
		return tensor.Tensor{}, fmt.Errorf("%w: %v takes %d bytes, and the file has %d",
			ErrFormat, layout, layout.Extent(), len(data))
	}

	t := tensor.New(dtype, shape...)
	dense, err := t.Span().Bytes()
	if err != nil {
		return tensor.Tensor{}, err
	}
	size := dtype.Size()
	for i := range t.Len() {
		from := i
		if fortran {
			from = columnMajor(i, shape)
		}
		element := dense[i*size:][:size]
		copy(element, data[from*size:])
		if bigEndian {
			slices.Reverse(element)
		}
	}
	return t, nil
}

// columnMajor returns where Fortran keeps the element that is i-th in row-major order.
func columnMajor(i int, shape []int) int {
	position := 0
	for _, size := range slices.Backward(shape) {
		position = position*size + i%size
		i /= size
	}
	return position
}
