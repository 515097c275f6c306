package graph_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile/tensor"
)

// A precisionCase is a model, and the types that its kernels store on a GPU in float16.
type precisionCase struct {
	name, stores string
	build        func(s sketch) refs
}

func (s sketch) scaled(x graph.Ref, by float32) graph.Ref { return s.op("Mul", x, s.float(by)) }

func (s sketch) affine(x graph.Ref, in, out int) graph.Ref {
	return s.op("Add", s.op("MatMul", x, s.scaled(s.weights(in, out), 0.25)), s.weights(out))
}

func (s sketch) convolved(x graph.Ref, in, out int) graph.Ref {
	return s.Op("Conv", graph.Attrs{"pads": []int{1, 1, 1, 1}}, x, s.scaled(s.weights(out, in, 3, 3), 0.25), s.weights(out))
}

var precisionCases = []precisionCase{
	{"convolutions", "map:16 conv:16 pool:16 conv:32", func(s sketch) refs {
		x := s.Op("MaxPool", graph.Attrs{"kernel_shape": []int{2, 2}}, s.op("Relu", s.convolved(s.floats("x", 1, 3, 6, 6), 3, 8)))
		return refs{s.op("Add", s.convolved(x, 8, 8), x)}
	}},
	{"masked attention", "layernorm:16 matmul:16 map:32 attention:16 matmul:32", func(s sketch) refs {
		x := s.affine(s.op("LayerNormalization", s.floats("x", 2, 5, 16), s.weights(16)), 16, 16)
		mask := s.op("Where", s.Input("mask", tensor.Bool, 2, 1, 5), s.float(-1e9), s.float(-2e9))
		scores := s.op("Add", s.op("MatMul", x, s.transpose(x, 0, 2, 1)), mask)
		return refs{s.affine(s.op("MatMul", s.op("Softmax", scores), x), 16, 4)}
	}},
	{"huge weights", "matmul:32 matmul:32 layernorm:16 matmul:32", func(s sketch) refs {
		x := s.affine(s.op("MatMul", s.floats("x", 3, 16), s.scaled(s.weights(16, 16), 1e6)), 16, 16)
		return refs{s.affine(s.op("LayerNormalization", x, s.weights(16)), 16, 4)}
	}},
	{"tiny weights", "matmul:32 layernorm:32", func(s sketch) refs {
		x := s.op("MatMul", s.floats("x", 3, 16), s.scaled(s.weights(16, 16), 1e-8))
		return refs{s.Op("LayerNormalization", graph.Attrs{"epsilon": 1e-30}, x, s.weights(16))}
	}},
	{"a huge scale", "map:16 matmul:32 matmul:32", func(s sketch) refs {
		return refs{s.affine(s.scaled(s.affine(s.floats("x", 3, 16), 16, 16), 1e6), 16, 4)}
	}},
	{"logits", "map:16 matmul:32 softmax:32", func(s sketch) refs { return refs{s.op("Softmax", s.affine(s.floats("x", 3, 16), 16, 8))} }},
	{"an output that is read again", "map:16 matmul:32 map:16 matmul:32", func(s sketch) refs {
		x := s.affine(s.floats("x", 3, 16), 16, 16)
		return refs{x, s.affine(x, 16, 4)}
	}},
	{"parts of two types", "map:16 matmul:16 concat:16 matmul:32", func(s sketch) refs {
		x := s.floats("x", 3, 16)
		return refs{s.affine(s.concat(1, x, s.op("Relu", s.affine(x, 16, 8))), 24, 4)}
	}},
	{"a recurrent layer", "map:16 matmul:32", func(s sketch) refs {
		y := s.Op("RNN", graph.Attrs{"hidden_size": 8}, s.floats("x", 3, 2, 16), s.weights(1, 8, 16), s.scaled(s.weights(1, 8, 8), 0.25))
		return refs{s.affine(y, 8, 4)}
	}},
	{"a residual stream", "map:16 matmul:32 layernorm:16 matmul:32", func(s sketch) refs {
		x := s.affine(s.floats("x", 3, 16), 16, 16)
		root := s.op("Sqrt", s.op("Add", s.op("ReduceMean", s.op("Mul", x, x), s.ints(-1)), s.float(1e-5)))
		return refs{s.op("Add", s.affine(s.op("Div", x, root), 16, 16), x)}
	}},
	{"embeddings", "gather:16 map:32", func(s sketch) refs {
		rows := s.cast(s.Input("x", tensor.Bool, 5), tensor.Int64)
		return refs{s.op("Relu", s.op("Gather", s.weights(1<<12, 16), rows))}
	}},
}

