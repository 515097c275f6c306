package main

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"shale": main, "nines": nines}) }

// TestScripts runs the command as its users do. bench/fixtures.py writes the
// models and arrays that the scripts find in $DATA.
func TestScripts(t *testing.T) {
	testscript.Run(t, scripts(t, "testdata/script", map[string]string{}))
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
