package graph_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
	"google.golang.org/protobuf/encoding/protowire"
)

var (
	moreModels  = flag.String("models", "", "a `pattern` of ONNX's test folders, whose models the fuzzers also start from")
	mutants     = flag.Int("mutants", 5000, "how many changed models to try; a tenth as many under -short")
	firstMutant = flag.Int("first-mutant", 0, "the number of the first of them")
)

// originals are the sound files that the fuzzers change.
var originals = sync.OnceValue(func() (files [][]byte) {
	add := func(build func(s sketch) refs) {
		s := newSketch()
		files = append(files, must(graph.FileOf(must(s.gives(build(s)...).Model()))))
	}
	for _, name := range slices.Sorted(maps.Keys(passCases)) {
		for _, c := range passCases[name] {
			add(c.build)
		}
	}
	for _, c := range quantizedCases {
		add(c.build)
	}
	for seed := range uint64(40) {
		files = append(files, must(graph.FileOf(must(randomGraph(seed).Model()))))
		add(func(s sketch) refs {
			width := 32 << (seed % 3)
			if seed%2 == 0 {
				return refs{residualBlock(s, s.floats("x", -1, 3, -1, 5)), projections(s, s.floats("z", 1, -1, 16))}
			}
			return refs{s.fourBit(5, width, 32, seed%4 == 1).matMulNBits(s.floats("x", -1, width))}
		})
	}
	files = append(files, must(graph.FileOf(everyKind())))
	add(func(s sketch) refs {
		return s.loop(s.Input("n", tensor.Int64), omitted, s.floats("x", -1), func(s sketch, i, cond, x graph.Ref) refs {
			return refs{cond, s.concat(0, x, s.op("Neg", x)), i}
		})
	})
	for _, folder := range must(filepath.Glob(*moreModels)) {
		if file, err := os.ReadFile(filepath.Join(folder, "model.onnx")); err == nil && len(file) < 1<<15 {
			files = append(files, file, withConstants(file, folder))
		}
	}
	return files
})

// withConstants makes initializers of a test folder's inputs, but for the first.
func withConstants(file []byte, folder string) []byte {
	model := takeApart("model", file)
	g := model[slices.IndexFunc(model, func(p *part) bool { return p.number == 7 })]
	for _, path := range must(filepath.Glob(filepath.Join(folder, "test_data_set_0", "input_[1-9].pb"))) {
		if content := must(os.ReadFile(path)); len(content) < 1<<15 && errorOf(graph.ReadTensor(bytes.NewReader(content))) == nil {
			g.parts = append(g.parts, &part{place: place{"graph", 5}, wire: protowire.BytesType, bytes: content})
		}
	}
	return putTogether(model)
}

func errorOf[A, B any](_ A, _ B, err error) error { return err }

// stages are the devices that changed models are tried on: CPUs, and GPUs that only note what they are asked.
var stages = sync.OnceValue(func() []*hipgo.Device {
	devices := []*hipgo.Device{hipgo.Host(), must(hipgo.Open("cpu", hipgo.WithMaxISA("portable")))}
	for _, arch := range []string{"gfx942", "sm_90a"} {
		if recorder, err := hipgo.NewRecorder(must(hipgo.TargetFor(arch))); err == nil {
			devices = append(devices, recorder.Device())
		}
	}
	return append(devices, hipgo.Host())
})

const smallMemory = 4 << 20

var smallLimits = graph.WithLimits(graph.Limits{Nodes: 1000, Memory: smallMemory})

// exercise compiles and runs a model in a way that the seed picks. Any error but ErrInternal is a right answer.
func exercise(t *testing.T, m *graph.Model, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 4))
	hiptest.GuardAllocations(t, random.IntN(2) == 0)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	succeeded := func(err error) bool {
		if errors.Is(err, graph.ErrInternal) {
			t.Fatal(err)
		}
		return err == nil
	}
	dev := stages()[random.IntN(len(stages()))]
	opts := []graph.Option{graph.WithDevice(dev), graph.WithDump(verifyOnly{})}
	if way := random.IntN(10); way < 3 {
		opts = append(opts, graph.WithPrecision([]graph.Precision{graph.Float16, graph.BFloat16, graph.TF32}[way]))
	} else if way == 3 {
		opts = append(opts, graph.WithoutOptimization())
	} else if way == 4 {
		c, err := graph.Calibrate(ctx, m, graph.CalibrateConfig{Samples: []graph.Values{awkwardInputs(m.Inputs(), random)}}, onHost)
		succeeded(err)
		opts = append(opts, graph.WithCalibration(c))
	}
	p, err := graph.CompileContext(ctx, m, opts...)
	if !succeeded(err) {
		return
	}
	defer p.Close()
	for range 2 {
		if dev.Target().IsGPU() {
			succeeded(graph.Rehearse(ctx, p, random.IntN(9)))
		} else {
			_, err := p.Run(ctx, awkwardInputs(p.Inputs(), random))
			succeeded(err)
		}
	}
}

// verifyOnly drops a dump, which is asked for because each pass's result is then verified.
type verifyOnly struct{}

func (verifyOnly) Write(b []byte) (int, error) { return len(b), nil }

// awkwardInputs leaves out those that would be large.
func awkwardInputs(ports []graph.Port, random *rand.Rand) graph.Values {
	in, length := graph.Values{}, random.IntN(7)
	for _, port := range ports {
		var shape []int
		for _, dim := range port.Shape {
			if shape = append(shape, dim.Size); !dim.Fixed() {
				shape[len(shape)-1] = length
			}
		}
		if l := tensor.Dense(port.DType, shape...); l.Err() == nil && l.Extent() < smallMemory/16 {
			x := awkwardTensor(l, random)
			if in[port.Name] = x; port.Sequence {
				in[port.Name] = tensor.Sequence{x, x}
			}
		}
	}
	return in
}

