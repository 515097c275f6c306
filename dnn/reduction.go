package dnn

import (
	"slices"

	"github.com/shale-go/shale/dnn/internal/formula"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A ReductionOp is how a [Reduction] combines values. They have MIOpen's numbers.
type ReductionOp uint8

// The reductions. The least and the greatest of values that hold a NaN are NaN.
const (
	ReduceSum ReductionOp = iota
	ReduceProduct
	ReduceMin
	ReduceMax
	ReduceAbsMax // the greatest magnitude
	ReduceMean
	ReduceNorm1 // Σ |x|
	ReduceNorm2 // √Σ x², whose squares must fit the compute type
)

// ReductionDesc describes a reduction along any axes.
type ReductionDesc struct {
	// Y has X's shape, but size 1 along the axes to reduce. Values are combined in X's compute type.
	X, Y tensor.Layout
	Op   ReductionOp
	// Indices is an optional output of ReduceMin, ReduceMax and ReduceAbsMax, int32 or int64,
	// of Y's shape. It counts along the reduced axes in row-major order, to the first of equals.
	Indices tensor.Layout
	// Epilogue's inputs are broadcast to Y's shape.
	Epilogue problem.Epilogue
}

// ReductionArgs is the memory for one run of a [Reduction].
type ReductionArgs struct {
	X, Y, Indices, DX, DY tensor.Tensor
	// Epilogue has one argument for each of the epilogue's inputs.
	Epilogue []tensile.Arg
}

func (a *ReductionArgs) bind() bindings {
	return bindings{tensors: tensorFields{{"X", &a.X}, {"Y", &a.Y}, {"Indices", &a.Indices}, {"DX", &a.DX}, {"DY", &a.DY}}, epilogue: a.Epilogue}
}

// A Reduction is a planned reduction.
type Reduction struct{ routines }

// NewReduction plans a reduction.
func NewReduction(dev *hipgo.Device, d ReductionDesc, opts ...tensile.Option) (*Reduction, error) {
	p := &Reduction{}
	return planned(p, p.plan(dev, opts, "reduction", &d))
}

// Forward computes Y, and any Indices, from X.
func (p *Reduction) Forward(h *tensile.Handle, args ReductionArgs) error {
	return p.forward.run(h, args.bind())
}

// Backward computes DX from DY and, unless it is a sum or a mean, from X. The first of
// equal extremes gets the whole gradient. DX may be X itself.
func (p *Reduction) Backward(h *tensile.Handle, args ReductionArgs) error {
	return p.backward.run(h, args.bind())
}

func (r *ReductionDesc) axes() []int { return formula.Repeated(r.Y, r.X.Shape()) }

func (r *ReductionDesc) picksOne() bool {
	return r.Op == ReduceMin || r.Op == ReduceMax || r.Op == ReduceAbsMax
}

// combine adds the pass that reduces x, and returns the result and the values that it was made of.
func (r *ReductionDesc) combine(s *formula.Step, x expr.Expr) (result, term expr.Expr) {
	switch r.Op {
	case ReduceProduct:
		return s.Combine(problem.Product, x), x
	case ReduceMin:
		return s.Combine(problem.Min, x), x
	case ReduceMax:
		return s.Combine(problem.Max, x), x
	case ReduceAbsMax:
		return expr.ReLU(s.Combine(problem.Max, expr.Abs(x))), expr.Abs(x) // 0 over no values
	case ReduceMean:
		return average(s, x), x
	case ReduceNorm1:
		return s.Sum(expr.Abs(x)), x
	case ReduceNorm2:
		return expr.Sqrt(s.Sum(square(x))), x
	}
	return s.Sum(x), x
}

// position returns the current element's number within its row.
func (r *ReductionDesc) position(s *formula.Step) expr.Expr {
	row := ones(r.X.Rank())
	for _, axis := range r.axes() {
		row[axis] = r.X.Dim(axis)
	}
	return s.Read(formula.Positions(tensor.Dense(counterFor(s.Length()), row...)))
}

func (r *ReductionDesc) forward(d *draft) {
	d.Fail("X", r.X.Err())
	d.Fail("Y", r.Y.Err())
	switch t := r.X.DType(); {
	case r.Op > ReduceNorm2:
		d.refuse("Op", ErrInvalid, "%d is no ReductionOp", r.Op)
	case !t.IsFloat() && (!t.IsInteger() || r.Op == ReduceNorm2):
		d.refuse("X", tensor.ErrDType, "it is %v, and must hold floats, or integers for all but ReduceNorm2", r.X)
	case !slices.Equal(r.Y.Shape(), formula.Collapsed(r.X.Shape(), r.axes())):
		d.refuse("Y", tensor.ErrShape, "it is %v, and must have the shape of X, %v, but size 1 along the axes to reduce", r.Y, r.X)
	case isSet(&r.Indices) && !r.picksOne():
		d.refuse("Indices", ErrInvalid, "only ReduceMin, ReduceMax and ReduceAbsMax have them")
	}
	x, y, indices, epilogue := d.input("X", r.X), d.output("Y", r.Y), d.output("Indices", r.Indices), d.epilogue(r.Epilogue)
	d.Reduce(r.X.Shape(), r.axes(), func(s *formula.Step) {
		result, term := r.combine(s, s.Read(x))
		s.Write(y, s.Apply(epilogue, result))
		if indices.IsSet() {
			d.indices(r.Indices, r.Y.Shape(), s.Length())
			s.Write(indices, firstWhere(s, isChosen(term, result), r.position(s)))
		}
	})
}

func (r *ReductionDesc) backward(d *draft) {
	d.unfused(r.Epilogue)
	t, dy, dx := d.floats("X", r.X), d.input("DY", r.Y), d.output("DX", r.X, "X")
	d.Reduce(r.X.Shape(), r.axes(), func(s *formula.Step) {
		switch g := s.ReadAs(t, dy); r.Op {
		case ReduceSum:
			s.Write(dx, g)
		case ReduceMean:
			s.Write(dx, expr.Mul(g, s.Scalar(t, 1/float64(s.Length()))))
		default:
			s.Write(dx, expr.Mul(g, r.slope(s, s.Read(d.input("X", r.X)))))
		}
	})
}

// slope returns the derivative of the result by the current element, x.
func (r *ReductionDesc) slope(s *formula.Step, x expr.Expr) expr.Expr {
	one := like(x, 1)
	switch r.Op {
	case ReduceNorm1:
		return sign(x)
	case ReduceProduct:
		// It is the product of all the others, which no quotient gives where x is 0.
		isZero := expr.Equal(x, like(x, 0))
		factor, zeros := expr.Select(isZero, one, x), orZero(isZero, one)
		return orZero(expr.Equal(s.Sum(zeros), zeros), expr.Div(s.Combine(problem.Product, factor), factor))
	}
	result, term := r.combine(s, x)
	if r.Op == ReduceNorm2 {
		return expr.Mul(x, expr.Select(expr.Equal(result, like(x, 0)), result, reciprocal(result)))
	}
	if r.Op == ReduceAbsMax {
		one = sign(x)
	}
	position := r.position(s)
	return orZero(expr.Equal(position, firstWhere(s, isChosen(term, result), position)), one)
}

func (r *ReductionDesc) line(backward bool) line {
	// A last axis of size 1 gives both lists something to hold.
	shape, axes := r.X.Shape(), r.axes()
	if len(axes) == 0 {
		shape, axes = append(shape, 1), []int{len(shape)}
	}
	l := newLine("reduce", r.X.DType()).with("-D", joined(shape, ","), "-R", joined(axes, ","))
	return l.with("-O", int(r.Op), "-I", isSet(&r.Indices)).direction(backward)
}
