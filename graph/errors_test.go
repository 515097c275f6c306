package graph_test

import (
	"io/fs"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

func TestFilesThatAreNoModels(t *testing.T) {
	for content, phrase := range map[string]string{
		"":                               "holds no graph",
		"<!DOCTYPE html><html></html>":   "not a whole ONNX model",
		"\x08\x08\x3a\x7f\x0a":           "cut short",
		"version https://git-lfs.x/v1\n": "git lfs pull",
	} {
		_, err := graph.LoadFS(fstest.MapFS{"m.onnx": {Data: []byte(content)}}, "m.onnx")
		wantError(t, err, graph.ErrModel, "m.onnx", phrase)
	}
	_, err := graph.Load(t.TempDir())
	wantError(t, err, graph.ErrModel, "name the file in it")
	_, err = graph.Load(filepath.Join(t.TempDir(), "absent.onnx"))
	wantError(t, err, fs.ErrNotExist, "absent.onnx")
}

func TestMissingOperatorsAreListedAtOnce(t *testing.T) {
	s := newSketch()
	x := s.op("Shuffle", s.op("Shuffle", s.floats("x", 1)))
	branch := s.body()
	branch.gives(branch.op("org.example.Fold", x))
	_, err := s.gives(s.Op("If", graph.Attrs{"then_branch": branch.Builder, "else_branch": branch.Builder}, x)).Model()
	wantError(t, err, graph.ErrUnsupported, "export it without", `Shuffle (node "Shuffle#1" and 1 more)`, "org.example.Fold")
}

func TestWrongValuesSayWhatToChange(t *testing.T) {
	p := mustCompile(t, layer(), hipgo.Host())
	x := tensor.New(tensor.Float32, 3, 2)
	for _, c := range []struct {
		in, out graph.Values
		kind    error
		phrase  string
	}{
		{graph.Values{"z": x}, nil, graph.ErrName, `no input "z"; its inputs are "x"`},
		{nil, nil, graph.ErrName, `input "x" is missing`},
		{graph.Values{"x": tensor.New(tensor.Float64, 3, 2)}, nil, graph.ErrDType, "holds float64, and must hold float32"},
		{graph.Values{"x": tensor.Sequence{x}}, nil, graph.ErrDType, "must be a tensor of float32"},
		{graph.Values{"x": tensor.New(tensor.Float32, 2, 3)}, nil, graph.ErrShape, "has shape [2 3], and must have [any 2]"},
		{graph.Values{"x": vector(1, 2)}, nil, graph.ErrShape, "has shape [2], and must have [any 2]"},
		{graph.Values{"x": tensor.From([]float32{1}, 3, 2)}, nil, graph.ErrShape, `input "x"`},
		{graph.Values{"x": x}, graph.Values{"z": x}, graph.ErrName, `no output "z"; its outputs are "y0"`},
		{graph.Values{"x": x}, graph.Values{"y0": vector(1)}, graph.ErrShape, "must be a dense float32[3 2]"},
		{graph.Values{"x": x}, graph.Values{"y0": x}, graph.ErrOverlap, "give it its own"},
	} {
		if c.out == nil {
			c.out = graph.Values{}
		}
		wantError(t, p.RunInto(t.Context(), c.in, c.out), c.kind, c.phrase)
	}
}

func TestATokenOutOfRangeIsNamed(t *testing.T) {
	s := newSketch()
	model := s.gives(s.op("Gather", s.Constant(vector(10, 20, 30)), s.Input("ids", tensor.Int64, -1)))
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		p := mustCompile(t, model, dev)
		for range 3 { // as a replay too
			_, err := p.Run(t.Context(), graph.Values{"ids": tensor.From([]int64{0, 77})})
			wantError(t, err, tensile.ErrIndex, `input "ids"`, "77", "3")
			wantOutputs(t, p, graph.Values{"ids": tensor.From([]int64{2, -3})}, "[2]:[30 10]")
		}
	})
}

func TestWrongOptionsAreRefused(t *testing.T) {
	_, err := tryCompile(layer(), hipgo.Host(), graph.WithInputShape("z", 1))
	wantError(t, err, graph.ErrName, `no input "z"`)
	_, err = tryCompile(layer(), hipgo.Host(), graph.WithInputShape("x", 1, 3))
	wantError(t, err, graph.ErrShape, "MatMul", "3 columns", "2 rows")
	_, err = tryCompile(layer(), hipgo.Host(), graph.WithThreads(1))
	wantError(t, err, hipgo.ErrInvalid, "hipgo.WithThreads")
	_, err = tryCompile(layer(), hipgo.Host(), nil, graph.WithCalibration(new(graph.Calibration)))
	wantError(t, err, graph.ErrInvalid, "get one from Calibrate")
	p, err := graph.Compile(nil)
	if err := p.Close(); err != nil {
		t.Error(err)
	}
	wantError(t, err, hipgo.ErrInvalid, "Load")
}

func TestBuilderReportsItsFirstMistake(t *testing.T) {
	for phrase, build := range map[string]func(s sketch, x graph.Ref){
		"another builder":  func(s sketch, _ graph.Ref) { s.op("Neg", newSketch().floats("x")) },
		"not this one":     func(s sketch, x graph.Ref) { s.op("Neg", s.body().op("Neg", x)) },
		"cannot be this":   func(s sketch, x graph.Ref) { s.Op("Elu", graph.Attrs{"alpha": 1i}, x) },
		"given no value":   func(s sketch, _ graph.Ref) { s.Output("y", graph.Ref{}) },
		"has no name":      func(s sketch, _ graph.Ref) { s.floats("") },
		"negative size":    func(s sketch, _ graph.Ref) { s.floats("z", -2) },
		"needs one or":     func(s sketch, x graph.Ref) { s.OpN("Split", 0, nil, x) },
		"Constant#1":       func(s sketch, _ graph.Ref) { s.Constant(tensor.From([]float32{1}, 2)) },
		"is defined twice": func(s sketch, _ graph.Ref) { s.floats("x") },
	} {
		s := newSketch()
		build(s, s.floats("x", 1))
		_, err := tryCompile(s.Builder, hipgo.Host())
		wantError(t, err, graph.ErrModel, phrase)
	}
}

func TestAModelIsASnapshot(t *testing.T) {
	s, data := newSketch(), []float32{1, 2, 3, 4}
	model, err := s.gives(s.Constant(tensor.From(data, 2, 2).Permute(1, 0))).Model()
	if err != nil {
		t.Fatal(err)
	}
	clear(data)
	s.Output("later", s.floats("x"))
	p, err := graph.Compile(model, graph.WithDevice(hipgo.Host()))
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	wantOutputs(t, p, nil, "[2 2]:[1 3 2 4]")
}
