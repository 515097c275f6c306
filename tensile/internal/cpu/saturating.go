package cpu

import (
	"math"
	"slices"
	"sync"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/tensor"
)

// Without VNNI, x86's fastest product of bytes saturates the sum of each pair. It is used
// only for a packed B whose pairs cannot make it, whatever A holds. Such a B is grouped
// for it, and so a kernel learns from its argument which code to run.

// maySaturate reports whether a B of some type and depth could suit m's saturating product.
// With whole groups, both of its packings have the same panels.
func (m machine) maySaturate(t tensor.DType, k int) bool {
	return m.isa != nil && t == m.isa.Saturating.B && k%m.isa.Saturating.Depth == 0
}

// SaturatingDepth returns the depth at which to pack b again, given the memory of its usual packing, or 0.
func SaturatingDepth(t hipgo.Target, b tensor.Layout, packed hipgo.Span) int {
	m := machineFor(t)
	if !m.maySaturate(b.DType(), b.Dim(-2)) {
		return 0
	}
	bytes, err := packed.Bytes()
	if err != nil {
		return 0
	}
	const most = math.MaxInt16 / math.MaxUint8
	for pair := range slices.Chunk(bytes, 2) {
		// Alone, a weight is never beyond these bounds, and one of the other sign brings the sum back.
		if sum := int(int8(pair[0])) + int(int8(pair[1])); sum > most || sum < -most {
			return 0
		}
	}
	return m.isa.Saturating.Depth
}

// An eitherPacking runs a product for whichever way its B is packed.
type eitherPacking struct {
	usual      *runner
	saturating func() *runner
}

// withSaturating returns the runner of f, given that for the usual packing.
func withSaturating(m machine, f *nest.Contraction, s solution.Params, usual *runner) kernel.Runner {
	if f.Panel == 0 || !m.maySaturate(f.Operands[nest.B].DType, f.K.Size) {
		return usual
	}
	return &eitherPacking{usual, sync.OnceValue(func() *runner {
		regrouped := *f
		regrouped.Depth, regrouped.N.Strides[nest.B] = m.isa.Saturating.Depth, m.isa.Saturating.Depth
		steps, workspace := newProduct(m, &regrouped, s)
		return newRunner(m, f.Operands, steps, workspace)
	})}
}

func (e *eitherPacking) Run(ctx *kernel.Context, args []kernel.Arg) error {
	if args[nest.B].Saturating {
		return e.saturating().Run(ctx, args)
	}
	return e.usual.Run(ctx, args)
}