func awkwardTensor(l tensor.Layout, random *rand.Rand) tensor.Tensor {
	ints, floats := make([]int64, l.Len()), make([]float64, l.Len())
	for i := range ints {
		ints[i], floats[i] = random.Int64N(3), random.Float64()
	}
	if len(ints) > 0 && random.IntN(2) == 0 {
		i := random.IntN(len(ints))
		ints[i], floats[i] = awkwardInts[random.IntN(len(awkwardInts))], awkwardFloats[random.IntN(len(awkwardFloats))]
	}
	x, from := tensor.New(l.DType(), l.Shape()...), tensor.From(floats)
	if l.DType().IsInteger() {
		from = tensor.From(ints)
	}
	_ = tensile.Copy(nil, x, from.Reshape(l.Shape()...)) // or else it holds zeros
	return x
}

func tryFile(t *testing.T, file []byte, seed uint64) {
	m, err := graph.LoadBytes(file, smallLimits)
	if err != nil {
		if !slices.ContainsFunc([]error{graph.ErrModel, graph.ErrUnsupported, graph.ErrLimit}, func(kind error) bool { return errors.Is(err, kind) }) {
			t.Fatalf("an error of no kind: %v", err)
		}
		return
	}
	_ = fmt.Sprint(m.Nodes(), m.Inputs(), m.Outputs(), m.Weights(), m.ExternalDataFiles(), m.Saved())
	exercise(t, m, seed)
}

// tryMutant reads its script as the number of an original, a seed, and edits.
func tryMutant(t *testing.T, script []byte) {
	const mostEdits = 6
	if len(script) >= 4 {
		original := originals()[int(binary.LittleEndian.Uint16(script))%len(originals())]
		tryFile(t, mutate(original, script[4:min(len(script), 4+4*mostEdits)]), uint64(binary.LittleEndian.Uint32(script)))
	}
}

func scriptOf(mutant int) []byte {
	script := make([]byte, 8+4*(mutant%3))
	_, _ = rand.NewChaCha8([32]byte{byte(mutant), byte(mutant >> 8), byte(mutant >> 16)}).Read(script)
	return script
}

func TestChangedModelsHarmNothing(t *testing.T) {
	count := *mutants
	if testing.Short() {
		count /= 10
	}
	for i := *firstMutant; i < *firstMutant+count; i++ {
		t.Run(fmt.Sprint(i), func(t *testing.T) { tryMutant(t, scriptOf(i)) })
	}
}

// FuzzCompile keeps the files well formed, so that most reach the passes and the kernels.
func FuzzCompile(f *testing.F) {
	for i := range 200 {
		f.Add(scriptOf(i))
	}
	f.Fuzz(tryMutant)
}

// FuzzDecode reads any bytes as a model, and as each kind of tensor file.
func FuzzDecode(f *testing.F) {
	for i := 0; i < len(originals()); i += 1 + len(originals())/40 {
		f.Add(originals()[i])
	}
	ports := []graph.Port{{DType: tensor.Float32}, vectorsPort("", true, false), vectorsPort("", false, true), vectorsPort("", true, true)}
	for i, v := range []tensor.Value{tensor.New(tensor.Int4, 3, 1), tensor.Sequence{vector(1), vector()}, vector(1, 2), nil} {
		var file bytes.Buffer
		if err := graph.WriteValue(&file, ports[i], v); err != nil && i > 0 {
			f.Fatal(err)
		}
		f.Add(file.Bytes())
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		tryFile(t, file, uint64(len(file)))
		for _, port := range ports {
			if v, err := graph.ReadValue(bytes.NewReader(file), port); err == nil {
				if x, ok := v.(tensor.Tensor); ok && (x.Err() != nil || x.Len() > 8*len(file)) {
					t.Fatalf("%d bytes gave %v", len(file), x.Layout)
				}
			}
		}
	})
}

// FuzzSaved changes a saved program, and above all its index, whose checksum it then makes right.
func FuzzSaved(f *testing.F) {
	s := newSketch()
	m := must(s.gives(s.op("Relu", s.convolved(s.floats("x", -1, 2, 3, 3), 2, 2))).Model())
	c := must(graph.Calibrate(f.Context(), m, graph.CalibrateConfig{Samples: []graph.Values{{"x": noise(s.random, 2, 2, 3, 3)}}, MaxError: 9}, onHost))
	files := [][]byte{must(os.ReadFile(version1))}
	for _, opts := range [][]graph.Option{
		{graph.WithCalibration(c), graph.WithPrecision(graph.Float16)},
		{graph.WithInputShape("x", 1, 2, -1, 3), graph.WithOutputs("y0"), graph.WithoutOptimization()},
	} {
		path := filepath.Join(f.TempDir(), "program.shale")
		must(graph.Save(f.Context(), path, m, forCPU, opts...))
		files = append(files, must(os.ReadFile(path)))
	}
	indexOf := func(file []byte) string { return string(file[binary.LittleEndian.Uint64(file[16:]):]) }
	for i, file := range files {
		f.Add(uint8(i), indexOf(file), []byte(nil))
	}
	f.Fuzz(func(t *testing.T, which uint8, index string, header []byte) {
		file := files[int(which)%len(files)]
		file = withIndex(file, indexOf(file), index)
		for i, b := range header[:min(len(header), 32)] {
			file[31-i] ^= b
		}
		tryFile(t, file, uint64(which))
	})
}
