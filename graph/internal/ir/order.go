package ir

import (
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// Computations in which the order of the elements matters.
type (
	// Scan combines each element with those before it along an axis.
	Scan struct {
		Axis     int
		Combiner problem.Combiner
	}
	// Sort gives the positions along an axis of the first few elements in order.
	// Equal ones keep their order.
	Sort struct {
		Axis       int
		Descending bool
	}
	// Scatter copies a matrix, and then writes the rows of its second operand to
	// those that its third lists. With Combine, it combines them with what is there.
	Scatter struct {
		Combine  bool
		Combiner problem.Combiner
	}
)

//revive:disable:exported These methods are one table.

func (Scan) Traits() Traits    { return Traits{Name: "scan", Operands: 1} }
func (Sort) Traits() Traits    { return Traits{Name: "sort", Operands: 1} }
func (Scatter) Traits() Traits { return Traits{Name: "scatter", Operands: 3} }

//revive:enable:exported

func (b *Builder) needReal(x *Value) {
	if !x.DType.IsFloat() && !x.DType.IsInteger() {
		b.Fail(tensor.ErrDType, "its input must hold real numbers, not %v", x.DType)
	}
}

// Scan combines each element of x with those before it along an axis.
func (b *Builder) Scan(combiner problem.Combiner, x *Value, axis int) *Value {
	b.needReal(x)
	return b.Emit(Scan{axis, combiner}, x.Type, x)
}

// Sort returns the positions along an axis of the count first elements of x.
func (b *Builder) Sort(op Sort, x *Value, count sym.Dim) *Value {
	b.needReal(x)
	b.Require(sym.LessEqual(count, x.Shape[op.Axis]), "it asks for %v of %v elements", count, x.Shape[op.Axis])
	return b.Emit(op, Type{tensor.Int64, With(x.Shape, op.Axis, count)}, x)
}

// Scatter takes the first so many axes of x as one, and writes updates at the
// int64 places along it. Updates has the shape of places, and then x's other axes.
func (b *Builder) Scatter(op Scatter, x *Value, axes int, places, updates *Value) *Value {
	b.SameType(x, updates)
	if updates.Rank() != places.Rank()+x.Rank()-axes {
		b.Fail(tensor.ErrShape, "its updates, %v, do not fit its indices and its data, %v", updates.Type, x.Type)
	}
	for axis, length := range append(places.Shape[:places.Rank():places.Rank()], x.Shape[axes:]...) {
		b.Same(updates.Shape[axis], length, "its updates are %v long where they must be %v")
	}
	width := sym.Product(x.Shape[axes:]...)
	matrix := b.Reshape(x, sym.Product(x.Shape[:axes]...), width)
	result := b.Emit(op, matrix.Type, matrix, b.Reshape(updates, places.Len(), width), b.Reshape(places, places.Len()))
	return b.Reshape(result, x.Shape...)
}
