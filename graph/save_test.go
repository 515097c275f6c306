package graph_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

func save(t *testing.T, model *graph.Model, config graph.SaveConfig, opts ...graph.Option) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "program.shale")
	if _, err := graph.Save(t.Context(), path, model, config, opts...); err != nil {
		t.Fatal(err)
	}
	return path
}

func open(t *testing.T, path string, opts ...graph.Option) *graph.Program {
	t.Helper()
	p := must(graph.Compile(must(graph.Load(path)), opts...))
	t.Cleanup(func() { p.Close() })
	return p
}

var (
	onCPU  = graph.WithDevice(hipgo.Host())
	forCPU = graph.SaveConfig{Target: hipgo.Host().Target()}
)

// everyKind has each kind of port and attribute that a Builder can write.
func everyKind() *graph.Model {
	s := newSketch()
	x := s.InputPort(graph.Port{Name: "x", DType: tensor.Float32, Shape: []graph.Dim{{Size: -1, Name: "rows"}, {Size: -1}}})
	list := s.InputPort(graph.Port{Name: "list", DType: tensor.Float32, Sequence: true, Optional: true})
	yes, no := s.body(), s.body()
	yes.gives(yes.Op("LeakyRelu", graph.Attrs{"alpha": 0.5}, x))
	no.gives(no.Op("Constant", graph.Attrs{"value": tensor.From([]float32{7}, 1, 1)}))
	branch := s.Op("If", graph.Attrs{"then_branch": yes.Builder, "else_branch": no.Builder}, s.op("OptionalHasElement", list))
	turned := s.Op("Einsum", graph.Attrs{"equation": "ij->ji"}, s.Op("Transpose", graph.Attrs{"perm": []int{1, 0}}, x))
	absent := s.Op("Optional", graph.Attrs{"type": graph.Port{DType: tensor.Int64}})
	return must(s.gives(branch, s.Op("Concat", graph.Attrs{"axis": -1}, turned, s.op("Mul", x, s.float(3))), absent).Model())
}

