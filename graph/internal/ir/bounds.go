package ir

import (
	"context"

	"github.com/shale-go/shale/graph/internal/limit"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

// Bounds is what compiling a graph, and computing its constants, may spend. Nil bounds nothing.
type Bounds struct {
	limit.Limits
	Context context.Context
}

// OrNone returns *b, or what bounds nothing if b is nil.
func (b *Bounds) OrNone() Bounds {
	if b == nil {
		return Bounds{Context: context.Background()}
	}
	return *b
}

// Bytes returns the size of a dense tensor of a type whose shape is fixed.
func (t Type) Bytes() int {
	shape, _ := sym.Ints(t.Shape)
	return tensor.Dense(t.DType, shape...).Extent()
}

// afford fails once the context has ended, and for a constant too large to compute.
func (b *Builder) afford(in *Instr) {
	bounds := b.Graph.Bounds.OrNone()
	Rethrow(bounds.Context.Err())
	for _, v := range in.Results {
		if v.Constant && !v.IsSmall() {
			b.Must(bounds.Fits(hipgo.Host(), "a constant", v.Bytes()))
		}
	}
}
