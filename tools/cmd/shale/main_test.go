package main

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile/tensor"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"shale": main, "nines": nines}) }

// TestScripts runs the command as its users do. bench/fixtures.py writes the
// models and arrays that the scripts find in $DATA.
func TestScripts(t *testing.T) {
	testscript.Run(t, scripts(t, "testdata/script", map[string]string{"FOLDED": saveFoldable(t)}))
}

func TestScriptsOnTheSimulator(t *testing.T) {
	testscript.Run(t, scripts(t, "testdata/simulator", map[string]string{"SIMULATOR": hiptest.SimulatorLibrary(t)}))
}

// saveFoldable saves a model in which only a batch normalisation rounds otherwise when optimised.
func saveFoldable(t *testing.T) string {
	b := graph.NewBuilder(21)
	one := func(x float32, shape ...int) graph.Ref { return b.Constant(tensor.From([]float32{x}, shape...)) }
	x := b.Op("Conv", nil, b.Op("Neg", nil, b.Input("x", tensor.Float32, 1, 1, 8, 8)), one(0.3, 1, 1, 1, 1))
	x = b.Op("BatchNormalization", nil, x, one(0.7), one(0.1), one(0.2), one(0.9))
	b.Output("y", b.Op("Neg", nil, b.Op("Abs", nil, x)))
	model, err := b.Model()
	must(t, err)
	path := filepath.Join(t.TempDir(), "foldable.shale")
	_, err = graph.Save(t.Context(), path, model, graph.SaveConfig{Target: hipgo.Host().Target()})
	must(t, err)
	return path
}

func scripts(t *testing.T, dir string, variables map[string]string) testscript.Params {
	for name, path := range map[string]string{"DATA": "testdata", "DEMO": "../../demo"} {
		absolute, err := filepath.Abs(path)
		if err != nil {
			t.Fatal(err)
		}
		variables[name] = absolute
	}
	return testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			for name, value := range variables {
				env.Setenv(name, value)
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "timings": timings},
	}
}

// exits runs "exits STATUS PROGRAM ARGUMENT...", and checks the exit status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec(args[1], args[2:]...); err == nil || err.Error() != "exit status "+args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

// timings checks that the output is one JSON object, with a positive number under each name.
func timings(ts *testscript.TestScript, _ bool, names []string) {
	var report map[string]any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &report))
	for _, name := range names {
		if ms, _ := report[name].(float64); ms <= 0 {
			ts.Fatalf("%s is %v, want a positive number", name, report[name])
		}
	}
}
