package onnx

import (
	"maps"
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
)

// An importer builds the instructions of one node, in any of its operator's
// forms, and returns the first output. It gives any others to [node.setOutput].
type importer func(n *node) *ir.Value

// A family lists operators by name. Outside the standard domain, the name is
// "domain.Operator".
type family map[string]importer

// A group is a family, as the manual lists it.
type group struct {
	title string
	family
}

var (
	groups []group
	// operators is every operator that shale has.
	operators = family{}
)

// The table is filled here because the operators that have subgraphs refer to it.
func init() {
	groups = []group{
		{"Constants", constants},
		{"Functions of one tensor", unaryOperators},
		{"Casts", casts},
		{"Activations", activations},
		{"Functions of several tensors", binaryOperators},
		{"Shapes", shapeOperators},
		{"Slices", sliceOperators},
		{"Gathers", gathers},
		{"Scatters", scatters},
		{"Searches", searches},
		{"Reductions", reductions},
		{"Products", products},
		{"Convolution and pooling", windows},
		{"Normalisation", normalizations},
		{"Attention", attentions},
		{"Recurrent layers", recurrences},
		{"Resampling", resamplers},
		{"Signals", signalOperators},
		{"Quantisation", quantizers},
		{"Losses", losses},
		{"Random numbers", randomOperators},
		{"Control flow", controlFlow},
		{"Sequences", sequences},
		{"Optionals", optionals},
		{"ONNX Runtime's fusions", runtimeFusions},
		{"ONNX Runtime's quantisation", runtimeQuantizers},
	}
	for _, g := range groups {
		maps.Copy(operators, g.family)
	}
}

// Operators returns the names of all the operators, in order.
func Operators() []string { return slices.Sorted(maps.Keys(operators)) }
