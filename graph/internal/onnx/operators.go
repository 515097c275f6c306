package onnx

import (
	"maps"

	"github.com/shale-go/shale/graph/internal/ir"
)

// An importer builds the instructions of one node, in any of its operator's
// forms, and returns the first output. It gives any others to [node.setOutput].
type importer func(n *node) *ir.Value

// A family lists operators by name. Outside the standard domain, the name is
// "domain.Operator".
type family map[string]importer

// operators is every operator that shale has.
var operators = join(
	constants,
	unaryOperators,
	casts,
	activations,
	binaryOperators,
	shapeOperators,
	sliceOperators,
	gathers,
	scatters,
	searches,
	reductions,
	products,
	windows,
	normalizations,
	attentions,
	resamplers,
	signalOperators,
	quantizers,
	losses,
	randomOperators,
	runtimeFusions,
	sequences,
	optionals,
)

func join(families ...family) family {
	all := family{}
	for _, f := range families {
		maps.Copy(all, f)
	}
	return all
}
