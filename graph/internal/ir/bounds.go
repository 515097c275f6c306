package ir

import (
	"context"

	"github.com/shale-go/shale/graph/internal/limit"
	"github.com/shale-go/shale/hipgo"
)

// Bounds is what compiling a graph, and computing its constants, may spend.
type Bounds struct {
	limit.Limits
	Context context.Context
}

// afford fails once the context has ended, and for a constant too large to compute.
func (b *Builder) afford(in *Instr) {
	bounds := b.Graph.Bounds
	Rethrow(bounds.Context.Err())
	for _, v := range in.Results {
		if v.Constant && !v.IsSmall() {
			b.Must(bounds.Fits(hipgo.Host(), "a constant", v.Bytes()))
		}
	}
}
