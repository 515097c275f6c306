// Package limit holds the bounds on what a model may ask for.
package limit

import (
	"cmp"
	"fmt"
	"math"

	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

// Limits is graph.Limits, which documents it.
type Limits struct{ Nodes, Nesting, Rank, Memory int }

// OrDefault fills in the fields that are 0, but for Memory, whose default depends on the device.
func (l Limits) OrDefault() Limits {
	const nodes, nesting, plenty = 1 << 20, 32, math.MaxInt >> 10 // multiples of plenty do not overflow
	return Limits{min(cmp.Or(l.Nodes, nodes), plenty), min(cmp.Or(l.Nesting, nesting), plenty), cmp.Or(l.Rank, tensor.MaxRank), l.Memory}
}

// TooManyNodes returns the error for a model of more than l.Nodes.
func (l Limits) TooManyNodes() error {
	return fmt.Errorf("%w: the model has more than %d nodes; raise the limit on nodes", errs.ErrLimit, l.Nodes)
}

// TooDeep returns the error for a model that nests deeper than l.Nesting.
func (l Limits) TooDeep() error {
	return fmt.Errorf("%w: the model's subgraphs and functions nest more than %d deep; raise the limit on nesting", errs.ErrLimit, l.Nesting)
}

// Fits refuses what needs more than l.Memory, or more than a device has.
func (l Limits) Fits(dev *hipgo.Device, what string, bytes int) error {
	if l.Memory > 0 && bytes > l.Memory {
		return fmt.Errorf("%w: %w: %s would take %d bytes, and the limit on memory is %d", errs.ErrLimit, hipgo.ErrOutOfMemory, what, bytes, l.Memory)
	}
	if total := dev.Properties().Memory; total > 0 && bytes > total {
		return fmt.Errorf("%w: %w: %s would take %d bytes, and %v has %d", errs.ErrLimit, hipgo.ErrOutOfMemory, what, bytes, dev, total)
	}
	return nil
}

// NewOnHost is [tensor.New] for a dense layout, and refuses what cannot fit, since Go's allocator would end the process.
func NewOnHost(l tensor.Layout) (tensor.Tensor, error) {
	if err := cmp.Or(l.Err(), Limits{}.Fits(hipgo.Host(), "a tensor", l.Extent())); err != nil {
		return tensor.Tensor{}, err
	}
	return tensor.New(l.DType(), l.Shape()...), nil
}

// Sum adds sizes in bytes, and stays at the largest int rather than overflow.
func Sum(x, y int) int { return x + min(y, math.MaxInt-x) }
