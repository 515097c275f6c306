package dnnverb

import (
	"cmp"
	"fmt"
	"math"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/numbers"
)

// verify compares results with the reference's, and returns the worst error of each step.
func (s *session) verify(setUp func(*session) error, results [][]tensor.Tensor) ([]float64, error) {
	dev, err := hipgo.Open("cpu", hipgo.WithMaxISA("portable"))
	if err != nil {
		return nil, err
	}
	defer dev.Close()
	p := s.precision
	if p.data.IsFloat() {
		p = precisions["fp64"]
	}
	reference, err := newSession(dev, p)
	if err != nil {
		return nil, err
	}
	defer reference.rig.Close()
	reference.subject = s
	expected, err := reference.start(setUp, true)
	if err != nil {
		return nil, fmt.Errorf("the reference: %w", err)
	}
	worst := make([]float64, len(results))
	for i := range results {
		for j, want := range expected[i] {
			size := largest(want)
			if cancelled := reference.steps[i].cancelled; j == 0 && cancelled != nil {
				size = max(size, roundings[s.data.Compute()]*cancelled()/s.tolerance)
			}
			e, err := numbers.Compare(results[i][j], want, numbers.Tolerance{Absolute: s.tolerance * size})
			if err != nil {
				return nil, fmt.Errorf("%s fails to verify: output %d: %w", s.steps[i].name, j, err)
			}
			worst[i] = max(worst[i], e*cmp.Or(largest(want), 1)/cmp.Or(size, 1))
		}
	}
	return worst, nil
}

// roundings are a few units in the last place of each compute type.
var roundings = map[tensor.DType]float64{tensor.Float32: 0x1p-21, tensor.Float64: 0x1p-50}

// largest returns the largest finite magnitude in a result.
func largest(t tensor.Tensor) (magnitude float64) {
	values, _ := tensor.Data[float64](t) // integers are compared exactly
	for _, x := range values {
		if math.Abs(x) > magnitude && !math.IsInf(x, 0) {
			magnitude = math.Abs(x)
		}
	}
	return magnitude
}
