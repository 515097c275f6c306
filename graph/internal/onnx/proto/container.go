package proto

import (
	"fmt"

	"github.com/shale-go/shale/tensile/tensor"
	"google.golang.org/protobuf/encoding/protowire"
)

// The fields of a SequenceProto and of an OptionalProto, and the kinds that they hold.
const (
	containerName, containerKind, containerTensor, containerSequence = 1, 2, 3, 5

	kindTensor, kindSequence = 1, 3
)

// DecodeValue decodes a file that holds a value of the kind that info declares.
func DecodeValue(content []byte, info ValueInfo) (tensor.Value, error) {
	var tensors []*Tensor
	var present bool
	if err := InMemory(content).decode(func(d *decoder) { tensors, present = d.value(d.whole(), info) }); err != nil || !present {
		return nil, err
	}
	list := make(tensor.Sequence, len(tensors))
	for i, t := range tensors {
		var err error
		if list[i], err = t.Read(); err != nil {
			return nil, err
		}
	}
	if info.Sequence {
		return list, nil
	}
	return list[0], nil
}

func (d *decoder) value(message field, info ValueInfo) (tensors []*Tensor, present bool) {
	if !info.Optional && !info.Sequence {
		return []*Tensor{d.tensor(message)}, true
	}
	want := protowire.Number(containerTensor)
	if info.Optional && info.Sequence {
		want = containerSequence
	}
	for f := range d.fields(message) {
		switch {
		case f.number == containerName && f.wire == protowire.BytesType, f.number == containerKind:
		case f.number != want:
			d.fail(fmt.Errorf("it holds another kind of value (field %d)", f.number))
		case info.Optional:
			tensors, present = d.value(f, ValueInfo{Sequence: info.Sequence})
		default:
			tensors = append(tensors, d.tensor(f))
		}
	}
	return tensors, present || !info.Optional
}

// EncodeValue returns the message of a value of the kind that info declares.
func EncodeValue(info ValueInfo, v tensor.Value) ([]byte, error) {
	t, isTensor := v.(tensor.Tensor)
	list, isSequence := v.(tensor.Sequence)
	var members []tensor.Value
	kind, number := int64(kindTensor), protowire.Number(containerTensor)
	switch {
	case info.Optional:
		if info.Sequence {
			kind, number = kindSequence, containerSequence
		}
		if v != nil {
			members = append(members, v)
		}
	case info.Sequence && isSequence:
		for _, t := range list {
			members = append(members, t)
		}
	case !info.Sequence && isTensor:
		return EncodeTensor(info.Name, t)
	default:
		return nil, fmt.Errorf("%w: a %T is not the kind of value that the port has", tensor.ErrDType, v)
	}
	var m message
	m.texts(containerName, info.Name)
	m.number(containerKind, kind)
	for _, member := range members {
		content, err := EncodeValue(ValueInfo{Sequence: info.Optional && info.Sequence}, member)
		if err != nil {
			return nil, err
		}
		m.bytes(number, content)
	}
	return m, nil
}
