package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/tools/internal/cli"
)

// shapeFlags fix sizes of a model's inputs, and bound the rest.
type shapeFlags struct {
	limits               limitFlags
	batch                int
	inputDims, dimParams []string // words, as in @NAME 1 77
}

func (f *shapeFlags) register(flags *pflag.FlagSet) {
	f.limits.register(flags)
	flags.Var((*count)(&f.batch), "batch", "fix the first axis of each input, where the model leaves it open, at `N`")
	flags.StringArrayVar(&f.inputDims, "input-dim", nil, "fix an input's shape, as `@NAME SIZE...`; -1 lets an axis vary")
	flags.StringArrayVar(&f.dimParams, "dim-param", nil, "fix a dimension that the model names, as `@NAME SIZE`")
	registerFormat(flags)
}

// ports returns a model's inputs, with the sizes that the flags give.
func (f *shapeFlags) ports(model *graph.Model) ([]graph.Port, error) {
	shapes, err := parseWords("--input-dim", f.inputDims)
	if err != nil {
		return nil, err
	}
	named, err := parseWords("--dim-param", f.dimParams)
	if err != nil {
		return nil, err
	}
	ports := model.Inputs()
	for name, sizes := range named {
		if len(sizes) != 1 || sizes[0] < 0 {
			return nil, cli.Usagef("--dim-param @%s: want one size, of 0 or more", name)
		}
		if err := fixDim(ports, name, sizes[0]); err != nil {
			return nil, err
		}
	}
	for name, sizes := range shapes {
		if err := fixShape(ports, name, sizes); err != nil {
			return nil, err
		}
	}
	return ports, f.fixBatch(ports)
}

func (f *shapeFlags) fixBatch(ports []graph.Port) error {
	if f.batch == 0 {
		return nil
	}
	found := false
	for _, port := range ports {
		if len(port.Shape) > 0 && (!port.Shape[0].Fixed() || port.Shape[0].Size == f.batch) {
			port.Shape[0].Size, found = f.batch, true
		}
	}
	if !found {
		return fmt.Errorf("--batch %d: no input's first axis is open, in %s; --input-dim overrides a shape", f.batch, listPorts(ports))
	}
	return nil
}

// fixDim sizes each axis of a name.
func fixDim(ports []graph.Port, name string, size int) error {
	if err := requireDim(ports, name); err != nil {
		return err
	}
	for _, port := range ports {
		for axis, dim := range port.Shape {
			if dim.Name == name {
				port.Shape[axis].Size = size
			}
		}
	}
	return nil
}

func fixShape(ports []graph.Port, name string, sizes []int) error {
	port, err := portNamed(ports, name)
	if err != nil {
		return err
	}
	if port.Shape == nil {
		port.Shape = make([]graph.Dim, len(sizes))
	}
	if len(sizes) != len(port.Shape) {
		return fmt.Errorf("%s has %d axes, and is given the %d sizes %v", printable(port.String()), len(port.Shape), len(sizes), sizes)
	}
	for axis, size := range sizes {
		port.Shape[axis].Size = size
	}
	return nil
}

// parseWords returns the sizes that follow each @NAME.
func parseWords(flag string, words []string) (map[string][]int, error) {
	lists, name := map[string][]int{}, ""
	for _, word := range words {
		switch {
		case strings.HasPrefix(word, "@"):
			name, lists[word[1:]] = word[1:], []int{}
		case name == "" || !isSize(word):
			return nil, cli.Usagef("%s %s: want @NAME and then sizes; an axis that is to vary needs no range", flag, word)
		default:
			size, _ := strconv.Atoi(word)
			lists[name] = append(lists[name], size)
		}
	}
	return lists, nil
}

func isSize(word string) bool {
	size, err := strconv.Atoi(word)
	return err == nil && size >= -1
}

// shapeOptions fixes the shapes of those ports that differ from the model's.
func shapeOptions(model *graph.Model, ports []graph.Port) (options []graph.Option) {
	for i, declared := range model.Inputs() {
		if port := ports[i]; !slices.Equal(port.Shape, declared.Shape) || declared.Shape == nil && port.Shape != nil {
			options = append(options, graph.WithInputShape(port.Name, shapeOf(port, nil, -1)...))
		}
	}
	return options
}
