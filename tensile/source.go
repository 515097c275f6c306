package tensile

import (
	"fmt"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/gpu"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/problem"
)

// Sources returns the HIP source of each kernel that one of p's [Solutions] launches
// on a GPU, for operands that are aligned. It needs no device and no compiler.
func Sources(t hipgo.Target, p problem.Problem, s Solution) ([]string, error) {
	if !t.IsGPU() {
		return nil, fmt.Errorf("%w: kernels for %s have no source text, as a GPU's do", hipgo.ErrUnsupported, t.Arch)
	}
	f, err := solvedBy(t, p, s)
	if err != nil || f.Args().Empty {
		return nil, err
	}
	return gpu.Sources(t, f, solution.Open(s)), nil
}
