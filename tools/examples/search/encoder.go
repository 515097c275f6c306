package main

import (
	"context"
	"math"
	"path/filepath"
	"slices"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

// The files of a model, in its folder and on the hub alike.
const (
	modelFile      = "onnx/model.onnx"
	vocabularyFile = "vocab.txt"
)

// An encoder turns passages into unit vectors that lie close when the meanings do.
type encoder struct {
	vocabulary vocabulary
	program    *graph.Program // compiled once, for every batch and length
}

func newEncoder(folder string, dev *hipgo.Device) (*encoder, error) {
	words, err := readVocabulary(filepath.Join(folder, vocabularyFile))
	if err != nil {
		return nil, err
	}
	model, err := graph.Load(filepath.Join(folder, modelFile))
	if err != nil {
		return nil, err
	}
	program, err := graph.Compile(model, graph.WithDevice(dev))
	if err != nil {
		return nil, err
	}
	return &encoder{words, program}, nil
}

// embed runs the passages as one batch. None may be longer than the first.
func (e *encoder) embed(ctx context.Context, passages [][]int64) ([][]float32, error) {
	batch, length := len(passages), len(passages[0])+2
	ids := make([]int64, batch*length)
	mask := make([]int64, batch*length)
	for i, passage := range passages {
		for j, id := range slices.Concat([]int64{e.vocabulary[first]}, passage, []int64{e.vocabulary[last]}) {
			ids[i*length+j], mask[i*length+j] = id, 1
		}
	}

	out, err := e.program.Run(ctx, graph.Values{
		"input_ids":      tensor.From(ids, batch, length),
		"attention_mask": tensor.From(mask, batch, length),
		"token_type_ids": tensor.New(tensor.Int64, batch, length),
	})
	if err != nil {
		return nil, err
	}
	hidden, err := tensor.Data[float32](out["last_hidden_state"])
	if err != nil {
		return nil, err
	}

	width := len(hidden) / (batch * length)
	vectors := make([][]float32, batch)
	for i, passage := range passages {
		unpadded := hidden[i*length*width:][:(len(passage)+2)*width]
		vectors[i] = meanDirection(unpadded, width)
	}
	return vectors, nil
}

// meanDirection returns the mean of rows of the given width, scaled to length 1.
func meanDirection(rows []float32, width int) []float32 {
	sum := make([]float32, width)
	for row := range slices.Chunk(rows, width) {
		for i, x := range row {
			sum[i] += x
		}
	}
	length := float32(math.Sqrt(float64(dot(sum, sum))))
	for i := range sum {
		sum[i] /= length
	}
	return sum
}

func dot(a, b []float32) float32 {
	var sum float32
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}
