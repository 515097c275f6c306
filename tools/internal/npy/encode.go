package npy

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"
)

// Encode returns the file of an array of float64, whose values are in row-major order.
func Encode(shape []int, values []float64) []byte {
	const start, alignment = "\x93NUMPY\x01\x00", 64
	header := "{'descr': '<f8', 'fortran_order': False, 'shape': ("
	for _, size := range shape {
		header += fmt.Sprint(size, ",")
	}
	header += ")}"
	header += strings.Repeat(" ", alignment-1-(len(start)+2+len(header))%alignment) + "\n"
	file := append(binary.LittleEndian.AppendUint16([]byte(start), uint16(len(header))), header...)
	for _, x := range values {
		file = binary.LittleEndian.AppendUint64(file, math.Float64bits(x))
	}
	return file
}
