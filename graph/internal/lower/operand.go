package lower

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Buffer is the memory of a computed value, which its views share.
type Buffer struct {
	Bytes int
	// Region and Offset say where it lies. In an arena, the memory plan sets Offset.
	Region, Offset int
	// Kept says that it is read after its segment has ended.
	Kept bool

	constant hipgo.Span // for constantRegion
}

const constantRegion = -1

// An Operand is a value whose sizes are known.
type Operand struct {
	tensor.Layout
	// Buffer is nil for a scalar or positions, which a kernel reads from no memory.
	Buffer *Buffer

	source problem.Source
	// origin is, for the element at index 0 of every axis, its place in the
	// buffer, or else its value.
	origin int
}

func scalar(value int) Operand {
	return Operand{Layout: tensor.Dense(tensor.Int64), source: problem.Scalar, origin: value}
}

func (o Operand) with(l tensor.Layout) Operand {
	o.Layout = l
	return o
}

// slice takes count positions along an axis.
func (o Operand) slice(axis, start, count, step int) (Operand, error) {
	if count <= 1 {
		step = 1
	}
	last := start + (count-1)*step
	if count > 0 && (min(start, last) < 0 || max(start, last) >= o.Dim(axis)) {
		return o, fmt.Errorf("%w: positions %d to %d are outside axis %d of %v", tensor.ErrShape, start, last, axis, o.Layout)
	}
	shape, strides := o.Shape(), o.Strides()
	o.origin += start * strides[axis]
	shape[axis], strides[axis] = count, step*strides[axis]
	return o.with(tensor.Strided(o.DType(), shape, strides)), nil
}

// ordered returns the dense layout whose axes lie in memory in the given order,
// or in row-major order if that is nil.
func ordered(dtype tensor.DType, shape, order []int) tensor.Layout {
	if order == nil {
		return tensor.Dense(dtype, shape...)
	}
	return tensor.Dense(dtype, ir.Pick(shape, order)...).Permute(ir.Inverse(order)...)
}

// order lists o's axes from the outermost in memory to the innermost.
func (o Operand) order() []int {
	reach := func(axis int) int { return max(o.Stride(axis), -o.Stride(axis)) }
	order := ir.Axes(0, o.Rank())
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(reach(b), reach(a)) })
	return order
}

// fills reports whether o has the shape, and repeats no element to get it.
func (o Operand) fills(shape []int) bool {
	for axis, size := range shape {
		if o.Dim(axis) != size || size > 1 && o.Stride(axis) == 0 {
			return false
		}
	}
	return o.Rank() == len(shape) && o.Buffer != nil
}

// orderLike returns the order of the first operand that fills shape, or nil.
// Following it is what keeps a convolutional region channels-last.
func orderLike(shape []int, operands []Operand) []int {
	for _, o := range operands {
		if o.fills(shape) {
			return o.order()
		}
	}
	return nil
}

func problemInputs(operands []Operand) []problem.Input {
	inputs := make([]problem.Input, len(operands))
	for i, o := range operands {
		inputs[i] = problem.Input{Layout: o.Layout, Source: o.source}
	}
	return inputs
}
