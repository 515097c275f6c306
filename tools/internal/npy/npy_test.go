package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/shale-go/shale/tensile/tensor"
)

func file(descr, fortran, shape, data string) []byte {
	dictionary := fmt.Sprintf("%-181s\n", fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }", descr, fortran, shape))
	start := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(dictionary)))
	return append(start, dictionary+data...)
}

func TestDecode(t *testing.T) {
	for _, c := range []struct {
		name  string
		file  []byte
		shape []int
		want  []int16
	}{
		{"scalar", file("<i2", "False", "()", "\x01\x02"), nil, []int16{0x0201}},
		{"empty", file("<i2", "True", "(0, 3)", ""), []int{0, 3}, nil},
		{"big-endian", file(">i2", "False", "(2,)", "\x01\x02\xff\xfe"), []int{2}, []int16{0x0102, -2}},
		{"Python 2", file("<i2", "False", "(1L, 1L)", "\x01\x02"), []int{1, 1}, []int16{0x0201}},
		{"format 2, reordered", []byte("\x93NUMPY\x02\x00\x33\x00\x00\x00" +
			`{"shape":(1,),"fortran_order":False,"descr":"<i2"}` + "\n\x01\x02"), []int{1}, []int16{0x0201}},
		{"Fortran", file("<i2", "True", "(2, 1, 3)", "\x01\x00\x04\x00\x02\x00\x05\x00\x03\x00\x06\x00"),
			[]int{2, 1, 3}, []int16{1, 2, 3, 4, 5, 6}},
	} {
		array, err := Decode(c.file)
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		got, err := tensor.Data[int16](array)
		if err != nil || !slices.Equal(got, c.want) || !slices.Equal(array.Shape(), c.shape) {
			t.Errorf("%s: got %v %v, %v; want %v %v", c.name, array.Shape(), got, err, c.shape, c.want)
		}
	}
}

func TestBadFiles(t *testing.T) {
	whole := file("<f4", "False", "(2,)", "12345678")
	bad := [][]byte{file("<U1", "False", "(1,)", "1234"), file("<f4", "False", "(1000000000000,)", "1234")}
	for size := range whole {
		bad = append(bad, whole[:size])
	}
	for _, data := range bad {
		if _, err := Decode(data); !errors.Is(err, ErrFormat) {
			t.Errorf("%q: got %v, want ErrFormat", data, err)
		}
	}
}
