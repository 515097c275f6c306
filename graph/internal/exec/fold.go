package exec

import (
	"context"
	"sync"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

// maxRemembered is the most elements of a folded constant that are kept once
// computed. Larger ones are weights: each is computed, packed and dropped in turn.
const maxRemembered = 1 << 16

// Fold returns the constant v as a literal, or as a weight that is computed
// when it is loaded. It runs on the CPU, as any program does.
func Fold(b *ir.Builder, v *ir.Value) *ir.Value {
	load := func() (tensor.Tensor, error) { return evaluate(ir.Extract(v)) }
	if v.Len().Within(0, maxRemembered) {
		load = sync.OnceValues(load)
	}
	return b.Constant("folded", v.Type, load)
}

func evaluate(g *ir.Graph) (tensor.Tensor, error) {
	p, err := New(g, hipgo.Host())
	if err != nil {
		return tensor.Tensor{}, err
	}
	defer p.Close()
	out := Values{}
	if err := p.Run(context.Background(), nil, out, nil); err != nil {
		return tensor.Tensor{}, err
	}
	return out[""].(tensor.Tensor), nil
}
