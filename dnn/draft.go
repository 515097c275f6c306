package dnn

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shale-go/shale/dnn/internal/formula"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A draft is a routine while it is being written: its steps, and the fields of the
// primitive's arguments that they use.
type draft struct {
	formula.Builder
	parameters []parameter
}

// A parameter is a field of a primitive's arguments.
type parameter struct {
	name   string
	kind   parameterKind
	layout tensor.Layout // a tensor's; unset if the description leaves it out
	number int           // which value, or how many fused inputs
	// overwrites names the inputs that an output may be the very memory of.
	overwrites []string
}

type parameterKind uint8

const (
	inputParameter parameterKind = iota
	outputParameter
	valueParameter
	prologueParameter
	epilogueParameter
)

// refuse keeps an error of a kind about a field of the description.
func (d *draft) refuse(name string, kind error, format string, args ...any) {
	d.Fail(name, fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...)))
}

func (d *draft) tensor(p parameter) formula.Ref {
	d.parameters = append(d.parameters, p)
	if !isSet(&p.layout) {
		return formula.Ref{}
	}
	return d.Argument(p.name, problem.Input{Layout: p.layout})
}

// input returns the tensor that the field called name gives. It is absent if l is unset.
func (d *draft) input(name string, l tensor.Layout) formula.Ref {
	return d.tensor(parameter{name: name, kind: inputParameter, layout: l})
}

// output is input for a tensor that is written, perhaps over some of the inputs.
func (d *draft) output(name string, l tensor.Layout, overwrites ...string) formula.Ref {
	return d.tensor(parameter{name: name, kind: outputParameter, layout: l, overwrites: overwrites})
}

// value returns one of the values that each call binds, as type t.
func (d *draft) value(number int, t tensor.DType) formula.Ref {
	d.parameters = append(d.parameters, parameter{kind: valueParameter, number: number})
	return d.Argument("a value", problem.Input{Layout: tensor.Dense(t), Source: problem.Scalar})
}

func (d *draft) prologue(e problem.Epilogue) formula.Fused {
	return d.fused("Prologue", prologueParameter, e)
}

func (d *draft) epilogue(e problem.Epilogue) formula.Fused {
	return d.fused("Epilogue", epilogueParameter, e)
}

func (d *draft) fused(name string, kind parameterKind, e problem.Epilogue) formula.Fused {
	d.parameters = append(d.parameters, parameter{name: name, kind: kind, number: len(e.Inputs)})
	f := formula.Fused{Name: name, Value: e.Value}
	for _, in := range e.Inputs {
		f.Inputs = append(f.Inputs, d.Argument(name, in))
	}
	return f
}

// unfused refuses the gradient of a caller's own expressions.
func (d *draft) unfused(fused ...problem.Epilogue) {
	if slices.ContainsFunc(fused, func(e problem.Epilogue) bool { return e.Value != expr.Expr{} }) {
		d.refuse("the description", ErrInvalid, "a plan with a prologue or an epilogue has no gradient")
	}
}

// floats checks that the layout called name is usable and holds floats, and returns their compute type.
func (d *draft) floats(name string, l tensor.Layout) tensor.DType {
	d.Fail(name, l.Err())
	if !l.DType().IsFloat() {
		d.refuse(name, tensor.ErrDType, "it is %v, and must hold floats", l)
	}
	return l.DType().Compute()
}

// shaped checks that the layout called name is usable and has a shape.
func (d *draft) shaped(name string, l tensor.Layout, shape []int) {
	d.Fail(name, l.Err())
	if !slices.Equal(l.Shape(), shape) {
		d.refuse(name, tensor.ErrShape, "it is %v, and must have shape %v", l, shape)
	}
}

// alike checks that X and Y are floats of one shape, and returns X's compute type.
func (d *draft) alike(x, y tensor.Layout) tensor.DType {
	t := d.floats("X", x)
	d.floats("Y", y)
	d.shaped("Y", y, x.Shape())
	return t
}

// source declares X and its prologue, and returns what reads the float that they give.
func (d *draft) source(x tensor.Layout, e problem.Epilogue, shape []int) func(*formula.Step) expr.Expr {
	if d.Fail("X", x.Err()); e.Value == (expr.Expr{}) {
		d.shaped("X", x, shape)
	}
	in, prologue := d.input("X", x), d.prologue(e)
	return func(s *formula.Step) expr.Expr {
		value := s.Apply(prologue, s.Read(in))
		if !value.Type().IsFloat() {
			d.refuse("X", tensor.ErrDType, "it gives %v, and must give a float", value.Type())
		}
		return value
	}
}

// axis returns the axis of Y that axis means: a negative one counts from the end.
func (d *draft) axis(axis int, y tensor.Layout) int {
	if d.Fail("Y", y.Err()); axis < -y.Rank() || axis >= y.Rank() {
		d.refuse("Axis", ErrInvalid, "%v has no axis %d", y, axis)
		return 0
	}
	return (axis + y.Rank()) % y.Rank()
}

// sumInto adds a step that sums a value over the axes along which out is broadcast to shape.
func (d *draft) sumInto(out formula.Ref, shape []int, value func(*formula.Step) expr.Expr) {
	if !out.IsSet() {
		return
	}
	d.Reduce(shape, formula.Repeated(out.Layout, shape), func(s *formula.Step) {
		if s.Length() == 1 {
			s.Write(out, value(s))
		} else {
			s.Write(out, s.Sum(value(s)))
		}
	})
}

// A tensorPair is an output and a tensor that it must not overlap, numbered among the tensors.
type tensorPair struct {
	output, other         int
	outputName, otherName string
	mayBeSame             bool
}

func (d *draft) pairs() (pairs []tensorPair) {
	tensors := slices.DeleteFunc(slices.Clone(d.parameters), func(p parameter) bool { return p.kind > outputParameter })
	for i, out := range tensors {
		for j, other := range tensors {
			if out.kind == outputParameter && (other.kind == inputParameter || j > i) && isSet(&out.layout) && isSet(&other.layout) {
				pairs = append(pairs, tensorPair{i, j, out.name, other.name, slices.Contains(out.overwrites, other.name)})
			}
		}
	}
	return pairs
}

// indices checks that the output Indices has a shape, and can number so many elements.
func (d *draft) indices(l tensor.Layout, shape []int, counted int) {
	d.shaped("Indices", l, shape)
	if t := l.DType(); t != tensor.Int64 && t != counterFor(counted) {
		d.refuse("Indices", tensor.ErrDType, "it is %v, and must be int64, or int32 to number under 2^31 − 1 elements", l)
	}
}

// orderedLike returns a layout of type t without gaps, whose shape and order of axes are l's.
func orderedLike(l tensor.Layout, t tensor.DType) tensor.Layout {
	order, strides, stride := formula.Axes(0, l.Rank()), make([]int, l.Rank()), 1
	distance := func(axis int) int { return max(l.Stride(axis), -l.Stride(axis)) }
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(distance(a), distance(b)) })
	for _, axis := range order {
		strides[axis], stride = stride, stride*max(l.Dim(axis), 1)
	}
	return tensor.Strided(t, l.Shape(), strides)
}
