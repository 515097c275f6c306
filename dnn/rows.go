package dnn

import (
	"fmt"
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// rows builds a problem.Reduce, so that a primitive reads like its formula. The
// kernel takes its outputs and then its inputs, each in the order that they were
// named here. It keeps the first error.
type rows struct {
	problem.Reduce
	shape []int // before the row's axes are moved last
	order []int
	err   error
}

// newRows starts a reduction over count axes of shape, from the axis first.
func newRows(shape []int, first, count int) *rows {
	axes := []int{0, 1, 2, 3, 4, 5, 6, 7}[:len(shape)]
	reorder := func(s []int) []int { return slices.Concat(s[:first], s[first+count:], s[first:first+count]) }
	return &rows{Reduce: problem.Reduce{Shape: reorder(shape), Axes: count}, shape: shape, order: reorder(axes)}
}

func (r *rows) fail(name string, err error) {
	if r.err == nil {
		r.err = named(name, err)
	}
}

// input adds an input, which is broadcast to the shape.
func (r *rows) input(name string, in problem.Input) expr.Expr {
	in.Layout = in.Layout.Broadcast(r.shape...).Permute(r.order...)
	r.fail(name, in.Layout.Err())
	r.Inputs = append(r.Inputs, in)
	return expr.Arg(len(r.Inputs)-1, in.Layout.DType())
}

func (r *rows) read(name string, l tensor.Layout) expr.Expr {
	return r.input(name, problem.Input{Layout: l})
}

// scalar adds an input of the compute type t, and returns the argument that makes
// it x. A constant would need a new kernel for each x.
func (r *rows) scalar(t tensor.DType, x float64) (expr.Expr, tensile.Arg) {
	arg, stored := tensile.Value(x), tensor.Float64
	if t == tensor.Float32 {
		arg, stored = tensile.Value(float32(x)), t
	}
	return expr.Cast(r.input("a scalar", problem.Input{Layout: tensor.Dense(stored), Source: problem.Scalar}), t), arg
}

// length returns how many elements a row has.
func (r *rows) length() float64 {
	return float64(tensor.Dense(tensor.Bool, r.Shape[len(r.Shape)-r.Axes:]...).Len())
}

// reduce adds a pass, and returns its result.
func (r *rows) reduce(op problem.Combiner, x expr.Expr) expr.Expr {
	r.Passes = append(r.Passes, problem.Pass{Op: op, Value: x})
	return expr.Result(len(r.Passes)-1, x.Type())
}

func (r *rows) write(name string, l tensor.Layout, value expr.Expr) {
	l = l.Permute(r.order...)
	r.fail(name, l.Err())
	r.Outputs = append(r.Outputs, problem.Output{Layout: l, Value: value})
}

// missing stands for what a fused expression reads and does not have. It is
// ill-formed, so whatever is built from it equals it.
var missing = expr.Arg(-1, 0)

// fuse adds the inputs of a prologue or an epilogue, and applies it to x.
func (r *rows) fuse(name string, e problem.Epilogue, x expr.Expr) expr.Expr {
	var args, results [problem.MaxOperands]expr.Expr
	for i := range args {
		args[i], results[i] = missing, missing
	}
	results[0] = x
	for i, in := range e.Inputs[:min(len(e.Inputs), len(args))] {
		args[i] = r.input(name, in)
	}
	if e.Value == (expr.Expr{}) {
		return x
	}
	value := expr.Substitute(e.Value, args[:], results[:])
	if value == missing {
		r.fail(name, fmt.Errorf("%w: %v may read only result 0 and its %d inputs", tensor.ErrShape, e.Value, len(e.Inputs)))
	}
	r.fail(name, value.Err())
	return value
}

// source adds X and its prologue, and returns the float that they give.
func (r *rows) source(x tensor.Layout, prologue problem.Epilogue) expr.Expr {
	if x.Err() == nil && prologue.Value == (expr.Expr{}) && !slices.Equal(x.Shape(), r.shape) {
		r.fail("X", fmt.Errorf("%w: it is %v, and Y has shape %v", tensor.ErrShape, x, r.shape))
	}
	value := r.fuse("Prologue", prologue, r.read("X", x))
	if !value.Type().IsFloat() {
		r.fail("X", fmt.Errorf("%w: it gives %v, and must give a float", tensor.ErrDType, value.Type()))
	}
	return value
}

func (r *rows) plan(dev *hipgo.Device, opts []tensile.Option) (*tensile.Kernel, error) {
	if r.err != nil {
		return nil, r.err
	}
	return tensile.Plan(dev, r.Reduce, opts...)
}

// resolveAxis returns the axis of y that axis means: a negative one counts from the end.
func resolveAxis(axis int, y tensor.Layout) (int, error) {
	if err := y.Err(); err != nil {
		return 0, named("Y", err)
	}
	if axis < -y.Rank() || axis >= y.Rank() {
		return 0, blame("Axis", ErrParameter, "%v has no axis %d", y, axis)
	}
	return (axis + y.Rank()) % y.Rank(), nil
}
