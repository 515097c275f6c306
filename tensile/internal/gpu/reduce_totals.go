package gpu

import (
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/internal/solution"
)

// A Reduce with totals is solved by its parts, or in one reading. Then a group of threads takes many
// rows in turn and keeps the totals of their columns in registers, and a second kernel adds those up.
// Split is how many groups share the outermost axis.
const (
	inParts    = "parts"
	oneReading = "totals"
)

// totallingThreads is how many threads a multiprocessor holds if each has 128 registers.
const totallingThreads = 512

func totalsSolutions(t hipgo.Target, f *nest.Reduce) []solution.Params {
	apart, s := solution.Params{Kernel: inParts}, solution.Params{Kernel: oneReading}
	along, first, axes := &f.Inner[len(f.Inner)-1], f.Outputs-f.Totals, slices.Concat(f.Outer, f.Inner)
	if f.Totals > 2 || nest.Count(axes) == 0 || runsAcross(f) || f.Outer[0].Strides[first] != 0 || !nest.SummedAlike(axes, first, f.Outputs-1) {
		return []solution.Params{apart}
	}
	s.Vector = chunkLength(&f.Signature, along)
	s.Stages = min(4, 16/s.Vector)
	chunks := nest.Count(f.Inner) / s.Vector
	s.Threads = min(max(ceilPowerOfTwo(ceilDiv(chunks, s.Stages)), 8), totallingThreads)
	s.M = max(128/s.Threads, 1)
	if heldInputs(f, s, along, chunks) == 0 {
		return []solution.Params{apart}
	}
	s.Split = min(max(t.Units*totallingThreads/s.Threads/nest.Count(f.Outer[1:]), 1), f.Outer[0].Size)
	if f.Outer[0].Size < 4*s.Split { // the groups' totals would weigh more than a second reading
		return []solution.Params{apart, s}
	}
	return []solution.Params{s, apart}
}

func planTotals(t hipgo.Target, f *nest.Reduce, s solution.Params) plan {
	var steps sequence
	if s.Kernel == inParts {
		for _, p := range f.Parts {
			steps.add(planReduceByModel(t, p.Reduce), p.From...)
		}
		return &steps
	}
	// What the groups leave is dense, and has f's axes but for the length of the outermost.
	first, axes := f.Outputs-f.Totals, slices.Concat(f.Outer, f.Inner)
	axes[0].Size = s.Split
	length := 1
	for i, a := range slices.Backward(axes) {
		axes[i] = nest.Axis{Size: a.Size}
		for j := range f.Totals {
			axes[i].Strides[j], axes[i].Strides[f.Totals+j] = a.Strides[first+j], length
		}
		length *= a.Size
	}
	rows, from := *f, nest.Numbers(0, len(f.Operands))
	rows.Operands = slices.Clone(f.Operands)
	var terms []scalar.Expr
	for j, term := range f.Values[first:] {
		left := nest.Operand{Name: "the groups' totals", DType: term.Type(), Extent: length * term.Type().Size()}
		rows.Operands[first+j], from[first+j] = left, len(from)+j
		terms, steps.Temporaries = append(terms, scalar.Leaf(scalar.OpArg, j, left.DType)), append(steps.Temporaries, left.Extent)
	}
	closing := nest.Signature{Operands: slices.Concat(f.Operands[first:f.Outputs], rows.Operands[first:f.Outputs]), Outputs: f.Totals, FirstInput: f.Totals}
	steps.add(planReduce(t, &rows, s), from...)
	steps.add(planReduceByModel(t, nest.Summing(closing, axes, terms)), append(nest.Numbers(first, f.Outputs), from[first:f.Outputs]...)...)
	return &steps
}
