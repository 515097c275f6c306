package proto

import (
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/tensile/tensor"
	"google.golang.org/protobuf/encoding/protowire"
)

// Tensor is a TensorProto, whose elements stay in the file until Read.
type Tensor struct {
	Name string
	Type DataType
	Dims []int64

	source   *File
	raw      extent
	lists    []field           // of elements in float_data, int32_data and the like
	external map[string]string // location, offset and length
	inline   []byte            // raw's bytes, if they are few
}

// maxInline is the size in bytes up to which a tensor is read while decoding:
// a model has thousands of tiny constants, and opening the file for each is slow.
const maxInline = 256

// The fields of a TensorProto.
const (
	tensorDims, tensorType, tensorName, tensorRaw, tensorExternal = 1, 2, 8, 9, 13

	floatData, int32Data, int64Data, doubleData, uint64Data = 4, 5, 7, 10, 11
)

func (d *decoder) tensor(message field) *Tensor {
	t := &Tensor{source: d.source}
	for f := range d.fields(message) {
		switch f.number {
		case tensorDims:
			t.Dims = d.appendInts(t.Dims, f)
		case tensorType:
			t.Type = DataType(f.value)
		case tensorName:
			t.Name = d.text(f)
		case tensorRaw:
			if t.raw, t.inline = f.body, nil; f.body.length <= maxInline {
				t.inline = []byte(d.text(f))
			}
		case floatData, int32Data, int64Data, doubleData, uint64Data:
			t.lists = append(t.lists, f)
		case tensorExternal:
			if t.external == nil {
				t.external = map[string]string{}
			}
			key, value := d.pair(f)
			if t.external[key] = value; key == "location" && d.locations != nil {
				d.locations[value] = true
			}
		}
	}
	return t
}

// DecodeTensor decodes a file that holds one TensorProto.
func DecodeTensor(content []byte) (*Tensor, error) {
	var t *Tensor
	err := InMemory(content).decode(func(d *decoder) { t = d.tensor(d.whole()) })
	return t, err
}

// Layout returns t's type and shape, having checked that the file has room for
// its elements. So a false shape allocates nothing.
func (t *Tensor) Layout() (tensor.Layout, error) {
	layout, err := t.layout()
	if err != nil {
		return layout, fmt.Errorf("tensor %q: %w", t.Name, err)
	}
	return layout, nil
}

func (t *Tensor) layout() (tensor.Layout, error) {
	dtype, err := t.Type.DType()
	if err != nil {
		return tensor.Layout{}, err
	}
	shape := make([]int, len(t.Dims))
	for i, size := range t.Dims {
		shape[i] = int(size)
	}
	layout := tensor.Dense(dtype, shape...)
	if layout.Err() != nil {
		return layout, fmt.Errorf("%w: %w", errs.ErrModel, layout.Err())
	}
	if len(t.lists) == 0 || t.raw.length > 0 {
		_, _, err := t.locate(inFile(layout))
		return layout, err
	}
	var most int64 // each element takes a byte or more
	for _, list := range t.lists {
		most += max(list.body.length, 1)
	}
	if int64(inFile(layout).Len()) > most {
		return layout, fmt.Errorf("%w: it lists too few elements for %v", errs.ErrModel, layout)
	}
	return layout, nil
}

// locate returns the file in which t's raw bytes lie, and their offset.
func (t *Tensor) locate(layout tensor.Layout) (*File, int64, error) {
	want := int64(layout.Extent())
	if t.external == nil {
		if t.raw.length != want {
			return nil, 0, fmt.Errorf("%w: %v needs %d bytes, and it has %d", errs.ErrModel, layout, want, t.raw.length)
		}
		return t.source, t.raw.offset, nil
	}
	file, err := t.source.sibling(t.external["location"])
	if err != nil {
		return nil, 0, err
	}
	var offset int64
	if text, ok := t.external["offset"]; ok {
		if offset, err = strconv.ParseInt(text, 10, 64); err != nil || offset < 0 {
			return nil, 0, fmt.Errorf("%w: %q is no offset", errs.ErrModel, text)
		}
	}
	if text, ok := t.external["length"]; ok && text != strconv.FormatInt(want, 10) {
		return nil, 0, fmt.Errorf("%w: %v needs %d bytes, and its length is %q", errs.ErrModel, layout, want, text)
	}
	if offset > file.size-want {
		return nil, 0, fmt.Errorf("%w: it needs %d bytes from offset %d of %s, which has only %d", errs.ErrModel, want, offset, file.name, file.size)
	}
	return file, offset, nil
}

// Read returns t's elements, in Go memory of their own.
func (t *Tensor) Read() (tensor.Tensor, error) {
	layout, err := t.Layout()
	if err != nil {
		return tensor.Tensor{}, err
	}
	out := tensor.New(layout.DType(), layout.Shape()...)
	return out, t.ReadInto(out)
}

// ReadInto writes t's elements to host memory that has t's Layout.
func (t *Tensor) ReadInto(out tensor.Tensor) error {
	into, err := out.Span().Bytes()
	if err == nil {
		stored := inFile(out.Layout)
		err = t.read(into[:stored.Extent()], stored)
	}
	if err != nil {
		return fmt.Errorf("tensor %q: %w", t.Name, err)
	}
	if isPacked(out.DType()) {
		unpack(into, out.DType())
	}
	if out.DType() == tensor.Bool {
		for i, b := range into {
			into[i] = min(b, 1)
		}
	}
	return nil
}

func (t *Tensor) read(into []byte, layout tensor.Layout) error {
	switch {
	case len(t.lists) > 0 && t.raw.length == 0:
		return t.source.decode(func(d *decoder) { d.readLists(into, t.lists, layout) })
	case t.external == nil && len(t.inline) == len(into):
		copy(into, t.inline)
		return nil
	}
	file, offset, err := t.locate(layout)
	if err != nil {
		return err
	}
	return file.readInto(into, offset)
}

// readLists stores the low bytes of each listed number, which for halves in
// int32_data are their bits.
func (d *decoder) readLists(into []byte, lists []field, layout tensor.Layout) {
	width := layout.DType().Size()
	if layout.DType().IsComplex() {
		width /= 2
	}
	filled := 0
	for _, list := range lists {
		wire := protowire.VarintType
		switch list.number {
		case floatData:
			wire = protowire.Fixed32Type
		case doubleData:
			wire = protowire.Fixed64Type
		}
		for number := range d.numbers(list, wire) {
			var bytes [8]byte
			binary.LittleEndian.PutUint64(bytes[:], number)
			copy(into[min(filled, len(into)):], bytes[:width])
			filled += width
		}
	}
	if filled != len(into) {
		d.fail(fmt.Errorf("it lists %d numbers, and %v has %d", filled/width, layout, len(into)/width))
	}
}
