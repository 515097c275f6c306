package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

// A decoder feeds a program one text. The keys and values of its tokens never leave the device.
type decoder struct {
	config
	program *graph.Program
	caches  []cache
	in, out graph.Values
	length  int // tokens so far
}

// A cache is a layer's keys or values, in two buffers that take turns as input and output.
type cache struct {
	past, present string
	buffers       [2]*hipgo.Buffer
}

// cacheNames returns an input's name and its output's, as Hugging Face's exports have them.
func cacheNames(layer int, kind string) (past, present string) {
	return fmt.Sprintf("past_key_values.%d.%s", layer, kind), fmt.Sprintf("present.%d.%s", layer, kind)
}

func newDecoder(program *graph.Program, c config, capacity int) (_ *decoder, err error) {
	d := &decoder{config: c, program: program, in: graph.Values{}, out: graph.Values{}}
	for i := range 2 * c.Layers {
		var kv cache
		kv.past, kv.present = cacheNames(i/2, []string{"key", "value"}[i%2])
		d.in[kv.past] = tensor.New(tensor.Float32, d.cacheLayout(0).Shape()...)
		d.caches = append(d.caches, kv)
		for turn := range kv.buffers {
			if d.caches[i].buffers[turn], err = program.Device().Alloc(d.cacheLayout(capacity).Extent()); err != nil {
				d.close()
				return nil, err
			}
		}
	}
	return d, nil
}

func (d *decoder) cacheLayout(tokens int) tensor.Layout {
	return tensor.Dense(tensor.Float32, 1, d.Heads, tokens, d.Width/d.Heads)
}

// step adds tokens to the text, and returns the logits of the next one, which the next step overwrites.
func (d *decoder) step(ctx context.Context, ids []int64) ([]float32, error) {
	positions := make([]int64, len(ids))
	for i := range positions {
		positions[i] = int64(d.length + i)
	}
	d.length += len(ids)
	d.in["input_ids"] = tensor.From(ids, 1, len(ids))
	for _, port := range d.program.Inputs() { // exports differ in these
		switch port.Name {
		case "position_ids":
			d.in[port.Name] = tensor.From(positions, 1, len(ids))
		case "attention_mask":
			d.in[port.Name] = tensor.From(slices.Repeat([]int64{1}, d.length), 1, d.length)
		}
	}
	for _, kv := range d.caches {
		d.out[kv.present] = tensor.View(kv.buffers[0].Span(), d.cacheLayout(d.length))
	}
	if old, ok := d.out["logits"].(tensor.Tensor); ok && old.Dim(1) != len(ids) {
		delete(d.out, "logits") // RunInto adds one of the new shape
	}

	if err := d.program.RunInto(ctx, d.in, d.out); err != nil {
		return nil, err
	}
	for i, kv := range d.caches {
		d.in[kv.past] = d.out[kv.present]
		slices.Reverse(d.caches[i].buffers[:])
	}
	logits, err := tensor.Data[float32](d.out["logits"])
	if err != nil {
		return nil, fmt.Errorf("the output logits: %w", err)
	}
	return logits[len(logits)-len(logits)/len(ids):], nil
}

func (d *decoder) close() {
	for _, kv := range d.caches {
		for _, buffer := range kv.buffers {
			if buffer != nil {
				buffer.Close()
			}
		}
	}
}