func TestSaveKeepsABuiltModelAndItsOptions(t *testing.T) {
	model := everyKind()
	path := save(t, model, forCPU, graph.WithInputShape("x", -1, 2), graph.WithoutOptimization())
	// Saving it again, over itself, loses nothing.
	must(graph.Save(t.Context(), path, must(graph.Load(path)), forCPU))
	loaded := must(graph.LoadBytes(must(os.ReadFile(path))))
	if got := fmt.Sprint(loaded.Inputs()); got != "[x float32[rows 2] list optional sequence of float32[...]]" {
		t.Errorf("the inputs are %s", got)
	}
	if got, want := fmt.Sprint(loaded.Nodes()), fmt.Sprint(model.Nodes()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	var dump bytes.Buffer
	p, x := open(t, path, onCPU, graph.WithDump(&dump)), tensor.From([]float32{-2, 4}, 1, 2)
	wantOutputs(t, p, graph.Values{"x": x}, "[1 1]:[7]", "[1 4]:[-2 4 -6 12]", "none")
	wantOutputs(t, p, graph.Values{"x": x, "list": tensor.Sequence{x}}, "[1 2]:[-1 4]", "[1 4]:[-2 4 -6 12]", "none")
	if stages := bytes.Count(dump.Bytes(), []byte("# after")); stages != 1 {
		t.Errorf("%d stages ran, and the program was saved unoptimised", stages)
	}
	_, err := p.Run(t.Context(), graph.Values{"x": x.Reshape(2, 1)})
	wantError(t, err, graph.ErrShape)

	wider := open(t, path, onCPU, graph.WithInputShape("x", 2, 1), graph.WithOutputs("y1"))
	wantOutputs(t, wider, graph.Values{"x": x.Reshape(2, 1)}, "[2 2]:[-2 -6 4 12]")
	_, err = graph.Compile(loaded, graph.WithOutputs("y9"))
	wantError(t, err, graph.ErrName, `"y9"`)
}

// The sample is never written again: it stands for the files that users keep. It has
// external data, a fixed shape, and kernels for sm_90a.
const version1 = "testdata/version1.shale"

func TestVersion1StillLoads(t *testing.T) {
	model := must(graph.Load(version1))
	if saved := model.Saved(); saved.Target.Arch != "sm_90a" || saved.Kernels != 1 || len(model.Bundle().Code) != 1 {
		t.Errorf("got %+v", saved)
	}
	x := tensor.From([]float32{1, 2, 3, 4, 5, 6, 7, -8}, 2, 4)
	for _, path := range []string{version1, save(t, model, forCPU)} {
		p := open(t, path, onCPU)
		if got := fmt.Sprint(p.Inputs()); got != "[x float32[2 4]]" {
			t.Errorf("the inputs are %s", got)
		}
		wantOutputs(t, p, graph.Values{"x": x}, "[2 4]:[10 40 90 160 50 120 210 0]")
	}
}

func TestDamageIsFound(t *testing.T) {
	whole := must(os.ReadFile(version1))
	for i := range whole {
		flipped := slices.Clone(whole)
		flipped[i] ^= 1 << (i % 8)
		for _, content := range [][]byte{flipped, whole[:i]} {
			if _, err := graph.LoadBytes(content); !errors.Is(err, graph.ErrModel) && !errors.Is(err, graph.ErrUnsupported) {
				t.Fatalf("damage at byte %d of %d: got %v", i, len(content), err)
			}
		}
	}
	refuses := func(content []byte, kind error, phrase string) {
		t.Helper()
		_, err := graph.LoadBytes(content)
		wantError(t, err, kind, phrase)
	}
	refuses(whole[:100], graph.ErrModel, fmt.Sprintf("cut short, at 100 of %d bytes", len(whole)))
	refuses(append(slices.Clone(whole), 0), graph.ErrModel, "should have")
	refuses(slices.Concat(whole[:40], []byte("?"), whole[41:]), graph.ErrModel, `"scale.onnx" fails its checksum`)
	refuses([]byte("PK\x03\x04 some archive"), graph.ErrModel, "nor a saved program")
	refuses(slices.Concat(whole[:8], []byte{2}, whole[9:]), graph.ErrUnsupported, "has format 2, and this shale reads up to 1")
	refuses(withIndex(whole, `"options":{`, `"options":{"later":1,`), graph.ErrUnsupported, `unknown field "later"`)
	refuses(withIndex(whole, `"offset":32`, `"offset":-1`), graph.ErrModel, "outside the file")
	must(graph.LoadBytes(withIndex(whole, `"shale":`, `"later":1,"shale":`)))
}

// withIndex edits a saved program's index, by the documented format.
func withIndex(file []byte, old, replacement string) []byte {
	start := binary.LittleEndian.Uint64(file[16:])
	index := bytes.Replace(file[start:], []byte(old), []byte(replacement), 1)
	edited := slices.Concat(file[:start], index)
	binary.LittleEndian.PutUint32(edited[12:], crc32.Checksum(index, crc32.MakeTable(crc32.Castagnoli)))
	binary.LittleEndian.PutUint64(edited[24:], uint64(len(edited)))
	return edited
}

func TestAFailedSaveChangesNothing(t *testing.T) {
	path := save(t, everyKind(), forCPU)
	before := must(os.ReadFile(path))
	s := newSketch()
	broken := must(s.gives(s.op("Add", s.floats("x", 2), s.floats("z", 3))).Model())
	if _, err := graph.Save(t.Context(), path, broken, forCPU); err == nil {
		t.Error("a broken model was saved")
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := graph.Save(cancelled, path, must(graph.Load(version1)), forCPU)
	wantError(t, err, context.Canceled)
	_, err = graph.Save(t.Context(), filepath.Join(path+".absent", "file"), everyKind(), forCPU)
	wantError(t, err, os.ErrNotExist, "program.shale.absent")
	if files := must(os.ReadDir(filepath.Dir(path))); len(files) != 1 || !bytes.Equal(must(os.ReadFile(path)), before) {
		t.Errorf("the file has changed, or the folder holds %v", files)
	}
}
