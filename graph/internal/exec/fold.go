package exec

import (
	"context"
	"sync"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// maxRemembered is the most elements of a folded constant that are kept once
// computed. Larger ones are weights: each is computed, packed and dropped in turn.
const maxRemembered = 1 << 16

// Fold returns the constant v as a literal, or as a weight that is computed
// when it is loaded. It runs on the CPU, as any program does.
func Fold(b *ir.Builder, v *ir.Value) *ir.Value {
	load := ir.Loader(func(into tensor.Tensor) error { return evaluate(ir.Extract(v), into) })
	if !v.Len().Within(0, maxRemembered) {
		return b.Constant("folded", v.Type, load)
	}
	remembered := sync.OnceValues(func() (tensor.Tensor, error) { return load.Read(v.Type) })
	return b.Constant("folded", v.Type, func(into tensor.Tensor) error {
		data, err := remembered()
		if err != nil {
			return err
		}
		return tensile.Copy(nil, into, data)
	})
}

func evaluate(g *ir.Graph, into tensor.Tensor) error {
	p, err := New(g, hipgo.Host())
	if err != nil {
		return err
	}
	defer p.Close()
	return p.Run(context.Background(), nil, Values{"": into}, nil)
}
