package tunedb_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tensile/tunedb"
)

// The samples are never written again: they stand for the files that users keep. Each has this entry.
const (
	version1Key   = "v1 avx2 units=2 l2=1048576 contraction type=float32: m=48 n=64 k=32"
	version1Value = "blocked m=128 n=128 k=1024 @2.111us; blocked m=512 n=512 k=256 @2.111us; blocked m=256 n=256 k=512 @37.148us"
)

func TestVersion1DatabaseStillOpens(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata")))
	path := filepath.Join(dir, "version1.db")
	expect(t, path, map[string]string{version1Key: version1Value})
	tunedb.Open(path).Put("new", "entry")
	expect(t, path, map[string]string{version1Key: version1Value, "new": "entry"})
}

func TestVersion1LogicStillOpens(t *testing.T) {
	text, err := os.ReadFile("testdata/version1.logic")
	must(t, err)
	logic, err := tensile.ReadLogic(bytes.NewReader(text))
	must(t, err)
	if got, _ := logic.Get(version1Key); got != version1Value {
		t.Errorf("the entry is %q", got)
	}
}

// asked is an empty Store that notes the keys that are sought.
type asked map[string]bool

func (a asked) Get(key string) (string, bool) { a[key] = true; return "", false }
func (asked) Put(string, string)              {}

// An entry may expire with its kernels, but its problem must keep its key.
func TestVersion1KeyIsStillSought(t *testing.T) {
	matrix := func(rows, cols int) tensor.Layout { return tensor.Dense(tensor.Float32, rows, cols) }
	target, keys := hipgo.Target{Arch: "avx2", Units: 2, L1: 32 << 10, L2: 1 << 20, L3: 32 << 20}, asked{}
	_, err := tensile.Select(target, problem.Contraction{C: matrix(48, 64), A: matrix(48, 32), B: matrix(32, 64)}, tensile.WithStore(keys))
	must(t, err)
	if !keys[version1Key] {
		t.Errorf("selection seeks %v", keys)
	}
}
