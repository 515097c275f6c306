package nest

import (
	"slices"

	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
)

// A Part is a Reduce that does some of another's work, with some of its operands.
type Part struct {
	*Reduce
	From []int // the number of each operand in the whole
}

// Summing returns the Reduce that gives each output the sum of its term along the axes
// that do not move it. Those must be the same axes for every output.
func Summing(sig Signature, axes []Axis, terms []scalar.Expr) *Reduce {
	f := &Reduce{Signature: sig}
	var kept, summed []Axis
	for _, a := range axes {
		if a.Strides[0] == 0 {
			summed = append(summed, a)
		} else {
			kept = append(kept, a)
		}
	}
	lead := sig.LargestInput()
	f.Outer, f.Inner = Simplify(kept, lead), Simplify(summed, lead)
	for i, term := range terms {
		f.Passes, f.PerRow = append(f.Passes, Fold(problem.Sum, term)), append(f.PerRow, true)
		f.Values = append(f.Values, scalar.Cast(scalar.Leaf(scalar.OpResult, i, term.Type()), sig.Operands[i].DType.Compute()))
	}
	return f
}

// parts returns the plain Reduces that do f's work. The totals come first, since an output may replace an input.
func (b *builder) parts(f *Reduce, outer int) (parts []Part) {
	first := b.Outputs - f.Totals
	left := slices.DeleteFunc(Numbers(first, b.Outputs), func(i int) bool { return b.Operands[i].Extent == 0 })
	for len(left) > 0 {
		var alike, others []int
		var terms []scalar.Expr
		for _, i := range left {
			if SummedAlike(b.axes, i, left[0]) {
				alike, terms = append(alike, i), append(terms, f.Values[i])
			} else {
				others = append(others, i)
			}
		}
		sig, axes, from := b.pick(alike, len(parts) == 0)
		parts, left = append(parts, Part{Summing(sig, axes, terms), from}), others
	}
	if slices.ContainsFunc(b.Operands[:first], func(op Operand) bool { return op.Extent > 0 }) {
		sig, axes, from := b.pick(Numbers(0, first), len(parts) == 0)
		lead := sig.LargestInput()
		parts = append(parts, Part{&Reduce{
			Signature: sig, Outer: Simplify(axes[:outer], lead), Inner: Simplify(axes[outer:], lead),
			Passes: f.Passes, Values: f.Values[:first], PerRow: f.PerRow[:first],
		}, from})
	}
	return parts
}

// SummedAlike reports whether two operands stand still along the same axes.
func SummedAlike(axes []Axis, i, j int) bool {
	return !slices.ContainsFunc(axes, func(a Axis) bool { return a.Size != 1 && (a.Strides[i] == 0) != (a.Strides[j] == 0) })
}

// pick returns the signature and the axes of a part that has some of the outputs and all the inputs.
func (b *builder) pick(outputs []int, readsFirst bool) (sig Signature, axes []Axis, from []int) {
	sig, axes = Signature{Outputs: len(outputs), FirstInput: len(outputs)}, make([]Axis, len(b.axes))
	from = slices.Concat(outputs, Numbers(b.FirstInput, len(b.Operands)))
	for to, i := range from {
		op := b.Operands[i]
		op.Cold = op.Cold && (readsFirst || i < b.FirstInput)
		sig.Operands = append(sig.Operands, op)
		for j := range axes {
			axes[j].Size, axes[j].Strides[to] = b.axes[j].Size, b.axes[j].Strides[i]
		}
	}
	return sig, axes, from
}

// Numbers returns those from first up to end.
func Numbers(first, end int) (list []int) {
	for i := first; i < end; i++ {
		list = append(list, i)
	}
	return list
}
