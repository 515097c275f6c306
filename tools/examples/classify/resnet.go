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
	Depths []int          `json:"depths"` // blocks in each stage
	Labels map[int]string `json:"id2label"`
}

func readConfig(folder string) (c config, err error) {
	path := filepath.Join(folder, configFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return c, err
	}
	if err := json.Unmarshal(text, &c); err != nil {
		return c, fmt.Errorf("%s: %w", path, err)
	}
	if len(c.Labels) == 0 {
		return c, fmt.Errorf("%s has no labels, under id2label", path)
	}
	return c, nil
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
	model, err := resnet{graph.NewBuilder(21), weights}.build(c.Depths)
	return model, cmp.Or(weights.Close(), err)
}

type resnet struct {
	*graph.Builder
	weights *safetensors.File
}

func (r resnet) build(depths []int) (*graph.Model, error) {
	x := r.Input("image", tensor.Float32, -1, 3, side, side)
	x = r.Op("Relu", nil, r.conv("resnet.embedder.embedder", x, 2))
	x = r.Op("MaxPool", graph.Attrs{"kernel_shape": []int{3, 3}, "strides": []int{2, 2}, "pads": []int{1, 1, 1, 1}}, x)
	for stage, depth := range depths {
		for block := range depth {
			stride := 1
			if stage > 0 && block == 0 {
				stride = 2
			}
			x = r.bottleneck(fmt.Sprintf("resnet.encoder.stages.%d.layers.%d", stage, block), x, stride)
		}
	}
	x = r.Op("Flatten", nil, r.Op("GlobalAveragePool", nil, x))
	r.Output("logits", r.Op("Gemm", graph.Attrs{"transB": 1}, x, r.weight("classifier.1.weight"), r.weight("classifier.1.bias")))
	return r.Model()
}

func (r resnet) bottleneck(name string, x graph.Ref, stride int) graph.Ref {
	y := r.Op("Relu", nil, r.conv(name+".layer.0", x, 1))
	y = r.Op("Relu", nil, r.conv(name+".layer.1", y, stride))
	y = r.conv(name+".layer.2", y, 1)
	if r.weights.Has(name + ".shortcut.convolution.weight") {
		x = r.conv(name+".shortcut", x, stride)
	}
	return r.Op("Relu", nil, r.Op("Add", nil, y, x))
}

// conv adds a convolution and its batch normalisation, which the compiler folds into it.
func (r resnet) conv(name string, x graph.Ref, stride int) graph.Ref {
	w := r.weights.Tensor(name + ".convolution.weight")
	pad := w.Dim(w.Rank()-1) / 2
	in := []graph.Ref{r.Op("Conv", graph.Attrs{"strides": []int{stride, stride}, "pads": []int{pad, pad, pad, pad}}, x, r.Constant(w))}
	for _, part := range []string{"weight", "bias", "running_mean", "running_var"} {
		in = append(in, r.weight(name+".normalization."+part))
	}
	return r.Op("BatchNormalization", nil, in...)
}

func (r resnet) weight(name string) graph.Ref { return r.Constant(r.weights.Tensor(name)) }