func TestHalfPrecisionIsClose(t *testing.T) {
	for _, c := range precisionCases {
		s := newSketch()
		model := s.gives(c.build(s)...)
		exact := mustCompile(t, model, hipgo.Host())
		in := seededInputs(exact, nil)
		want := mustRun(t, exact, in)
		t.Run(c.name, func(t *testing.T) {
			onEachKind(t, func(t *testing.T, dev *hipgo.Device) {
				if dev.Target().IsGPU() && testing.Short() && c.name != "parts of two types" {
					t.Skip("the simulator compiles slowly")
				}
				for precision, tolerance := range map[graph.Precision]float64{graph.Float16: 4e-3, graph.BFloat16: 3e-2} {
					wantAlike(t, mustRun(t, mustCompile(t, model, dev, graph.WithPrecision(precision)), in), want, tolerance)
				}
			})
		})
	}
}

func TestHalfPrecisionStores(t *testing.T) {
	devices := hiptest.Devices(t)
	gpu := devices[len(devices)-1]
	if !gpu.Target().IsGPU() {
		t.Skip("no GPU, real or simulated")
	}
	kernel := regexp.MustCompile(`float(\d+)\[.*= (map|conv|pool|matmul|layernorm|attention|softmax|concat|gather)`)
	for _, c := range precisionCases {
		var dump strings.Builder
		s := newSketch()
		mustCompile(t, s.gives(c.build(s)...), gpu, graph.WithPrecision(graph.Float16), graph.WithDump(&dump))
		last := dump.String()[strings.LastIndex(dump.String(), "# after"):]
		var stores []string
		for _, match := range kernel.FindAllStringSubmatch(last, -1) {
			stores = append(stores, match[2]+":"+match[1])
		}
		if got := strings.Join(stores, " "); got != c.stores {
			t.Errorf("%s: got %s, want %s\n%s", c.name, got, c.stores, last)
		}
	}
}

func TestSavedProgramKeepsItsPrecision(t *testing.T) {
	s := newSketch()
	model, err := s.gives(s.op("MatMul", s.floats("x", 1, 1), s.reshape(s.float(257), 1, 1))).Model()
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "p.shale")
	if _, err := graph.Save(t.Context(), path, model, graph.SaveConfig{}, onHost, graph.WithPrecision(graph.BFloat16)); err != nil {
		t.Fatal(err)
	}
	if model, err = graph.Load(path); err != nil || model.Saved().Precision != graph.BFloat16 {
		t.Fatal(model, err)
	}
	for want, opts := range map[string][]graph.Option{"[1 1]:[256]": nil, "[1 1]:[257]": {graph.WithPrecision(graph.Float32)}} {
		p, err := graph.Compile(model, append(opts, onHost)...)
		if err != nil {
			t.Fatal(err)
		}
		defer p.Close()
		wantOutputs(t, p, graph.Values{"x": vector(1).Reshape(1, 1)}, want)
	}
	_, err = graph.Compile(model, onHost, graph.WithPrecision("float8"))
	wantError(t, err, hipgo.ErrInvalid, "float8")
}

func TestTF32IsAnOption(t *testing.T) {
	const exact = 1 + 0x1p-15
	s, x := newSketch(), tensor.From([]float32{exact}).Reshape(1, 1)
	model := s.gives(s.op("MatMul", s.floats("x", 1, 1), s.reshape(s.float(3), 1, 1)))
	for _, dev := range hiptest.Devices(t) {
		target, want := dev.Target(), map[graph.Precision]float64{graph.Float32: 3 * exact, graph.TF32: 3 * exact}
		if target.Arch == "gfx942" || target.Vendor == hipgo.NVIDIA && target.Features.Has(hipgo.MatrixCores) {
			want[graph.TF32] = 3
		}
		for precision, want := range want {
			out := mustRun(t, mustCompile(t, model, dev, graph.WithPrecision(precision)), graph.Values{"x": x})
			if got := numbersOf(t, out["y0"])[0]; got != want {
				t.Errorf("%s in %s: got %v, want %v", hiptest.Name(dev), precision, got, want)
			}
		}
	}
}

// A plain sum gives exactly the weights that a one-hot row picks.
func TestWithoutPairing(t *testing.T) {
	const m, n, k = 16, 96, 64
	s, picks := newSketch(), make([]float32, m*k)
	for row := range m {
		picks[row*k+row] = 1
	}
	weights := make([]float32, k*n)
	for i := range weights {
		weights[i] = float32(s.random.NormFloat64())
	}
	model := must(s.gives(s.op("MatMul", s.floats("x", m, k), s.Constant(tensor.From(weights, k, n)))).Model())
	isExact := func(opts ...graph.Option) bool {
		p := open(t, save(t, model, forCPU, opts...), onHost)
		return slices.Equal(numbersOf(t, mustRun(t, p, graph.Values{"x": tensor.From(picks, m, k)})["y0"]), numbersOf(t, tensor.From(weights[:m*n])))
	}
	if !isExact(graph.WithoutPairing()) {
		t.Error("the weights were rounded")
	}
	if pairs := hipgo.Host().Target().Features.Has(hipgo.Adders); isExact() == pairs {
		t.Errorf("by default the weights are exact: %v, and the processor has pairs: %v", pairs, pairs)
	}
}
