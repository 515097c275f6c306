package dnnverb

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/npy"
)

// dump writes the inputs and the steps' results, so that another library can repeat the work.
func (s *session) dump(folder string, results [][]tensor.Tensor) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	for name, list := range map[string][]tensor.Tensor{"input": s.inputs, "output": slices.Concat(results...)} {
		for i, t := range list {
			if err := writeArray(filepath.Join(folder, fmt.Sprintf("%s_%d.npy", name, i)), t); err != nil {
				return err
			}
		}
	}
	return nil
}

func writeArray(path string, t tensor.Tensor) error {
	values := make([]float64, t.Len())
	if err := tensile.Copy(nil, tensor.From(values).Reshape(t.Shape()...), t); err != nil {
		return err
	}
	return os.WriteFile(path, npy.Encode(t.Shape(), values), 0o666)
}
