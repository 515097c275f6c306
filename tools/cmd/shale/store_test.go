package main

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shale-go/shale/hipgo"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A user runs nines with one library and one cache folder.
type user struct {
	*testing.T
	library, folder string
}

// forEachUser runs each scenario on a new folder, for each library.
func forEachUser(t *testing.T, scenarios map[string]func(user)) {
	t.Parallel()
	for name, scenario := range scenarios {
		for library := range searchers {
			t.Run(name+"/"+library, func(t *testing.T) {
				t.Parallel()
				scenario(user{t, library, filepath.Join(t.TempDir(), "cache")})
			})
		}
	}
}

// run checks that a process gives the nines, and returns whether it measured and how often it warned.
func (u user) run() (measured bool, warnings int) {
	ctx, cancel := context.WithTimeout(u.Context(), time.Minute) // only a hang comes near it
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "nines", u.library)
	cmd.Env, cmd.Stderr = []string{"SHALE_CACHE_DIR=" + u.folder}, &stderr // and no HOME
	out, err := cmd.Output()
	if _, scanErr := fmt.Sscanf(string(out), "[9 9 9 9] [9 9 9 9] measured: %t", &measured); err != nil || scanErr != nil {
		u.Errorf("nines printed %q and %q, and ended with %v", out, &stderr, err)
	}
	if warnings = strings.Count(stderr.String(), "WARN"); warnings > 1 {
		u.Errorf("more than one warning:\n%s", &stderr)
	}
	return measured, warnings
}

const (
	measures = true
	recalls  = false
)

func (u user) expect(wantMeasured bool, wantWarnings int) {
	u.Helper()
	if measured, warnings := u.run(); measured != wantMeasured || warnings != wantWarnings {
		u.Errorf("measured is %v with %d warnings, want %v with %d", measured, warnings, wantMeasured, wantWarnings)
	}
}

func (u user) database() string { return filepath.Join(u.folder, "tuning-v1.db") }

// execute runs statements on a connection that stays open until the test ends.
func (u user) execute(statements string) *sql.DB {
	db, err := sql.Open("sqlite", u.database())
	must(u.T, err)
	u.Cleanup(func() { db.Close() })
	_, err = db.Exec(statements)
	must(u.T, err)
	return db
}

func TestDatabaseInTroubleCostsOnlyTime(t *testing.T) {
	forEachUser(t, map[string]func(user){
		"eight processes": func(u user) {
			var processes sync.WaitGroup
			for range 8 {
				processes.Go(func() { u.run() })
			}
			processes.Wait()
			u.expect(recalls, 0)
		},
		"unwritable folder": func(u user) {
			must(u.T, os.WriteFile(u.folder, nil, 0o666)) // a file in its place stops even root
			u.expect(measures, 1)
		},
		"no home": func(u user) {
			u.folder = ""
			u.expect(measures, 1)
		},
		"locked": func(u user) {
			u.expect(measures, 0)
			holder := u.execute("BEGIN EXCLUSIVE")
			u.expect(measures, 1)
			must(u.T, holder.Close())
			u.expect(recalls, 0)
		},
		"locked against writers": func(u user) {
			u.expect(measures, 0)
			u.execute("DELETE FROM entries; BEGIN IMMEDIATE")
			u.expect(measures, 1)
		},
		"cut in half": func(u user) {
			u.expect(measures, 0)
			file, err := os.Stat(u.database())
			must(u.T, err)
			must(u.T, os.Truncate(u.database(), file.Size()/2))
			u.expect(measures, 1)
			u.expect(recalls, 0)
		},
	})
}

func TestStaleEntryIsIgnoredAndGoodOneUsed(t *testing.T) {
	change := func(assignment string) func(user) {
		return func(u user) {
			u.expect(measures, 0)
			u.expect(recalls, 0)
			u.execute("UPDATE entries SET " + assignment)
			u.expect(measures, 0)
			u.expect(recalls, 0)
		}
	}
	forEachUser(t, map[string]func(user){
		"version": change("key = replace(key, 'v1 ', 'v0 ')"),
		"device":  change("key = replace(key, 'v1 ', 'v1 other-')"),
		"solver":  change("value = 'retired-' || value"),
	})
}

func TestPerfMapNamesGeneratedCode(t *testing.T) {
	if runtime.GOOS != "linux" || hipgo.Host().Target().Arch == "portable" {
		t.Skip("no perf, or no generated code")
	}
	cmd := exec.Command("nines", "tensile")
	cmd.Env = []string{"SHALE_PERF_MAP=1", "SHALE_CACHE_DIR=" + t.TempDir()}
	must(t, cmd.Run())
	path := fmt.Sprintf("/tmp/perf-%d.map", cmd.Process.Pid)
	defer os.Remove(path)
	text, err := os.ReadFile(path)
	must(t, err)
	starts := map[uint64]bool{}
	for line := range strings.Lines(string(text)) {
		var start, size uint64
		if _, err := fmt.Sscanf(line, "%x %x shale ", &start, &size); err != nil || size == 0 || starts[start] {
			t.Errorf("bad or repeated line %q", line)
		}
		starts[start] = true
	}
	if !strings.Contains(string(text), " shale tile float32 ") {
		t.Errorf("no product's tile is named in:\n%s", text)
	}
}
