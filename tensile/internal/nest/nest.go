// Package nest checks problems, and reduces each to the fewest loops that
// compute it. Both back ends start from these forms, and may trust them.
package nest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Form is a checked problem: a pointer to the struct here that has its name.
type Form interface{ Args() *Signature }

// A Signature lists a kernel's operands in the order of its arguments.
type Signature struct {
	Operands   []Operand
	Outputs    int  // how many of the first operands are written
	FirstInput int  // the operand that Arg(0) reads
	Empty      bool // the outputs have no elements, so nothing runs
	Bounded    bool // an input is a problem.Bound
}

// Args returns s.
func (s *Signature) Args() *Signature { return s }

// LargestInput returns the operand whose memory matters most to the order of the loops, or 0 if no input has any.
func (s *Signature) LargestInput() (lead int) {
	extent := 0
	for i := s.Outputs; i < len(s.Operands); i++ {
		if s.Operands[i].Extent > extent {
			lead, extent = i, s.Operands[i].Extent
		}
	}
	return lead
}

// An Operand is one argument of a kernel.
type Operand struct {
	Name   string
	DType  tensor.DType
	Source problem.Source
	Origin int       // elements from the start of its memory to index 0 of every axis
	Extent int       // bytes of memory that it needs
	Packed *PackedAs // for a packed B
	Cold   bool      // the problem says that it is in no cache
}

// PackedAs is what packed memory must have been made from: a dense layout, and the width of a panel.
type PackedAs struct {
	Layout       tensor.Layout
	Panel, Depth int
	Quantization problem.Quantization
}

// An Axis is a loop: its length, and each operand's stride along it, in elements.
type Axis struct {
	Size    int
	Strides [problem.MaxOperands]int
}

// Count returns how many iterations axes make together.
func Count(axes []Axis) int {
	n := 1
	for i := range axes {
		n *= axes[i].Size
	}
	return n
}

// A Packer says how B is packed on some target, as Packing takes it.
type Packer func(b tensor.Layout) (width, depth int)

// Of checks p and returns its form.
func Of(p problem.Problem, panel Packer) (Form, error) {
	var b builder
	var f Form
	switch p := p.(type) {
	case problem.Map:
		f = b.mapForm(p)
	case problem.Reduce:
		f = b.reduceForm(p)
	case problem.Gather:
		f = b.gatherForm(p)
	case problem.Scan:
		f = b.scanForm(p)
	case problem.Sort:
		f = b.sortForm(p)
	case problem.Scatter:
		f = b.scatterForm(p)
	case problem.Contraction:
		f = b.contractionForm(p, panel)
	case problem.ReduceWindow:
		f = b.reduceWindowForm(p)
	case problem.Triangular:
		f = b.triangularForm(p)
	case problem.Window:
		f = b.windowForm(p)
	case problem.CTC:
		f = b.ctcForm(p)
	case problem.Attention:
		f = b.attentionForm(p)
	case problem.Transform:
		f = b.transformForm(p)
	default:
		return nil, fmt.Errorf("%w: %T is not a problem; pass one of package problem's structs by value", hipgo.ErrInvalid, p)
	}
	if b.checkNarrow(); b.err != nil {
		return nil, b.err
	}
	*f.Args() = b.Signature
	return f, nil
}

// A builder collects operands, and keeps the first error.
type builder struct {
	Signature
	loops
	err error

	narrow     [problem.MaxOperands]narrowOperand
	takesBound bool
}

type loops struct {
	shape []int  // what inputs are broadcast to
	axes  []Axis // one for each axis of shape
}

func loopsOver(shape []int) loops {
	axes := make([]Axis, len(shape))
	for i, size := range shape {
		axes[i].Size = size
	}
	return loops{shape, axes}
}

func (b *builder) fail(kind error, format string, args ...any) {
	if b.err == nil {
		b.err = fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...))
	}
}

// usable reports whether l is sound and nothing has failed yet.
func (b *builder) usable(name string, l tensor.Layout) bool {
	if b.err == nil && l.Err() != nil {
		b.err = fmt.Errorf("%s: %w", name, l.Err())
	}
	return b.err == nil
}

