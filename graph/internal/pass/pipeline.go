// Package pass holds the optimisations, a file for each.
package pass

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"

	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/hipgo"
)

// A Pass improves a graph, in time proportional to its length. Dead code goes
// after each, as part of [ir.Graph.Rewrite].
type Pass struct {
	Name string
	Run  func(g *ir.Graph)
}

// Pipeline lists the passes in order. Those that recognise patterns come before
// fusion, while each Map is still one operator.
var Pipeline = []Pass{
	{"equalities", useEqualities},
	{"algebra", rewrite(simplifyMap)},
	{"views", rewrite(simplifyView)},
	{"common subexpressions", mergeDuplicates},
	{"layernorm", rewrite(recognizeLayerNorm)},
	{"gelu", rewrite(recognizeGELU)},
	{"attention", rewrite(recognizeAttention)},
	{"unsigned", rewrite(preferUnsigned)},
	{"dequantisation", rewrite(delayDequantization)},
	{"integer products", rewrite(multiplyIntegers)},
	{"requantisation", rewrite(requantize)},
	{"zero points", rewrite(multiplyBytes)},
	{"projections", mergeProjections},
	{"padding", rewrite(foldPadding)},
	{"batchnorm", rewrite(foldBatchNorm)},
	{"masks", rewrite(narrowMask)},
	{"constants", rewrite(foldConstant)},
	{"scalars", rewrite(inlineScalars)},
	{"hoisting", rewrite(hoistAboveViews)},
	{"pointwise", rewrite(fusePointwise)},
	{"epilogues", rewrite(fuseEpilogue)},
	{"prologues", rewrite(fusePrologue)},
	{"distribution", rewrite(distributeMap)},
	{"layout", chooseOrders},
	{"concat", placeParts},
}

func rewrite(rule ir.Rule) func(*ir.Graph) { return func(g *ir.Graph) { g.Rewrite(rule) } }

// Run runs passes in order. Unless dump is nil, it writes the graph there
// before the first and after each, and verifies it.
func Run(g *ir.Graph, passes []Pass, dump io.Writer) error {
	for _, p := range slices.Concat([]Pass{{"import", func(*ir.Graph) {}}}, passes) {
		if err := g.Bounds.Context.Err(); err != nil {
			return err
		}
		if err := ir.Catch(func() { g.Each(p.Run) }); err != nil {
			return fmt.Errorf("optimising (%s): %w", p.Name, err)
		}
		hipgo.Logger().Log(context.Background(), slog.LevelDebug, "graph pass", "name", p.Name, "instructions", len(g.Instrs))
		if dump == nil {
			continue
		}
		if _, err := fmt.Fprintf(dump, "# after %s\n%v\n", p.Name, g); err != nil {
			return fmt.Errorf("writing the dump: %w", err)
		}
		if err := g.Verify(); err != nil {
			return fmt.Errorf("%w: the pass %q broke the graph: %w", errs.ErrInternal, p.Name, err)
		}
	}
	return nil
}

// WithLayers returns the Pipeline with a pass that sees the main graph's convolutions and products in their
// last form, and still in float32. What that pass quantises is then found as in any quantised model.
func WithLayers(run func(g *ir.Graph)) []Pass {
	var main *ir.Graph
	onMain := func(g *ir.Graph) {
		if main == nil { // it comes before its bodies
			main = g
			run(g)
		}
	}
	at := position(Pipeline, "unsigned")
	shaping := Pipeline[position(Pipeline, "projections") : position(Pipeline, "batchnorm")+1]
	return slices.Concat(Pipeline[:at], shaping, []Pass{{"calibration", onMain}}, Pipeline[at:])
}

func position(passes []Pass, name string) int {
	return slices.IndexFunc(passes, func(p Pass) bool { return p.Name == name })
}
