package graph

import (
	"fmt"

	"github.com/shale-go/shale/tensile/tensor"
)

// Limits bound what a model may ask for. Each is checked before the memory or the
// time is spent, and breaking it is [ErrLimit]. A field that is 0 has its default.
type Limits struct {
	// Nodes bounds the nodes, counting those of subgraphs, and a function's at each call. The default is 1<<20.
	Nodes int
	// Nesting bounds how deep subgraphs and calls of functions lie within each other. The default is 32.
	Nesting int
	// Rank bounds the axes of the model's values. The default is [tensor.MaxRank], which is also the most.
	Rank int
	// Memory bounds, in bytes, the weights together; each constant that the compiler works out; a run's
	// outputs, intermediate values and copies of inputs together; and each kernel's workspace.
	// The default is what the device has.
	Memory int
}

// WithLimits replaces the limits. A model keeps those that it was loaded with; they are not saved.
func WithLimits(l Limits) Option { return func(s *settings) { s.limits = l } }

func (l Limits) check() error {
	if min(l.Nodes, l.Nesting, l.Rank, l.Memory) < 0 || l.Rank > tensor.MaxRank {
		return fmt.Errorf("%w: the limits are %+v; none may be negative, and Rank is at most %d", ErrInvalid, l, tensor.MaxRank)
	}
	return nil
}
