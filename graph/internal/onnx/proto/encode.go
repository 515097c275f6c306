package proto

import (
	"maps"
	"math"
	"slices"

	"github.com/shale-go/shale/graph/internal/limit"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
	"google.golang.org/protobuf/encoding/protowire"
)

// message is a protobuf message being written.
type message []byte

func (m *message) number(field protowire.Number, x int64) {
	*m = protowire.AppendVarint(protowire.AppendTag(*m, field, protowire.VarintType), uint64(x))
}

func (m *message) bytes(field protowire.Number, b []byte) {
	*m = protowire.AppendBytes(protowire.AppendTag(*m, field, protowire.BytesType), b)
}

func (m *message) texts(field protowire.Number, list ...string) {
	for _, text := range list {
		m.bytes(field, []byte(text))
	}
}

// encode returns the file of a model that was built in Go. Such a model has no
// functions, each of its tensors is a file in memory, and its attributes have no types.
func encode(model *Model) (m message) {
	m.bytes(7, encodeGraph(model.Graph))
	for _, domain := range slices.Sorted(maps.Keys(model.Opsets)) {
		var opset message
		opset.texts(1, domain)
		opset.number(2, int64(model.Opsets[domain]))
		m.bytes(8, opset)
	}
	return m
}

func encodeGraph(g *Graph) (m message) {
	for _, n := range g.Nodes {
		m.bytes(1, encodeNode(n))
	}
	for _, t := range g.Initializers {
		m.bytes(5, t.source.content)
	}
	for _, in := range g.Inputs {
		m.bytes(11, encodeValueInfo(in))
	}
	for _, out := range g.Outputs {
		m.bytes(12, encodeValueInfo(out))
	}
	return m
}

func encodeNode(n *Node) (m message) {
	m.texts(1, n.Inputs...)
	m.texts(2, n.Outputs...)
	m.texts(3, n.Name)
	m.texts(4, n.OpType)
	for _, a := range n.Attributes {
		m.bytes(5, encodeAttribute(a))
	}
	m.texts(7, n.Domain)
	return m
}

func encodeAttribute(a *Attribute) (m message) {
	m.texts(1, a.Name)
	for _, x := range a.Floats {
		m = protowire.AppendFixed32(protowire.AppendTag(m, 7, protowire.Fixed32Type), math.Float32bits(x))
	}
	for _, x := range a.Ints {
		m.number(8, x)
	}
	m.texts(9, a.Strings...)
	switch {
	case a.Tensor != nil:
		m.bytes(5, a.Tensor.source.content)
	case a.Graph != nil:
		m.bytes(6, encodeGraph(a.Graph))
	case a.Type != nil:
		m.bytes(14, encodeType(*a.Type))
	}
	return m
}

func encodeValueInfo(info ValueInfo) (m message) {
	m.texts(1, info.Name)
	m.bytes(2, encodeType(info))
	return m
}

func encodeType(info ValueInfo) (m message) {
	var body message
	kind := protowire.Number(tensorKind)
	switch {
	case info.Optional:
		kind, info.Optional = optionalKind, false
		body.bytes(1, encodeType(info))
	case info.Sequence:
		kind, info.Sequence = sequenceKind, false
		body.bytes(1, encodeType(info))
	default:
		if body.number(1, int64(info.Type)); info.Shape != nil {
			body.bytes(2, encodeShape(info.Shape))
		}
	}
	m.bytes(kind, body)
	return m
}

func encodeShape(shape []Dimension) (m message) {
	for _, d := range shape {
		var dim message
		if d.Size >= 0 {
			dim.number(1, d.Size)
		} else {
			dim.texts(2, d.Name)
		}
		m.bytes(1, dim)
	}
	return m
}

// EncodeTensor returns the TensorProto of a tensor in host memory.
func EncodeTensor(name string, t tensor.Tensor) ([]byte, error) {
	t, err := dense(t)
	if err != nil {
		return nil, err
	}
	raw, err := t.Span().Bytes()
	if err != nil {
		return nil, err
	}
	if isPacked(t.DType()) {
		raw = pack(raw, t.DType())
	}
	var m message
	for _, size := range t.Shape() {
		m.number(tensorDims, int64(size))
	}
	m.number(tensorType, int64(DataTypeOf(t.DType())))
	m.texts(tensorName, name)
	m.bytes(tensorRaw, raw)
	return m, nil
}

func dense(t tensor.Tensor) (tensor.Tensor, error) {
	if t.Err() != nil || t.IsDense() {
		return t, t.Err()
	}
	copied, err := limit.NewOnHost(tensor.Dense(t.DType(), t.Shape()...))
	if err != nil {
		return t, err
	}
	return copied, tensile.Copy(nil, copied, t)
}
