package main

import (
	"fmt"
	"slices"

	"github.com/shale-go/shale/graph"
)

// The functions here find things among a model's inputs, and say what there is if they cannot.

// lacking returns the ports that need a value, and have none.
func lacking(values graph.Values, ports []graph.Port) []graph.Port {
	return slices.DeleteFunc(slices.Clone(ports), func(p graph.Port) bool { return values[p.Name] != nil || p.Optional })
}

func errNoInput(name string, ports []graph.Port) error {
	return fmt.Errorf("the model has no input %q: its inputs are %s", name, listPorts(ports))
}

// requireDim refuses a name that no axis has.
func requireDim(ports []graph.Port, name string) error {
	for _, port := range ports {
		if name != "" && slices.ContainsFunc(port.Shape, func(d graph.Dim) bool { return d.Name == name }) {
			return nil
		}
	}
	return fmt.Errorf("the model has no dimension %q: its inputs are %s", name, listPorts(ports))
}

// requireAll refuses values that lack one of the inputs.
func requireAll(values graph.Values, ports []graph.Port) error {
	if missing := lacking(values, ports); len(missing) > 0 {
		return fmt.Errorf("no value for %s: pass --input NAME=FILE or --input-dir DIR", listPorts(missing))
	}
	return nil
}

func portNamed(ports []graph.Port, name string) (*graph.Port, error) {
	i := slices.IndexFunc(ports, func(p graph.Port) bool { return p.Name == name })
	if i < 0 {
		return nil, errNoInput(name, ports)
	}
	return &ports[i], nil
}

func listPorts(ports []graph.Port) string {
	if len(ports) == 0 {
		return "none"
	}
	return join(ports, ", ", func(p graph.Port) string { return printable(p.String()) })
}
