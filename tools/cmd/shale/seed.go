package main

import (
	"fmt"
	"maps"
	"math/rand/v2"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/numbers"
)

// seed makes the inputs that values lacks.
func (f *inputFlags) seed(values graph.Values, ports []graph.Port) error {
	return f.make(values, lacking(values, ports), f.sizes(values, ports))
}

// sizes gives a named dimension the size of --dim, or else that in an input which is there or has a shape.
func (f *inputFlags) sizes(values graph.Values, ports []graph.Port) map[string]int {
	dims := map[string]int{}
	for _, port := range ports {
		t, given := values[port.Name].(tensor.Tensor)
		for axis, dim := range port.Shape {
			if given {
				dims[dim.Name] = t.Dim(axis)
			} else if _, known := dims[dim.Name]; dim.Fixed() && !known {
				dims[dim.Name] = dim.Size
			}
		}
	}
	delete(dims, "")
	maps.Copy(dims, f.dims)
	return dims
}

// make fills or seeds the ports' values. An open dimension that dims lacks is 1.
func (f *inputFlags) make(values graph.Values, ports []graph.Port, dims map[string]int) (err error) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, port := range ports {
		if port.Shape == nil || port.Sequence {
			return fmt.Errorf("the model declares no shape for %q: pass it with --input or --input-dim", port.Name)
		}
		shape := shapeOf(port, dims, 1)
		// Go's allocator would end the process.
		if l, total := tensor.Dense(port.DType, shape...), hipgo.Host().Properties().Memory; total > 0 && l.Extent() > total {
			return fmt.Errorf("input %q: %v is too large for this machine", port.Name, shape)
		}
		if value, filled := f.fills[port.Name]; filled {
			values[port.Name], err = numbers.Filled(port.DType, shape, value)
		} else {
			values[port.Name], err = numbers.Seeded(random, port.DType, shape)
		}
		if err != nil {
			return fmt.Errorf("input %q: %w", port.Name, err)
		}
	}
	return nil
}

// shapeOf gives a size to each of a port's axes: its own, or its name's, or else open.
func shapeOf(port graph.Port, dims map[string]int, open int) []int {
	shape := make([]int, len(port.Shape))
	for axis, dim := range port.Shape {
		switch size, named := dims[dim.Name]; {
		case dim.Fixed():
			shape[axis] = dim.Size
		case named:
			shape[axis] = size
		default:
			shape[axis] = open
		}
	}
	return shape
}