func (b *builder) iterate(shape []int) { b.loops = loopsOver(shape) }

// operand adds an operand whose strides the caller will set.
func (b *builder) operand(name string, l tensor.Layout, source problem.Source) bool {
	if len(b.Operands) == problem.MaxOperands {
		b.fail(tensor.ErrShape, "a problem has at most %d operands", problem.MaxOperands)
	}
	if !b.usable(name, l) {
		return false
	}
	op := Operand{Name: name, DType: scalar.Carrier(l.DType()), Source: source}
	if op.DType != l.DType() {
		b.narrow[len(b.Operands)].dtype = l.DType()
	}
	if source == problem.Memory {
		op.Origin, op.Extent = l.Origin(), l.Extent()
	}
	b.Operands = append(b.Operands, op)
	return true
}

// broadcast adds an operand that is repeated to fill the builder's shape.
func (b *builder) broadcast(name string, l tensor.Layout, source problem.Source) {
	full := l.Broadcast(b.shape...)
	if !b.usable(name, full) || !b.operand(name, l, source) || source == problem.Scalar {
		return
	}
	for i := range b.axes {
		b.axes[i].Strides[len(b.Operands)-1] = full.Stride(i)
	}
}

func (b *builder) output(name string, l tensor.Layout) {
	for axis := range l.Rank() {
		if l.Dim(axis) > 1 && l.Stride(axis) == 0 && l.Len() > 0 {
			b.fail(tensor.ErrOverlap, "%s is %v, whose elements overlap", name, l)
		}
	}
	b.broadcast(name, l, problem.Memory)
	b.Empty = l.Len() == 0 && (b.Empty || b.Outputs == 0)
	b.Outputs++
}

// outputs adds outputs that have one shape, and iterates over it.
func (b *builder) outputs(outputs []problem.Output) {
	b.iterate(outputs[0].Layout.Shape())
	for i, out := range outputs {
		name := numbered("output", i)
		if b.usable(name, out.Layout) && !slices.Equal(out.Layout.Shape(), b.shape) {
			b.fail(tensor.ErrShape, "%s is %v, and output 0 is %v", name, out.Layout, outputs[0].Layout)
		}
		b.output(name, out.Layout)
		b.hint(out.Cold)
	}
}

// hint notes whether the operand that was just added is cold.
func (b *builder) hint(cold bool) {
	if b.err == nil {
		b.Operands[len(b.Operands)-1].Cold = cold
	}
}

func (b *builder) inputs(inputs []problem.Input) {
	b.FirstInput = len(b.Operands)
	for i, in := range inputs {
		b.input(i, in)
	}
}

func (b *builder) input(i int, in problem.Input) {
	name, t := numbered("input", i), in.Layout.DType()
	b.broadcast(name, in.Layout, in.Source)
	b.hint(in.Cold && in.Source == problem.Memory)
	switch {
	case in.Source == problem.Bound && (!b.takesBound || t != tensor.Int64):
		b.fail(tensor.ErrDType, "%s is a bound, which is int64, and only a Map or a Contraction takes one", name)
	case in.Source == problem.Bound:
		b.takesBound, b.Bounded = false, true
	case in.Source > problem.Position:
		b.fail(hipgo.ErrInvalid, "%s has the unknown source %d", name, in.Source)
	case in.Source == problem.Position && t != tensor.Int32 && t != tensor.Int64 && t != tensor.Float64:
		b.fail(tensor.ErrDType, "%s is a position, which is int32, int64 or float64, not %v", name, t)
	case in.Source == problem.Scalar && t.IsNarrow():
		b.fail(tensor.ErrDType, "%s is a scalar, which cannot be %v", name, t)
	case b.err == nil:
		b.narrow[len(b.Operands)-1].served = true
	}
}

func numbered(what string, i int) string { return fmt.Sprint(what, " ", i) }

