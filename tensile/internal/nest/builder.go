package nest

import (
	"fmt"
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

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
