package graph_test

import (
	"testing"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// The simulator replays a graph's branches in the opposite order, so a missing edge changes the result.
func TestReplayedBranchesAgreeWithTheCPU(t *testing.T) {
	s := newSketch()
	chain := func(x graph.Ref, length int) graph.Ref {
		for range length {
			x = s.op("Tanh", s.op("MatMul", x, s.weights(8, 8)))
		}
		return x
	}
	x := s.floats("x", 4, 8)
	ids := s.Input("ids", tensor.Int64, 4)
	for range 2 {
		x = chain(x, 1)
		looked := chain(s.op("Gather", x, ids), 2)
		x = s.op("MatMul", s.concat(1, chain(x, 5), looked, chain(x, 3), chain(x, 2), chain(x, 3)), s.weights(40, 8))
	}
	model := s.gives(x)
	reference := mustCompile(t, model, hipgo.Host())
	hiptest.EachGPU(t, func(t *testing.T, dev *hipgo.Device) {
		p := mustCompile(t, model, dev)
		in := graph.Values{"ids": tensor.From([]int64{3, 0, 0, 1})}
		for range 4 {
			in["x"] = noise(s.random, 4, 8)
			wantAlike(t, mustRun(t, p, in), mustRun(t, reference, in), 1e-3)
		}
		good := in["ids"]
		in["ids"] = tensor.From([]int64{3, 4, 0, 1})
		_, err := p.Run(t.Context(), in)
		wantError(t, err, tensile.ErrIndex, "4")
		in["ids"] = good
		wantAlike(t, mustRun(t, p, in), mustRun(t, reference, in), 1e-3)
	})
}

// The copies of the caches share a launch, the later lengths are bound ahead of their runs,
// and the steps that the length does not affect are replayed.
func TestCachesGrowTogether(t *testing.T) {
	s := newSketch()
	x := s.floats("x", 2, 1, 4)
	for range 4 {
		x = s.op("Relu", s.op("MatMul", x, s.weights(4, 4)))
	}
	keys := s.concat(1, s.floats("keys", 2, -1, 4), x)
	values := s.concat(1, s.floats("values", 2, -1, 4), x)
	model := s.gives(keys, values)
	reference := mustCompile(t, model, hipgo.Host())
	onEachKind(t, func(t *testing.T, dev *hipgo.Device) {
		p := mustCompile(t, model, dev)
		in := graph.Values{"keys": noise(s.random, 2, 2, 4), "values": noise(s.random, 2, 2, 4)}
		for range 40 {
			in["x"] = noise(s.random, 2, 1, 4)
			out := mustRun(t, p, in)
			wantAlike(t, out, mustRun(t, reference, in), 1e-5)
			in["keys"], in["values"] = out["y0"], out["y1"]
		}
		timings, err := p.Profile(t.Context(), in)
		if err != nil {
			t.Fatal(err)
		}
		if merged := len(timings) == 6; merged != dev.Target().IsGPU() {
			t.Errorf("%d steps, want 6 on a GPU and more on the CPU", len(timings))
		}
	})
}
