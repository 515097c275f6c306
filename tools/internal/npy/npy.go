// Package npy decodes and encodes NumPy's array files.
package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// ErrFormat means that the data is not an array that shale can use.
var ErrFormat = errors.New("not a numeric array as numpy.save writes it")

// The entries of the header's dictionary, which other writers order and space in their own ways.
var (
	descrEntry = regexp.MustCompile(`['"]descr['"]\s*:\s*['"]([<>|=]?)([^'"]+)['"]`)
	orderEntry = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeEntry = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d,L ]*)\)`)
)

// split returns a file's dictionary and its elements.
func split(file []byte) (header, data []byte, err error) {
	rest, ok := bytes.CutPrefix(file, []byte("\x93NUMPY"))
	switch {
	case bytes.HasPrefix(file, []byte("PK")):
		return nil, nil, fmt.Errorf("%w: it is an archive, as numpy.savez writes; save each array by itself", ErrFormat)
	case !ok || len(rest) < 6:
		return nil, nil, ErrFormat
	case rest[0] < 1 || rest[0] > 3:
		return nil, nil, fmt.Errorf("%w: its format is %d.%d, and 1 to 3 are known", ErrFormat, rest[0], rest[1])
	}
	length, start := int64(binary.LittleEndian.Uint32(rest[2:])), 6
	if rest[0] == 1 {
		length, start = length&0xffff, 4
	}
	if rest = rest[start:]; length > int64(len(rest)) {
		return nil, nil, fmt.Errorf("%w: it is cut short", ErrFormat)
	}
	return rest[:length], rest[length:], nil
}

var dtypes = map[string]tensor.DType{
	"b1": tensor.Bool,
	"i1": tensor.Int8, "i2": tensor.Int16, "i4": tensor.Int32, "i8": tensor.Int64,
	"u1": tensor.Uint8, "u2": tensor.Uint16, "u4": tensor.Uint32, "u8": tensor.Uint64,
	"f2": tensor.Float16, "f4": tensor.Float32, "f8": tensor.Float64,
}

// Decode returns the array as a dense tensor, whatever its order of bytes and of axes.
func Decode(file []byte) (tensor.Tensor, error) {
	header, data, err := split(file)
	if err != nil {
		return tensor.Tensor{}, err
	}
	descr, order, sizes := descrEntry.FindSubmatch(header), orderEntry.FindSubmatch(header), shapeEntry.FindSubmatch(header)
	if descr == nil || order == nil || sizes == nil {
		return tensor.Tensor{}, fmt.Errorf("%w: its header is %.100q", ErrFormat, bytes.TrimSpace(header))
	}
	bigEndian, fortran := string(descr[1]) == ">", string(order[1]) == "True"
	dtype, ok := dtypes[string(descr[2])]
	if !ok {
		return tensor.Tensor{}, fmt.Errorf("%w: its type is %q", ErrFormat, descr[2])
	}
	var shape []int
	for _, field := range strings.Fields(strings.ReplaceAll(string(sizes[1]), ",", " ")) {
		size, err := strconv.Atoi(strings.TrimSuffix(field, "L")) // as Python 2 wrote it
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

	return arrange(data, layout, bigEndian, fortran)
}

// arrange returns a copy of a file's elements in the host's order of bytes, and in a dense layout.
func arrange(data []byte, layout tensor.Layout, bigEndian, fortran bool) (tensor.Tensor, error) {
	stored := tensor.New(layout.DType(), layout.Shape()...)
	memory, err := stored.Span().Bytes()
	if err != nil {
		return tensor.Tensor{}, err
	}
	if copy(memory, data); bigEndian {
		for element := range slices.Chunk(memory, layout.DType().Size()) {
			slices.Reverse(element)
		}
	}
	if !fortran {
		return stored, nil
	}
	strides, stride := make([]int, layout.Rank()), 1
	for axis, size := range layout.Shape() {
		strides[axis], stride = stride, stride*size
	}
	t := tensor.New(layout.DType(), layout.Shape()...)
	return t, tensile.Copy(nil, t, tensor.View(stored.Span(), tensor.Strided(layout.DType(), layout.Shape(), strides)))
}
