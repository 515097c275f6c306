package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/examples/internal/safetensors"
)

type config struct {
	Layers    int     `json:"n_layer"`
	Heads     int     `json:"n_head"`
	Width     int     `json:"n_embd"`
	Positions int     `json:"n_positions"`
	Epsilon   float64 `json:"layer_norm_epsilon"`
	End       int64   `json:"eos_token_id"`
}

func readConfig(folder string) (c config, err error) {
	path := filepath.Join(folder, configFile)
	if err := readJSON(path, &c); err != nil {
		return c, err
	}
	if min(c.Layers, c.Heads, c.Width, c.Positions) < 1 {
		return c, fmt.Errorf("%s does not describe a GPT-2", path)
	}
	return c, nil
}

func readJSON(path string, value any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, value); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// loadModel loads an export if there is one, and otherwise builds the same from the folder's weights.
func loadModel(folder, export string, c config) (*graph.Model, error) {
	if export != "" {
		return graph.Load(export)
	}
	weights, err := safetensors.Open(filepath.Join(folder, weightsFile))
	if err != nil {
		return nil, err
	}
	g := gpt2{Builder: graph.NewBuilder(23), config: c, weights: weights}
	if !weights.Has("wte.weight") {
		g.prefix = "transformer."
	}
	model, err := g.build()
	return model, cmp.Or(weights.Close(), err)
}

type gpt2 struct {
	*graph.Builder
	config
	weights *safetensors.File
	prefix  string
}

func (g gpt2) build() (*graph.Model, error) {
	ids, positions := g.Input("input_ids", tensor.Int64, 1, -1), g.Input("position_ids", tensor.Int64, 1, -1)
	embeddings := g.weight("wte.weight")
	x := g.Op("Add", nil, g.Op("Gather", nil, embeddings, ids), g.Op("Gather", nil, g.weight("wpe.weight"), positions))
	for layer := range g.Layers {
		name := fmt.Sprintf("h.%d.", layer)
		attended := g.attend(layer, g.linear(name+"attn.c_attn", g.norm(name+"ln_1", x)))
		x = g.Op("Add", nil, x, g.linear(name+"attn.c_proj", attended))
		hidden := g.Op("Gelu", graph.Attrs{"approximate": "tanh"}, g.linear(name+"mlp.c_fc", g.norm(name+"ln_2", x)))
		x = g.Op("Add", nil, x, g.linear(name+"mlp.c_proj", hidden))
	}
	g.Output("logits", g.Op("MatMul", nil, g.norm("ln_f", x), g.Op("Transpose", nil, embeddings)))
	return g.Model()
}

// attend adds a layer's cache to the inputs and the outputs.
func (g gpt2) attend(layer int, qkv graph.Ref) graph.Ref {
	pastKey, presentKey := cacheNames(layer, "key")
	pastValue, presentValue := cacheNames(layer, "value")
	shape := []int{1, g.Heads, -1, g.Width / g.Heads}
	in := g.OpN("Split", 3, graph.Attrs{"axis": 2, "num_outputs": 3}, qkv)
	noMask := graph.Ref{}
	in = append(in, noMask, g.Input(pastKey, tensor.Float32, shape...), g.Input(pastValue, tensor.Float32, shape...))
	out := g.OpN("Attention", 3, graph.Attrs{"is_causal": 1, "q_num_heads": g.Heads, "kv_num_heads": g.Heads}, in...)
	g.Output(presentKey, out[1])
	g.Output(presentValue, out[2])
	return out[0]
}

func (g gpt2) linear(name string, x graph.Ref) graph.Ref {
	return g.Op("Add", nil, g.Op("MatMul", nil, x, g.weight(name+".weight")), g.weight(name+".bias"))
}

func (g gpt2) norm(name string, x graph.Ref) graph.Ref {
	return g.Op("LayerNormalization", graph.Attrs{"epsilon": g.Epsilon}, x, g.weight(name+".weight"), g.weight(name+".bias"))
}

func (g gpt2) weight(name string) graph.Ref { return g.Constant(g.weights.Tensor(g.prefix + name)) }
