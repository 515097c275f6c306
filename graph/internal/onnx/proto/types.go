package proto

import (
	"fmt"

	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/tensile/tensor"
	"google.golang.org/protobuf/encoding/protowire"
)

// DataType is ONNX's number for an element type.
type DataType int64

var dataTypes = [...]struct {
	name  string // as ONNX spells it
	dtype tensor.DType
}{
	{"UNDEFINED", 0}, {"FLOAT", tensor.Float32}, {"UINT8", tensor.Uint8}, {"INT8", tensor.Int8},
	{"UINT16", tensor.Uint16}, {"INT16", tensor.Int16}, {"INT32", tensor.Int32}, {"INT64", tensor.Int64},
	{"STRING", 0}, {"BOOL", tensor.Bool}, {"FLOAT16", tensor.Float16}, {"DOUBLE", tensor.Float64},
	{"UINT32", tensor.Uint32}, {"UINT64", tensor.Uint64},
	{"COMPLEX64", tensor.Complex64}, {"COMPLEX128", tensor.Complex128}, {"BFLOAT16", tensor.BFloat16},
	{"FLOAT8E4M3FN", tensor.Float8E4M3FN}, {"FLOAT8E4M3FNUZ", tensor.Float8E4M3FNUZ},
	{"FLOAT8E5M2", tensor.Float8E5M2}, {"FLOAT8E5M2FNUZ", tensor.Float8E5M2FNUZ},
	{"UINT4", tensor.Uint4}, {"INT4", tensor.Int4}, {"FLOAT4E2M1", tensor.Float4E2M1},
	{"FLOAT8E8M0", tensor.Float8E8M0}, {"UINT2", tensor.Uint2}, {"INT2", tensor.Int2},
}

// DType returns the element type that t stands for.
func (t DataType) DType() (tensor.DType, error) {
	switch {
	case t <= 0:
		return 0, fmt.Errorf("%w: an element type is missing", errs.ErrModel)
	case int(t) >= len(dataTypes):
		return 0, fmt.Errorf("%w: element type %d", errs.ErrUnsupported, t)
	case dataTypes[t].dtype == 0:
		return 0, fmt.Errorf("%w: element type %s", errs.ErrUnsupported, dataTypes[t].name)
	}
	return dataTypes[t].dtype, nil
}

// DataTypeOf returns ONNX's number for dtype.
func DataTypeOf(dtype tensor.DType) DataType {
	for t, known := range dataTypes {
		if known.dtype == dtype {
			return DataType(t)
		}
	}
	return 0
}

// DataTypeNamed returns the type of a name such as "FLOAT", or 0.
func DataTypeNamed(name string) DataType {
	for t, known := range dataTypes {
		if known.name == name {
			return DataType(t)
		}
	}
	return 0
}

// ValueInfo is a ValueInfoProto: what a graph declares of an input or output.
type ValueInfo struct {
	Name string
	// Type and Shape describe the tensor, or those in the sequence or optional.
	Type  DataType
	Shape []Dimension // nil if even the rank is unknown

	Sequence, Optional bool
}

// Dimension is the declared length of an axis.
type Dimension struct {
	Size int64 // negative unless fixed
	Name string
}

func (d *decoder) valueInfo(message field) ValueInfo {
	var info ValueInfo
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			info.Name = d.text(f)
		case 2:
			d.valueType(f, &info)
		}
	}
	return info
}

// The fields of a TypeProto.
const tensorKind, sequenceKind, optionalKind = 1, 4, 9

func (d *decoder) valueType(message field, info *ValueInfo) {
	for kind := range d.fields(message) {
		if kind.number != tensorKind && kind.number != sequenceKind && kind.number != optionalKind {
			continue
		}
		info.Sequence = info.Sequence || kind.number == sequenceKind
		info.Optional = info.Optional || kind.number == optionalKind
		for f := range d.fields(kind) {
			switch {
			case kind.number != tensorKind:
				d.valueType(f, info)
			case f.number == 1:
				info.Type = DataType(f.value)
			case f.number == 2:
				info.Shape = d.shape(f)
			}
		}
	}
}

func (d *decoder) shape(message field) []Dimension {
	shape := []Dimension{}
	for axis := range d.fields(message) {
		dim := Dimension{Size: -1}
		for f := range d.fields(axis) {
			switch {
			case f.number == 1 && f.wire == protowire.VarintType:
				dim.Size = int64(f.value)
			case f.number == 2:
				dim.Name = d.text(f)
			}
		}
		shape = append(shape, dim)
	}
	return shape
}
