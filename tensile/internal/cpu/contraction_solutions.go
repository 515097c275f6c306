package cpu

import (
	"slices"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/solution"
)

const blockedProduct = "blocked"

// contractionSolutions lists cache blocks: M and N in elements of C, K in steps of the sum.
func contractionSolutions(m machine, f *nest.Contraction) []solution.Params {
	size, asRun := f.Operands[nest.A].DType.Compute().Size(), oriented(f)
	if dot := m.dotFor(asRun); dot.Depth > 0 {
		size /= dot.Depth
	}
	depths, aBytes, bBytes := []int{2048, 1024, 4096}, m.l2/2, m.l2/2
	a, alongK := f.Operands[nest.A].DType, f.Patches == nil && asRun.K.Strides[nest.A] == 1
	switch {
	case m.hasSmallL2() && alongK && a == a.Compute(): // A cannot stay beside B, so more of it had better share each block
		depths, aBytes = []int{4096, 2048, 1024}, 2*m.l2
	case !m.hasSmallL2() && alongK && f.Panel == 0: // no weights stream through L2, so there is room to pass over the sums less often
		depths = []int{4096, 2048, 1024}
	}
	if m.hasSmallL2() && f.Panel != 0 {
		bBytes /= 2 // the next block of weights arrives beside it
	}
	var solutions []solution.Params
	for _, k := range depths {
		k /= size
		solutions = append(solutions, solution.Params{Kernel: blockedProduct, M: aBytes / (k * size), N: bBytes / (k * size), K: k})
	}
	thin := solution.Params{Kernel: dotProducts}
	applies, preferred := suitsDots(m, f)
	if f.Quantized != nil {
		thin.Kernel = levelsProduct
		applies, preferred = suitsLevels(m, f)
	}
	if preferred {
		return slices.Insert(solutions, 0, thin)
	} else if applies {
		return append(solutions, thin)
	}
	return solutions
}

func newProduct(m machine, f *nest.Contraction, s solution.Params) (steps []step, workspace int) {
	switch s.Kernel {
	case dotProducts:
		return newDots(m, f)
	case levelsProduct:
		if p := newLevels(m, f); p != nil {
			return []step{p}, 0
		}
		s = contractionSolutions(machine{l2: m.l2}, f)[0]
	}
	return []step{newContraction(m, f, s)}, 0
}
