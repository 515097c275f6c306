package graph_test

import (
	"fmt"
	"testing"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/tensile/tensor"
)

// The sample is never written again. It computes y = Relu(x·W)·V in float16, where W[i][j] is
// (i+2j)%5 − 2 and V[i][j] is (i+j)%3 − 1. Only the first product is in 8 bits, calibrated on x from −11 to 11.
const version1Calibrated = "testdata/version1-calibrated.shale"

func TestVersion1CalibrationStillApplies(t *testing.T) {
	model := must(graph.Load(version1Calibrated))
	saved := model.Saved()
	if got := fmt.Sprint(saved.Precision, floatLayers(saved.Calibration)); got != "float16[false true]" {
		t.Errorf("its precision and float layers are %s", got)
	}
	run := func(p *graph.Program, largest float32) graph.Values {
		x := make([]float32, 16)
		for i := range x {
			x[i] = largest * float32(i*i%7-3) / 3
		}
		return mustRun(t, p, graph.Values{"x": tensor.From(x, 1, 16)})
	}
	floats := open(t, version1Calibrated, onCPU, graph.WithoutOptimization())
	for _, path := range []string{version1Calibrated, save(t, model, forCPU)} {
		p := open(t, path, onCPU)
		wantAlike(t, run(p, 9), run(floats, 9), 0.04)
		// Inputs beyond the stored range are clipped to it.
		wantAlike(t, run(p, 1e4), run(p, 1e3), 0)
	}
}
