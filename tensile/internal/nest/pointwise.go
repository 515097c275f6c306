package nest

import (
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// Map is the form of a problem.Map.
type Map struct {
	Signature
	Axes   []Axis        // outermost first, in the order of output 0's memory
	Values []scalar.Expr // one for each output, in its compute type
}

func (b *builder) mapForm(p problem.Map) *Map {
	b.takesBound = true
	if len(p.Outputs) == 0 {
		b.fail(tensor.ErrShape, "a Map needs an output")
		return nil
	}
	b.outputs(p.Outputs)
	b.inputs(p.Inputs)
	f := &Map{Axes: Simplify(b.axes, 0)}
	for i, out := range p.Outputs {
		f.Values = append(f.Values, b.stored(numbered("output", i), out.Value, out.Layout.DType()))
	}
	return f
}

// The operands of a Gather, before its inputs.
const (
	GatherOut = iota
	GatherSource
)

// Gather is the form of a problem.Gather.
type Gather struct {
	Signature
	Name    string
	Axes    []Axis            // outermost first, in the order of the output's memory
	Indexed []problem.Indexed // every Index is an int64
}

func (b *builder) gatherForm(p problem.Gather) *Gather {
	b.iterate(p.Out.Shape())
	b.output("the output", p.Out)
	b.broadcast("the source", p.Source, problem.Memory)
	b.inputs(p.Inputs)
	if b.moves(); p.Source.DType() != p.Out.DType() {
		b.fail(tensor.ErrDType, "the source is %v, and the output %v", p.Source.DType(), p.Out.DType())
	}
	f := &Gather{Name: p.Name, Axes: Simplify(b.axes, GatherOut)}
	var sizes, strides []int
	for i, axis := range p.Axes {
		name := numbered("index", i)
		axis.Index = b.widened(axis.Index)
		b.check(name, axis.Index)
		if t := axis.Index.Type(); t != tensor.Int32 && t != tensor.Int64 {
			b.fail(tensor.ErrDType, "%s is %v, not int32 or int64", name, t)
		}
		axis.Index = scalar.Cast(axis.Index, tensor.Int64)
		f.Indexed = append(f.Indexed, axis)
		sizes, strides = append(sizes, axis.Size), append(strides, axis.Stride)
	}
	indexed := tensor.Strided(p.Source.DType(), sizes, strides)
	if !b.usable("the indexed axes", indexed) {
		return nil
	}
	source := &b.Operands[GatherSource]
	source.Origin += indexed.Origin()
	source.Extent += indexed.Extent() - source.DType.Size()
	if indexed.Len() == 0 || p.Source.Len() == 0 {
		source.Origin, source.Extent = 0, 0
	}
	return f
}
