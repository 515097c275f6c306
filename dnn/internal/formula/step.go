package formula

import (
	"fmt"
	"slices"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Step is one kernel while it is being written.
type Step struct {
	builder            *Builder
	shape, image, axes []int
	slides             []problem.Slide // if it is a window
	transposed         bool

	passes        []problem.Pass
	outputs       []problem.Output
	totals        int // how many of the last outputs are
	inputs        []problem.Input
	atTap         []int
	written, read []home
}

func (s *Step) homes() []home { return slices.Concat(s.written, s.read) }

func (s *Step) problem() problem.Problem {
	if s.slides != nil {
		return problem.ReduceWindow{
			Image: s.image, Slides: s.slides, Transposed: s.transposed, Passes: s.passes, Outputs: s.outputs, Inputs: s.inputs, AtTap: s.atTap,
		}
	}
	if len(s.passes) == 0 && s.totals == 0 {
		return problem.Map{Outputs: s.outputs, Inputs: s.inputs}
	}
	order := slices.DeleteFunc(Axes(0, len(s.shape)), func(axis int) bool { return slices.Contains(s.axes, axis) })
	order = append(order, s.axes...)
	outputs, inputs := slices.Clone(s.outputs), slices.Clone(s.inputs)
	for i := range outputs {
		outputs[i].Layout = outputs[i].Layout.Permute(order...)
	}
	for i := range inputs {
		inputs[i].Layout = inputs[i].Layout.Permute(order...)
	}
	permuted := tensor.Dense(tensor.Bool, s.shape...).Permute(order...).Shape()
	plain := len(outputs) - s.totals
	return problem.Reduce{Shape: permuted, Axes: len(s.axes), Passes: s.passes, Outputs: outputs[:plain], Totals: outputs[plain:], Inputs: inputs}
}

// Read returns the current element of r, which is broadcast to the step's shape.
func (s *Step) Read(r Ref) expr.Expr {
	if r.Source == problem.Memory {
		full := r.Layout.Broadcast(s.shape...)
		for i := range s.inputs {
			if s.read[i] == r.home && s.inputs[i].Layout == full && !slices.Contains(s.atTap, i) { // so that it is loaded once
				return expr.Arg(i, full.DType())
			}
		}
	}
	return s.input(r, s.shape)
}

// Tap returns the element of r that a pass has come to. Under a window, r is broadcast to the image.
func (s *Step) Tap(r Ref) expr.Expr {
	s.atTap = append(s.atTap, len(s.inputs))
	return s.input(r, s.image)
}

// ReadAs is Read, cast to type t.
func (s *Step) ReadAs(t tensor.DType, r Ref) expr.Expr { return expr.Cast(s.Read(r), t) }

// ReadOr is ReadAs, with a constant in the place of an r that is absent.
func (s *Step) ReadOr(t tensor.DType, r Ref, otherwise float64) expr.Expr {
	if !r.IsSet() {
		return expr.Float(t, otherwise)
	}
	return s.ReadAs(t, r)
}

func (s *Step) input(r Ref, shape []int) expr.Expr {
	r.Layout = r.Layout.Broadcast(shape...)
	s.builder.Fail(r.Name, r.Layout.Err())
	s.inputs, s.read = append(s.inputs, r.Input), append(s.read, r.home)
	return expr.Arg(len(s.inputs)-1, r.Layout.DType())
}

// Scalar returns x in the compute type t. Unlike a constant, another x needs no other code.
func (s *Step) Scalar(t tensor.DType, x float64) expr.Expr {
	if t == tensor.Float32 {
		return s.Read(Constant(t, tensile.Value(float32(x))))
	}
	return s.ReadAs(t, Constant(tensor.Float64, tensile.Value(x)))
}

// Combine adds a pass that combines x along the step's axes, or over its taps, and returns its result.
func (s *Step) Combine(op problem.Combiner, x expr.Expr) expr.Expr {
	s.passes = append(s.passes, problem.Pass{Op: op, Value: x})
	return expr.Result(len(s.passes)-1, x.Type())
}

// Sum is Combine, with addition.
func (s *Step) Sum(x expr.Expr) expr.Expr { return s.Combine(problem.Sum, x) }

// Length returns how many values a pass combines.
func (s *Step) Length() int {
	n := 1
	for _, axis := range s.axes {
		n *= s.shape[axis]
	}
	return n
}

// Write stores value in r, unless r is absent. Leading axes that r lacks have size 1.
func (s *Step) Write(r Ref, value expr.Expr) {
	if !r.IsSet() {
		return
	}
	if missing := len(s.shape) - r.Layout.Rank(); missing > 0 {
		r = r.Reshape(append(slices.Repeat([]int{1}, missing), r.Layout.Shape()...)...)
	}
	s.builder.Fail(r.Name, r.Layout.Err())
	s.outputs, s.written = append(s.outputs, problem.Output{Layout: r.Layout, Value: value}), append(s.written, r.home)
}

// Total gives r, unless it is absent, the sum of value along the axes that r is broadcast on.
// The value uses no result, and a step's totals come after all that it writes.
func (s *Step) Total(r Ref, value expr.Expr) {
	if s.Write(r, value); r.IsSet() {
		s.totals++
	}
}

// Fused is a caller's prologue or epilogue. The zero Fused changes nothing.
type Fused struct {
	Name   string
	Value  expr.Expr
	Inputs []Ref
}

// missing stands for what a fused expression reads and does not have. It is
// ill-formed, so whatever is built from it equals it.
var missing = expr.Arg(-1, 0)

// Apply returns what f makes of x.
func (s *Step) Apply(f Fused, x expr.Expr) expr.Expr {
	var args, results [problem.MaxOperands]expr.Expr
	for i := range args {
		args[i], results[i] = missing, missing
	}
	results[0] = x
	for i, in := range f.Inputs {
		args[i] = s.Read(in)
	}
	if f.Value == (expr.Expr{}) {
		return x
	}
	value := expr.Substitute(f.Value, args[:], results[:])
	if value == missing {
		s.builder.Fail(f.Name, fmt.Errorf("%w: %v may read only result 0 and its %d inputs", tensor.ErrShape, f.Value, len(f.Inputs)))
	}
	s.builder.Fail(f.Name, value.Err())
	return value
}
