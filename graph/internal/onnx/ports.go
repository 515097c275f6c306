package onnx

import (
	"fmt"

	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/onnx/proto"
	"github.com/shale-go/shale/tensile/tensor"
)

// Inputs returns the graph's own inputs: those with no initializer.
func Inputs(g *proto.Graph) []proto.ValueInfo {
	constant := make(map[string]bool)
	for _, t := range g.Initializers {
		constant[t.Name] = true
	}
	var inputs []proto.ValueInfo
	for _, in := range g.Inputs {
		if !constant[in.Name] {
			inputs = append(inputs, in)
		}
	}
	return inputs
}

func (s *scope) importInputs(inputs []proto.ValueInfo, shapes map[string][]int) {
	s.Graph.Containers.Inputs = map[string]ir.Container{}
	index := 0
	next := func(name string, dtype tensor.DType, sizes ...int) *ir.Value {
		index++
		return s.Input(index-1, name, dtype, sizes)
	}
	for _, in := range inputs {
		switch c := s.declared(in, shapes); {
		case c.Sequence || c.Optional:
			s.Graph.Containers.Inputs[in.Name] = c
			elements, table := next(in.Name, c.DType, -1, -1), next(ir.TableName(in.Name), tensor.Int64, -1, ir.TableWidth)
			s.define(in.Name, container{form: form{Container: c}, elements: elements, table: table}.value())
		case c.Shape == nil:
			s.Fail(errs.ErrUnsupported, "the model does not say how many axes input %q has; give its shape when compiling", in.Name)
		default:
			s.define(in.Name, next(in.Name, c.DType, c.Shape...))
		}
	}
}

// declared returns what the model and the caller say of an input.
func (s *scope) declared(in proto.ValueInfo, shapes map[string][]int) ir.Container {
	dtype, err := in.Type.DType()
	if err != nil {
		s.Must(fmt.Errorf("input %q: %w", in.Name, err))
	}
	c := ir.Container{Sequence: in.Sequence, Optional: in.Optional, DType: dtype}
	if sizes, given := shapes[in.Name]; given {
		c.Shape = append([]int{}, sizes...)
	} else if in.Shape != nil {
		c.Shape = each(in.Shape, func(d proto.Dimension) int { return int(max(d.Size, -1)) })
	}
	return c
}

func (s *scope) importOutputs(outputs []proto.ValueInfo) {
	s.Graph.Containers.Outputs = map[string]ir.Container{}
	var names []string
	var forms []form
	var values []*ir.Value
	seen := make(map[string]bool)
	for _, out := range outputs {
		if seen[out.Name] {
			continue
		}
		v := s.needed(out.Name)
		f := formOf(v)
		f.Optional = f.Optional || out.Optional
		seen[out.Name], names, forms, values = true, append(names, out.Name), append(forms, f), append(values, v)
		if f.isContainer() {
			s.Graph.Containers.Outputs[out.Name], names = f.Container, append(names, ir.TableName(out.Name))
		}
	}
	for i, v := range s.toTensors(forms, values) {
		s.Output(i, names[i], v)
	}
}
