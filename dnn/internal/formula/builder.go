// Package formula lets a primitive be written as it reads on paper. A [Builder]
// takes a few steps, each a formula over tensors, and plans them as tensile kernels.
package formula

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Ref stands for a tensor or a value that will exist when the program runs. The zero Ref is absent.
type Ref struct {
	problem.Input
	Name string
	home home
}

// A home says where a kernel's argument comes from.
type home struct {
	kind     homeKind
	index    int
	constant tensile.Arg
}

type homeKind uint8

const (
	absent homeKind = iota
	inArgument
	inTemporary
	inProgram
)

// IsSet reports whether r stands for something.
func (r Ref) IsSet() bool { return r.home.kind != absent }

// Reshape returns the same elements under another shape.
func (r Ref) Reshape(shape ...int) Ref {
	if r.IsSet() {
		r.Layout = r.Layout.Reshape(shape...)
	}
	return r
}

// Positions returns the numbers Σ index·stride, which a layout of integers gives to its elements.
func Positions(l tensor.Layout) Ref {
	return Ref{problem.Input{Layout: l, Source: problem.Position}, "positions", home{kind: inProgram, constant: tensile.Value(int32(0))}}
}

// Constant returns a value of type t that is the same in every run.
func Constant(t tensor.DType, value tensile.Arg) Ref {
	return Ref{problem.Input{Layout: tensor.Dense(t), Source: problem.Scalar}, "a scalar", home{kind: inProgram, constant: value}}
}

// A Builder collects the steps of a program. It keeps the first error.
type Builder struct {
	Device  *hipgo.Device
	Options []tensile.Option

	program   Program
	arguments int
	collected *[]*Step // within InSlabs
	err       error
}

// Target returns what the program is for.
func (b *Builder) Target() hipgo.Target { return cmp.Or(b.Device, hipgo.Host()).Target() }

// Fail keeps an error about the operand called name. A nil error is none.
func (b *Builder) Fail(name string, err error) {
	if b.err == nil && err != nil {
		b.err = fmt.Errorf("%s: %w", name, err)
	}
}

// Failed reports whether there has been an error.
func (b *Builder) Failed() bool { return b.err != nil }

// Argument returns the next of the arguments that the program is run with.
func (b *Builder) Argument(name string, in problem.Input) Ref {
	b.Fail(name, in.Layout.Err())
	if b.arguments++; b.arguments > problem.MaxOperands {
		b.Fail(name, fmt.Errorf("%w: a call takes at most %d tensors and values", tensor.ErrShape, problem.MaxOperands))
	}
	return Ref{in, name, home{kind: inArgument, index: b.arguments - 1}}
}

// Temporary returns workspace that lasts for one run.
func (b *Builder) Temporary(l tensor.Layout) Ref {
	b.program.temporaries = append(b.program.temporaries, l.Extent())
	return Ref{problem.Input{Layout: l}, "a temporary", home{kind: inTemporary, index: len(b.program.temporaries) - 1}}
}

// Map adds a step that computes each element of a shape by itself.
func (b *Builder) Map(shape []int, write func(*Step)) { b.Reduce(shape, nil, write) }

// Reduce adds a step that may combine values along some axes of a shape.
func (b *Builder) Reduce(shape, axes []int, write func(*Step)) {
	if b.Failed() {
		return
	}
	s := &Step{builder: b, shape: shape, image: shape, axes: axes}
	if write(s); len(s.outputs) > 0 {
		b.finish(s)
	}
}

// ReduceWindow adds a step that, for each element of a shape, may combine values under a
// window on an image. The slides are as in a [problem.ReduceWindow].
func (b *Builder) ReduceWindow(shape, image []int, slides []problem.Slide, transposed bool, write func(*Step)) {
	if b.Failed() {
		return
	}
	s := &Step{builder: b, shape: shape, image: image, slides: slides, transposed: transposed}
	write(s)
	b.finish(s)
}

// finish plans a step, unless InSlabs is collecting them.
func (b *Builder) finish(s *Step) {
	if b.collected != nil {
		*b.collected = append(*b.collected, s)
	} else if !b.Failed() {
		b.add(s.problem(), s.homes())
	}
}

// Problem adds a step that is written out, with its kernel's arguments.
func (b *Builder) Problem(p problem.Problem, arguments ...Ref) {
	homes := make([]home, len(arguments))
	for i, r := range arguments {
		homes[i] = r.home
	}
	b.add(p, homes)
}

func (b *Builder) add(p problem.Problem, homes []home) {
	if !b.Failed() {
		var kernel *tensile.Kernel
		kernel, b.err = tensile.Plan(b.Device, p, b.Options...)
		b.program.launches = append(b.program.launches, launch{kernel: kernel, homes: homes})
	}
}

// Program returns the steps, planned.
func (b *Builder) Program() (Program, error) { return b.program, b.err }

// Axes returns the numbers from first up to end.
func Axes(first, end int) []int {
	axes := make([]int, 0, tensor.MaxRank)
	for axis := first; axis < end; axis++ {
		axes = append(axes, axis)
	}
	return axes
}

// Repeated returns the axes of shape along which l is broadcast.
func Repeated(l tensor.Layout, shape []int) []int {
	return slices.DeleteFunc(Axes(0, len(shape)), func(axis int) bool { return l.Dim(axis-len(shape)) != 1 })
}

// Collapsed returns shape with size 1 along some axes.
func Collapsed(shape, axes []int) []int {
	shape = slices.Clone(shape)
	for _, axis := range axes {
		shape[axis] = 1
	}
	return shape
}
