package graph

import (
	"fmt"
	"io"

	"github.com/shale-go/shale/graph/internal/onnx/proto"
	"github.com/shale-go/shale/tensile/tensor"
)

// ReadTensor reads an ONNX TensorProto, as the .pb files of ONNX's test data
// hold. The name is often empty.
func ReadTensor(r io.Reader) (name string, t tensor.Tensor, err error) {
	content, err := io.ReadAll(r)
	if err != nil {
		return "", t, err
	}
	decoded, err := proto.DecodeTensor(content)
	if err != nil {
		return "", t, fmt.Errorf("not an ONNX tensor file: %w", err)
	}
	t, err = decoded.Read()
	return decoded.Name, t, err
}

// WriteTensor writes a tensor in host memory as an ONNX TensorProto.
func WriteTensor(w io.Writer, name string, t tensor.Tensor) error {
	return WriteValue(w, Port{Name: name}, t)
}

// ReadValue reads the value of a port: a TensorProto, a SequenceProto or an
// OptionalProto, as its Sequence and Optional say. The files do not tell which they are.
func ReadValue(r io.Reader, port Port) (tensor.Value, error) {
	content, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	v, err := proto.DecodeValue(content, port.declaration())
	if err != nil {
		return nil, fmt.Errorf("not an ONNX tensor file for %v: %w", port, err)
	}
	return v, nil
}

// WriteValue writes what [ReadValue] reads. The tensors must be in host memory.
func WriteValue(w io.Writer, port Port, v tensor.Value) error {
	content, err := proto.EncodeValue(port.declaration(), v)
	if err != nil {
		return err
	}
	_, err = w.Write(content)
	return err
}
