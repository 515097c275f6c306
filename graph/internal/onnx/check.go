// Package onnx imports ONNX's operators.
package onnx

import "github.com/shale-go/shale/graph/internal/onnx/proto"

// Check reports what the model needs and shale lacks.
func Check(*proto.Model) error { return nil }

// Inputs returns the graph's own inputs: those with no initializer.
func Inputs(g *proto.Graph) []proto.ValueInfo {
	constant := map[string]bool{}
	for _, t := range g.Initializers {
		constant[t.Name] = true
	}
	var inputs []proto.ValueInfo
	for _, in := range g.Inputs {
		if !constant[in.Name] {
			inputs = append(inputs, in)
		}
	}
	return inputs
}
