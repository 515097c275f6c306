package ir

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// Inputs are those of an expression in the making, numbered as they are first read.
type Inputs []*Value

// Read returns the expression that reads v.
func (list *Inputs) Read(v *Value) expr.Expr {
	if !slices.Contains(*list, v) {
		*list = append(*list, v)
	}
	return expr.Arg(slices.Index(*list, v), v.DType)
}

// Map evaluates e for each element of its inputs, broadcast together, and stores it as dtype.
func (b *Builder) Map(dtype tensor.DType, e expr.Expr, inputs ...*Value) *Value {
	t := Type{dtype, b.shapeOf(inputs)}
	return b.Add(&Instr{Op: Map{}, Args: slices.Clone(inputs), Out: e}, t).Result()
}

func (b *Builder) shapeOf(inputs []*Value) []sym.Dim {
	shapes := make([][]sym.Dim, len(inputs))
	for i, v := range inputs {
		shapes[i] = v.Shape
	}
	return b.BroadcastShape(shapes...)
}

// Fold returns the Map that f describes as arithmetic on sizes, or nil unless
// all its inputs have Ints.
func (b *Builder) Fold(dtype tensor.DType, f func(x []sym.Dim) sym.Dim, inputs ...*Value) *Value {
	return b.tabulate(Type{dtype, b.shapeOf(inputs)}, inputs, func(index []int) sym.Dim {
		elements := make([]sym.Dim, len(inputs))
		for i, v := range inputs {
			elements[i] = v.at(index)
		}
		return f(elements)
	})
}

// Unary applies f to each element. The result has x's type, or is bool.
func (b *Builder) Unary(f func(x expr.Expr) expr.Expr, x *Value) *Value {
	e := f(expr.Arg(0, x.DType))
	return b.Map(storedType(e, x), e, x)
}

// Binary applies f to each pair of elements. The result has x's type, or is bool.
func (b *Builder) Binary(f func(x, y expr.Expr) expr.Expr, x, y *Value) *Value {
	e := f(expr.Arg(0, x.DType), expr.Arg(1, y.DType))
	return b.Map(storedType(e, x), e, x, y)
}

func storedType(e expr.Expr, x *Value) tensor.DType {
	if e.Type() == tensor.Bool {
		return tensor.Bool
	}
	return x.DType
}

// Where takes x where cond is true, and y elsewhere.
func (b *Builder) Where(cond, x, y *Value) *Value {
	b.SameType(x, y)
	e := expr.Select(expr.Arg(0, cond.DType), expr.Arg(1, x.DType), expr.Arg(2, y.DType))
	if e.Err() == nil {
		if v := b.Fold(x.DType, func(d []sym.Dim) sym.Dim { return sym.Select(d[0], d[1], d[2]) }, cond, x, y); v != nil {
			return v
		}
	}
	return b.Map(x.DType, e, cond, x, y)
}

// Cast converts x to another element type.
func (b *Builder) Cast(x *Value, dtype tensor.DType) *Value {
	if x.DType == dtype {
		return x
	}
	folded := b.Fold(dtype, func(d []sym.Dim) sym.Dim {
		if dtype == tensor.Bool {
			return sym.Not(sym.Equal(d[0], sym.Zero))
		}
		return d[0]
	}, x)
	if folded != nil {
		return folded
	}
	return b.Map(dtype, expr.Cast(expr.Arg(0, x.DType), dtype), x)
}

// Reduce combines x's elements along the axes where shape, which is otherwise x's, has length 1.
func (b *Builder) Reduce(combiner problem.Combiner, x *Value, shape []sym.Dim) *Value {
	return b.Emit(Reduce{Combiner: combiner, Shape: x.Shape}, Type{x.DType, shape}, x)
}

// Mean is like Reduce, and averages.
func (b *Builder) Mean(x *Value, shape []sym.Dim) *Value {
	return b.Emit(Reduce{Combiner: problem.Sum, Mean: true, Shape: x.Shape}, Type{x.DType, shape}, x)
}

func (b *Builder) needFloat(x *Value) {
	if !x.DType.IsFloat() {
		b.Fail(tensor.ErrDType, "its input must be floating-point, not %v", x.DType)
	}
}

// Softmax is the softmax of x that op describes.
func (b *Builder) Softmax(op Softmax, x *Value) *Value {
	b.needFloat(x)
	return b.Emit(op, x.Type, x)
}

// LayerNorm brings x to mean 0 and variance 1 over the axes from axis on.
func (b *Builder) LayerNorm(x *Value, axis int, epsilon float64) *Value {
	b.needFloat(x)
	return b.Emit(LayerNorm{Axis: axis, Epsilon: epsilon}, x.Type, x)
}

// MatMul multiplies matrices, broadcasting the axes before their last two.
func (b *Builder) MatMul(x, y *Value) *Value {
	b.SameType(x, y)
	if x.Rank() < 2 || y.Rank() < 2 {
		b.Fail(tensor.ErrShape, "%v and %v must both be matrices", x.Type, y.Type)
	}
	b.Same(x.Dim(-1), y.Dim(-2), "a matrix of %v columns cannot be multiplied by one of %v rows")
	batch := b.BroadcastShape(x.Shape[:x.Rank()-2], y.Shape[:y.Rank()-2])
	return b.Emit(MatMul{}, Type{x.DType, append(batch, x.Dim(-2), y.Dim(-1))}, x, y)
}

// Conv convolves x with the filters w.
func (b *Builder) Conv(x, w *Value, slides []Slide, groups int) *Value {
	b.SameType(x, w)
	g := sym.Const(groups)
	shape := b.slide(x, slides, false)
	b.Same(x.Dim(1), sym.Mul(w.Dim(1), g), "the input has %v channels, and the filters need %v")
	b.Require(sym.Equal(sym.Mod(w.Dim(0), g), sym.Zero), "%v filters do not divide into %v groups", w.Dim(0), g)
	for i, s := range slides {
		b.Same(w.Dim(2+i), sym.Const(s.Taps), "the filters have %v taps along an axis, and kernel_shape says %v")
	}
	return b.Emit(Conv{slides, groups}, Type{x.DType, With(shape, 1, w.Dim(0))}, x, w)
}

// Pool combines windows of x.
func (b *Builder) Pool(op Pool, x *Value) *Value {
	return b.Emit(op, Type{x.DType, b.slide(x, op.Slides, op.Ceil)}, x)
}

// slide returns x's shape with each spatial axis cut to the positions of a window.
func (b *Builder) slide(x *Value, slides []Slide, ceil bool) []sym.Dim {
	if len(slides) > problem.MaxSpatial {
		b.Fail(errs.ErrUnsupported, "a window over %d axes; the limit is %d", len(slides), problem.MaxSpatial)
	}
	shape := slices.Clone(x.Shape)
	for i, s := range slides {
		length, stride := shape[2+i], sym.Const(s.Stride)
		room := sym.Sum(length, s.Before, s.After, sym.Const(-s.Reach()))
		steps := sym.Div(room, stride)
		if ceil {
			steps = sym.Min(sym.CeilDiv(room, stride), sym.Div(sym.Sum(length, s.Before, sym.Const(-1)), stride))
		}
		b.Require(sym.LessEqual(sym.Zero, steps), "an axis of length %v is too short for a window of %v", length, sym.Const(s.Reach()))
		shape[2+i] = sym.Max(sym.Add(steps, sym.One), sym.Zero)
	}
	return shape
}
