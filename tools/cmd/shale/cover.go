package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/cli"
)

// The value of --cover sizes dimensions and inputs by name, as in batch=3,mask=3x77.

// covering returns ports with the sizes of one --cover.
func covering(ports []graph.Port, cover string) ([]graph.Port, error) {
	ports = slices.Clone(ports)
	for i := range ports {
		ports[i].Shape = slices.Clone(ports[i].Shape)
	}
	for part := range strings.SplitSeq(cover, ",") {
		equals := strings.LastIndexByte(part, '=')
		var sizes []int
		for word := range strings.SplitSeq(part[equals+1:], "x") {
			size, err := strconv.Atoi(word)
			if err != nil || size < 0 || equals < 1 {
				return nil, cli.Usagef("--cover %s: want DIMENSION=SIZE or INPUT=SIZExSIZE..., separated by commas", cover)
			}
			sizes = append(sizes, size)
		}
		name := part[:equals]
		if len(sizes) == 1 && fixDim(ports, name, sizes[0]) == nil {
			continue
		}
		if err := fixShape(ports, name, sizes); err != nil {
			return nil, fmt.Errorf("--cover %s: %w", cover, err)
		}
	}
	return ports, nil
}

// coverFor returns the --cover that gives the shapes of some inputs.
func coverFor(ports []graph.Port, inputs graph.Values) string {
	var dims, shapes []string
	named := map[string]int{}
	for _, port := range ports {
		t, ok := inputs[port.Name].(tensor.Tensor)
		if !ok {
			continue
		}
		for axis, dim := range port.Shape {
			if _, seen := named[dim.Name]; !seen && !dim.Fixed() && dim.Name != "" && !strings.Contains(dim.Name, ",") {
				named[dim.Name], dims = t.Dim(axis), append(dims, fmt.Sprint(dim.Name, "=", t.Dim(axis)))
			}
		}
		if !slices.Equal(shapeOf(port, named, -1), t.Shape()) {
			shapes = append(shapes, port.Name+"="+join(t.Shape(), "x", strconv.Itoa))
		}
	}
	return strings.Join(append(dims, shapes...), ",")
}
