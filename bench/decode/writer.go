package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

// A writer always takes the likeliest token. Only the token, its position, the mask and the logits cross to or from the host.
type writer struct {
	program *graph.Program
	count   int
	caches  []cache
	in, out graph.Values
	largest *dnn.Reduction // on the host
}

// A cache is a layer's keys or values, in two buffers that take turns as input and output.
type cache struct {
	graph.Port
	present string
	spans   [2]hipgo.Span
}

func (c *cache) layout(tokens int) tensor.Layout {
	return tensor.Dense(c.DType, 1, c.Shape[1].Size, tokens, c.Shape[3].Size)
}

func (c *cache) holding(tokens int) tensor.Tensor {
	return tensor.View(c.spans[tokens%2], c.layout(tokens))
}

func newWriter(program *graph.Program, count int) (*writer, error) {
	w := &writer{program: program, count: count, in: graph.Values{}, out: graph.Values{}}
	for _, port := range program.Inputs() {
		name, isCache := strings.CutPrefix(port.Name, "past_key_values.")
		if !isCache {
			w.in[port.Name] = nil
			continue
		}
		if len(port.Shape) != 4 || !port.Shape[1].Fixed() || !port.Shape[3].Fixed() {
			return nil, fmt.Errorf("the input %v is not [batch, heads, tokens, size]", port)
		}
		c := cache{Port: port, present: "present." + name}
		for turn := range c.spans {
			buffer, err := program.Device().Alloc(c.layout(count).Extent())
			if err != nil {
				return nil, err
			}
			c.spans[turn] = buffer.Span()
		}
		w.caches = append(w.caches, c)
	}
	return w, nil
}

func (w *writer) write() ([]int64, error) {
	tokens, mask := []int64{0}, slices.Repeat([]int64{1}, w.count)
	for length := range w.count {
		for name, ids := range map[string][]int64{"input_ids": tokens[length:], "position_ids": {int64(length)}, "attention_mask": mask[:length+1]} {
			if _, taken := w.in[name]; taken {
				w.in[name] = tensor.From(ids, 1, len(ids))
			}
		}
		for i := range w.caches {
			c := &w.caches[i]
			w.in[c.Name], w.out[c.present] = c.holding(length), c.holding(length+1)
		}
		if err := w.program.RunInto(context.Background(), w.in, w.out); err != nil {
			return nil, err
		}
		token, err := w.likeliest(w.out["logits"])
		if err != nil {
			return nil, fmt.Errorf("the output logits: %w", err)
		}
		tokens = append(tokens, token)
	}
	return tokens[1:], nil
}

func (w *writer) likeliest(value tensor.Value) (token int64, err error) {
	logits, _ := value.(tensor.Tensor)
	var most [1]float32
	var best [1]int64
	args := dnn.ReductionArgs{X: logits.Reshape(logits.Len()), Y: tensor.From(most[:]), Indices: tensor.From(best[:])}
	if w.largest == nil {
		desc := dnn.ReductionDesc{X: args.X.Layout, Y: args.Y.Layout, Indices: args.Indices.Layout, Op: dnn.ReduceMax}
		if w.largest, err = dnn.NewReduction(nil, desc); err != nil {
			return 0, err
		}
	}
	err = w.largest.Forward(nil, args)
	return best[0], err
}
