// Package fold computes constants. There is no interpreter: each is a program, run on the CPU.
package fold

import (
	"sync"

	"github.com/shale-go/shale/graph/internal/exec"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// maxRemembered is the most elements of a folded constant that are kept once
// computed. Larger ones are weights: each is computed, packed and dropped in turn.
const maxRemembered = 1 << 16

// maxWork bounds the evaluations that loading one constant can set off. Without
// it, a long chain would overflow the stack, and a ladder take exponential time.
const maxWork = 32

// Constant returns the constant v as a literal, or as a weight that is computed when it is loaded.
func Constant(b *ir.Builder, v *ir.Value) *ir.Value {
	work := 1
	for _, arg := range v.Def.Args {
		if weight, ok := ir.DefinedBy[*ir.Weight](arg.Source()); ok {
			work += weight.Work
		}
	}
	load := LoaderOf(v)
	switch {
	case v.IsSmall():
		return b.Constant("folded", v.Type, load)
	case work > maxWork:
		data, err := load.Read(v.Type)
		b.Must(err)
		return b.Tensor(data)
	case v.Len().Within(0, maxRemembered):
		load = remembered(load, v.Type)
	}
	return b.Emit(&ir.Weight{Name: "folded", Load: load, Work: work}, v.Type)
}

// Numbers returns the elements of the constant v.
func Numbers(v *ir.Value) ([]float64, error) {
	data, err := LoaderOf(v).Read(v.Type)
	if err != nil {
		return nil, err
	}
	return Floats(data)
}

// Floats returns the elements of a tensor in host memory.
func Floats(data tensor.Tensor) ([]float64, error) {
	numbers := make([]float64, data.Len())
	return numbers, tensile.Copy(nil, tensor.From(numbers).Reshape(data.Shape()...), data)
}

// LoaderOf returns what loads the constant v, even once its graph has dropped it.
func LoaderOf(v *ir.Value) ir.Loader {
	switch op := v.Def.Op.(type) {
	case *ir.Weight:
		return op.Load
	case ir.Reshape:
		load, shape := LoaderOf(v.Def.Args[0]), v.Def.Args[0].Layout().Shape()
		return func(into tensor.Tensor) error { return load(into.Reshape(shape...)) }
	}
	return func(into tensor.Tensor) error { return evaluate(v, into) }
}

func remembered(load ir.Loader, t ir.Type) ir.Loader {
	once := sync.OnceValues(func() (tensor.Tensor, error) { return load.Read(t) })
	return func(into tensor.Tensor) error {
		data, err := once()
		if err != nil {
			return err
		}
		return tensile.Copy(nil, into, data)
	}
}

func evaluate(v *ir.Value, into tensor.Tensor) error {
	var g *ir.Graph
	if err := ir.Catch(func() { g = ir.Extract(v) }); err != nil {
		return err
	}
	p, err := exec.New(g, hipgo.Host())
	if err != nil {
		return err
	}
	defer p.Close()
	return p.Run(g.Bounds.Context, nil, exec.Values{"": into}, nil)
}
