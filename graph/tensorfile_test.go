package graph_test

import (
	"bytes"
	"io"
	"slices"
	"testing"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

func TestTensorFilesKeepTheirTypesFromAnyStrides(t *testing.T) {
	for _, dtype := range []tensor.DType{tensor.Float32, tensor.Float16, tensor.Float64, tensor.Int8, tensor.Int64, tensor.Int4, tensor.Uint2} {
		x := tensor.New(dtype, 3, 3)
		if err := tensile.Copy(nil, x, tensor.From([]int32{0, 1, 2, 3, 0, 1, 2, 3, 1}, 3, 3)); err != nil {
			t.Fatal(err)
		}
		var file bytes.Buffer
		if err := graph.WriteTensor(&file, "x", x.Permute(1, 0)); err != nil {
			t.Fatal(err)
		}
		name, got, err := graph.ReadTensor(&file)
		if err != nil || name != "x" || got.DType() != dtype || textOf(t, got) != "[3 3]:[0 3 2 1 0 3 2 1 1]" {
			t.Errorf("%v came back as %q, %s, %v", dtype, name, textOf(t, got), err)
		}
	}
	huge := tensor.Scalar[float32](1).Broadcast(1 << 50)
	wantError(t, graph.WriteTensor(io.Discard, "x", huge), hipgo.ErrOutOfMemory)
}

func TestBadTensorFilesAreRefused(t *testing.T) {
	floats := func(count int64, data ...[]byte) []byte {
		return slices.Concat(varint(1, count), varint(2, 1), slices.Concat(data...))
	}
	for phrase, file := range map[string][]byte{
		"element type is missing": nil,
		"cut short":               floats(2, field(9, oneAndTwo))[:9],
		"needs 12 bytes":          floats(3, field(9, oneAndTwo)),
		"too few elements":        floats(1<<40, field(4, oneAndTwo)),
		"it lists 2 numbers":      floats(1, field(4, oneAndTwo)),
		"negative":                floats(-2),
		`in the file "data"`:      floats(2, field(13, field(1, "location"), field(2, "data"))),
	} {
		_, _, err := graph.ReadTensor(bytes.NewReader(file))
		wantError(t, err, graph.ErrModel, phrase)
	}
}
