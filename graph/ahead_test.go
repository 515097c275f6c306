package graph_test

import (
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func onGPUs(t *testing.T, test func(t *testing.T, dev *hipgo.Device)) {
	onEachKind(t, func(t *testing.T, dev *hipgo.Device) {
		if dev.Target().IsGPU() {
			test(t, dev)
		}
	})
}

// forbidCompiling takes away the simulator's compiler. A real one stays, and is seen by what it caches.
func forbidCompiling(t *testing.T) {
	cache := t.TempDir()
	t.Setenv("PATH", "")
	t.Setenv("CXX", "")
	t.Setenv("SHALE_CACHE_DIR", cache)
	t.Cleanup(func() {
		if len(must(os.ReadDir(cache))) > 0 {
			t.Error("a kernel was compiled")
		}
	})
}

func counting(shape ...int) tensor.Tensor {
	x := tensor.New(tensor.Float32, shape...)
	for i, data := 0, must(tensor.Data[float32](x)); i < len(data); i++ {
		data[i] = float32(i%7 - 3)
	}
	return x
}

// wantAsOnCPU needs arithmetic that is exact.
func wantAsOnCPU(t *testing.T, p *graph.Program, path string, in graph.Values) {
	t.Helper()
	wantOutputs(t, p, in, textOf(t, mustRun(t, open(t, path, onCPU), in)["y0"]))
}

func TestSavedKernelsServeEverySize(t *testing.T) {
	s := newSketch()
	// The two inputs' lengths must agree, and nothing says so.
	model := must(s.gives(s.op("Relu", s.op("Add", s.floats("x", -1), s.floats("z", -1)))).Model())
	onGPUs(t, func(t *testing.T, dev *hipgo.Device) {
		path := save(t, model, graph.SaveConfig{}, graph.WithDevice(dev))
		forbidCompiling(t)
		p := open(t, path, graph.WithDevice(dev))
		for _, sizes := range [][2]int{{0, 0}, {1, 1}, {3, 3}, {1, 77}, {768, 1}, {1000, 1000}, {4099, 4099}} {
			wantAsOnCPU(t, p, path, graph.Values{"x": counting(sizes[0]), "z": counting(sizes[1])})
		}
	})
}

func TestSamplesCoverWhatGuessesCannot(t *testing.T) {
	s := newSketch()
	x, rare, usual := s.floats("x", 4), s.body(), s.body()
	rare.gives(rare.op("Abs", x))
	usual.gives(usual.op("Neg", x))
	length := s.op("Size", s.op("Range", s.int(0), s.Input("n", tensor.Int64), s.int(1)))
	branches := graph.Attrs{"then_branch": rare.Builder, "else_branch": usual.Builder}
	model := must(s.gives(s.Op("If", branches, s.op("Equal", length, s.int(123457)))).Model())
	with := func(n int64) graph.Values { return graph.Values{"x": counting(4), "n": tensor.Scalar(n)} }

	onGPUs(t, func(t *testing.T, dev *hipgo.Device) {
		guessed := save(t, model, graph.SaveConfig{Target: dev.Target()})
		sampled := save(t, model, graph.SaveConfig{Target: dev.Target(), Samples: []graph.Values{with(123457)}})
		forbidCompiling(t)
		wantOutputs(t, open(t, sampled, graph.WithDevice(dev)), with(123457), "[4]:[3 2 1 0]")
		p := open(t, guessed, graph.WithDevice(dev))
		wantAsOnCPU(t, p, guessed, with(5))
		if dev.Target().Features.Has(hipgo.Simulated) {
			_, err := p.Run(t.Context(), with(123457))
			wantError(t, err, hipgo.ErrNoCompiler, "not among those compiled ahead", "C++ compiler")
		}
	})
}

// favouring is a Store that has one winner for every problem.
type favouring struct{ winner, loser tensile.Solution }

func (f favouring) Get(string) (string, bool) {
	return fmt.Sprintf("%v @1us; %v @2us", f.winner, f.loser), true
}

func (favouring) Put(string, string) {}

func TestAnotherCardChoosesAsTheSaverDid(t *testing.T) {
	dev := hiptest.Simulator(t, "gfx942")
	s := newSketch()
	model := must(s.gives(s.op("MatMul", s.floats("x", 3, 512), s.Constant(counting(512, 16)))).Model())
	in := graph.Values{"x": counting(3, 512)}
	larger := graph.SaveConfig{Target: dev.Target()}
	larger.Target.Units *= 50

	var solutions []tensile.Solution
	observer := tensile.WithObserver(func(planned any) {
		if work, ok := planned.(problem.Problem); ok {
			solutions = must(tensile.Solutions(larger.Target, work))
		}
	})
	mustRun(t, must(graph.Compile(model, onCPU, graph.WithPlanOptions(observer))), in)
	first, last := solutions[0], solutions[len(solutions)-1]
	path := save(t, model, larger, graph.WithPlanOptions(tensile.WithStore(favouring{last, first})))

	forbidCompiling(t)
	var log strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	wantAsOnCPU(t, open(t, path, graph.WithDevice(dev)), path, in)
	if !strings.Contains(log.String(), fmt.Sprintf("solution=%q by=%q", last, tensile.ByStore)) {
		t.Errorf("the saved choice, %v, was not made:\n%s", last, &log)
	}
	// A choice whose code is missing gives way to one whose code is there.
	otherwise := graph.WithPlanOptions(tensile.WithStore(favouring{first, last}))
	wantAsOnCPU(t, open(t, path, graph.WithDevice(dev), otherwise), path, in)

	_, err := open(t, path, graph.WithDevice(hiptest.Simulator(t, "gfx1100"))).Run(t.Context(), in)
	wantError(t, err, hipgo.ErrNoCompiler, "compiled ahead are for gfx942")
}