// check makes sure that e reads only inputs and results that exist, as their own types.
func (b *builder) check(name string, e scalar.Expr, results ...tensor.DType) {
	if b.err == nil && e.Err() != nil {
		b.err = fmt.Errorf("%s: %w", name, e.Err())
	}
	if b.err != nil {
		return
	}
	inputs := b.Operands[b.FirstInput:]
	for _, x := range scalar.Order(e) {
		switch n := scalar.Root(x); {
		case n.Op == scalar.OpCast && n.To.IsNarrow():
			b.fail(tensor.ErrDType, "%s cannot cast to %v", name, n.To)
		case n.Op == scalar.OpArg && n.Index >= len(inputs):
			b.fail(tensor.ErrShape, "%s reads input %d of %d", name, n.Index, len(inputs))
		case n.Op == scalar.OpArg && inputs[n.Index].Source == problem.Bound:
			b.fail(tensor.ErrDType, "%s reads input %d, which is a bound", name, n.Index)
		case n.Op == scalar.OpArg && n.Type != inputs[n.Index].DType.Compute():
			b.fail(tensor.ErrDType, "%s reads input %d as %v, and it is %v", name, n.Index, n.Type, inputs[n.Index].DType)
		case n.Op == scalar.OpResult && n.Index >= len(results):
			b.fail(tensor.ErrShape, "%s reads result %d of %d", name, n.Index, len(results))
		case n.Op == scalar.OpResult && n.Type != results[n.Index]:
			b.fail(tensor.ErrDType, "%s reads result %d as %v, and it is %v", name, n.Index, n.Type, results[n.Index])
		}
	}
}

// stored checks e, and returns it in the compute type of t, ready to be stored as a t.
func (b *builder) stored(name string, e scalar.Expr, t tensor.DType, results ...tensor.DType) scalar.Expr {
	if n := scalar.Root(e); n.Op == scalar.OpCast && n.To == t {
		e = n.Args[0] // the store rounds in just the same way
	}
	if t.IsNarrow() {
		e = b.encoded(e, t)
	} else {
		e = scalar.Cast(b.widened(e), t.Compute())
	}
	b.check(name, e, results...)
	return e
}

// epilogue adds the inputs of e, and returns the value to store in operand 0.
func (b *builder) epilogue(e problem.Epilogue, result tensor.DType) scalar.Expr {
	b.inputs(e.Inputs)
	if len(b.Operands) > problem.MaxOperands-2 { // a back end may add the result, and a divisor
		b.fail(tensor.ErrShape, "a problem with an epilogue has at most %d operands", problem.MaxOperands-2)
	}
	if b.err != nil {
		return scalar.Expr{}
	}
	if e.Value == (scalar.Expr{}) {
		e.Value = scalar.Leaf(scalar.OpResult, 0, result)
	}
	return b.stored("the epilogue", e.Value, b.declaredType(0), result)
}

// Simplify orders axes so that operand lead is walked in the order of its
// memory, and merges those that every operand walks as one. At least one remains.
func Simplify(axes []Axis, lead int) []Axis {
	if Count(axes) == 0 {
		return []Axis{{Size: 0}}
	}
	axes = slices.DeleteFunc(slices.Clone(axes), func(a Axis) bool { return a.Size == 1 })
	slices.SortStableFunc(axes, func(a, b Axis) int {
		return cmp.Compare(max(b.Strides[lead], -b.Strides[lead]), max(a.Strides[lead], -a.Strides[lead]))
	})
	merged := axes[:0]
	for _, a := range axes {
		if n := len(merged); n == 0 || !merge(&merged[n-1], a) {
			merged = append(merged, a)
		}
	}
	if len(merged) == 0 {
		return []Axis{{Size: 1}}
	}
	return merged
}

// merge makes outer cover inner too, if one stride can walk both.
func merge(outer *Axis, inner Axis) bool {
	if inner.Size == 1 {
		return true
	}
	for i, stride := range inner.Strides {
		if outer.Size != 1 && outer.Strides[i] != stride*inner.Size {
			return false
		}
	}
	outer.Size, outer.Strides = outer.Size*inner.Size, inner.Strides
	return true
}
