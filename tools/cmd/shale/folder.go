package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/tensile/tensor"
)

// In a folder, the values of a model's K-th input and output have these names.
func inputPath(dir string, k int) string  { return filepath.Join(dir, fmt.Sprintf("input_%d.pb", k)) }
func outputPath(dir string, k int) string { return filepath.Join(dir, fmt.Sprintf("output_%d.pb", k)) }

// readInputs adds to values each of the ports that it lacks.
func readInputs(values graph.Values, dir string, ports []graph.Port) error {
	if _, err := os.Stat(dir); err != nil {
		return err
	}
	surplus := inputPath(dir, len(ports))
	if _, err := os.Stat(surplus); err == nil {
		return fmt.Errorf("%s is one too many: the model's inputs are %s", surplus, listPorts(ports))
	}
	for k, port := range ports {
		if values[port.Name] != nil {
			continue
		}
		t, err := readProto(inputPath(dir, k), port)
		if err != nil {
			return fmt.Errorf("input %q: %w", port.Name, err)
		}
		values[port.Name] = t
	}
	return nil
}

func writeOutputs(values graph.Values, dir string, ports []graph.Port) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for k, port := range ports {
		file, err := os.Create(outputPath(dir, k))
		if err != nil {
			return err
		}
		if err := cmp.Or(graph.WriteValue(file, port, values[port.Name]), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func readProto(path string, port graph.Port) (tensor.Value, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	v, err := graph.ReadValue(file, port)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return v, nil
}

// tensorsOf lists the tensors in a value: none if it is an absent optional.
func tensorsOf(v tensor.Value) []tensor.Tensor {
	if t, ok := v.(tensor.Tensor); ok {
		return []tensor.Tensor{t}
	}
	list, _ := v.(tensor.Sequence)
	return list
}

// kindOf says what a value is, apart from its tensors' types and shapes.
func kindOf(v tensor.Value) string {
	switch v := v.(type) {
	case nil:
		return "absent"
	case tensor.Sequence:
		return fmt.Sprintf("a sequence of %d", len(v))
	}
	return "a tensor"
}

func tensorOf(values graph.Values, name string) (tensor.Tensor, error) {
	t, ok := values[name].(tensor.Tensor)
	if !ok {
		return t, fmt.Errorf("%w: %q is not a tensor", graph.ErrUnsupported, name)
	}
	return t, nil
}
