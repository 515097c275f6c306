package graph_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// A sketch is a Builder with shorter ways to say what tests say most.
type sketch struct {
	*graph.Builder
	random *rand.Rand // makes its weights
}

func newSketch() sketch { return sketch{graph.NewBuilder(21), rand.New(rand.NewPCG(1, 1))} }

func (s sketch) body() sketch { return sketch{s.Body(), s.random} }

func (s sketch) op(name string, inputs ...graph.Ref) graph.Ref { return s.Op(name, nil, inputs...) }

func (s sketch) floats(name string, shape ...int) graph.Ref {
	return s.Input(name, tensor.Float32, shape...)
}

func (s sketch) float(x float32) graph.Ref { return s.Constant(tensor.Scalar(x)) }

func (s sketch) int(x int64) graph.Ref { return s.Constant(tensor.Scalar(x)) }

func (s sketch) ints(x ...int64) graph.Ref { return s.Constant(tensor.From(x)) }

func (s sketch) weights(shape ...int) graph.Ref { return s.Constant(noise(s.random, shape...)) }

func (s sketch) concat(axis int, parts ...graph.Ref) graph.Ref {
	return s.Op("Concat", graph.Attrs{"axis": axis}, parts...)
}

func (s sketch) transpose(x graph.Ref, perm ...int) graph.Ref {
	return s.Op("Transpose", graph.Attrs{"perm": perm}, x)
}

func (s sketch) reshape(x graph.Ref, shape ...int64) graph.Ref {
	return s.op("Reshape", x, s.ints(shape...))
}

func (s sketch) cast(x graph.Ref, to tensor.DType) graph.Ref {
	return s.Op("Cast", graph.Attrs{"to": to}, x)
}

// gives adds outputs named y0, y1 and so on.
func (s sketch) gives(values ...graph.Ref) *graph.Builder {
	for i, v := range values {
		s.Output(fmt.Sprint("y", i), v)
	}
	return s.Builder
}

func tryCompile(b *graph.Builder, dev *hipgo.Device, opts ...graph.Option) (*graph.Program, error) {
	model, err := b.Model()
	if err != nil {
		return nil, err
	}
	return graph.Compile(model, append(opts, graph.WithDevice(dev))...)
}

func mustCompile(t testing.TB, b *graph.Builder, dev *hipgo.Device, opts ...graph.Option) *graph.Program {
	t.Helper()
	p, err := tryCompile(b, dev, opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := p.Close(); err != nil {
			t.Error(err)
		}
	})
	return p
}

func mustRun(t testing.TB, p *graph.Program, in graph.Values) graph.Values {
	t.Helper()
	out, err := p.Run(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func vector(x ...float32) tensor.Tensor { return tensor.From(x) }

// numbersOf returns the elements of a tensor in host memory.
func numbersOf(t testing.TB, v tensor.Value) []float64 {
	t.Helper()
	from, ok := v.(tensor.Tensor)
	if !ok {
		t.Fatalf("got %T, want a tensor", v)
	}
	numbers := make([]float64, from.Len())
	if err := tensile.Copy(nil, tensor.From(numbers).Reshape(from.Shape()...), from); err != nil {
		t.Fatal(err)
	}
	return numbers
}

// textOf prints a value as in "[2 1]:[3 4]", a sequence in braces, and an absent one as "none".
func textOf(t testing.TB, v tensor.Value) string {
	t.Helper()
	switch v := v.(type) {
	case tensor.Tensor:
		return fmt.Sprintf("%v:%v", v.Shape(), numbersOf(t, v))
	case tensor.Sequence:
		var members []string
		for _, member := range v {
			members = append(members, textOf(t, member))
		}
		return "{" + strings.Join(members, " ") + "}"
	}
	return "none"
}

// wantOutputs runs p, and compares its outputs exactly with texts as textOf gives them.
func wantOutputs(t *testing.T, p *graph.Program, in graph.Values, want ...string) {
	t.Helper()
	out := mustRun(t, p, in)
	var got []string
	for _, port := range p.Outputs() {
		got = append(got, textOf(t, out[port.Name]))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func wantError(t *testing.T, err, kind error, phrases ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got error %v, want %v", err, kind)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("the error %q lacks %q", err, phrase)
		}
	}
}

// onEachKind runs a test whose logic no kernel affects on one CPU and one GPU
// under -short, and otherwise on every device.
func onEachKind(t *testing.T, test func(t *testing.T, dev *hipgo.Device)) {
	seen := map[bool]bool{}
	for _, dev := range slices.Backward(hiptest.Devices(t)) {
		if kind := dev.Target().IsGPU(); !seen[kind] || !testing.Short() {
			seen[kind] = true
			t.Run(hiptest.Name(dev), func(t *testing.T) { test(t, dev) })
		}
	}
}

// noise returns numbers between -1 and 1.
func noise(random *rand.Rand, shape ...int) tensor.Tensor {
	t := tensor.New(tensor.Float32, shape...)
	data, _ := tensor.Data[float32](t)
	for i := range data {
		data[i] = 2*random.Float32() - 1
	}
	return t
}

// wantAlike compares outputs, to within a tolerance relative to the largest of each.
func wantAlike(t *testing.T, got, want graph.Values, tolerance float64) {
	t.Helper()
	for name, v := range want {
		x, y := numbersOf(t, got[name]), numbersOf(t, v)
		if l, m := got[name].(tensor.Tensor).Layout, v.(tensor.Tensor).Layout; !l.Matches(m) {
			t.Fatalf("%s is %v, want %v", name, l, m)
		}
		largest := 1.0
		for _, y := range y {
			if math.Abs(y) > largest && !math.IsInf(y, 0) {
				largest = math.Abs(y)
			}
		}
		for i := range y {
			if same := x[i] == y[i] || math.IsNaN(x[i]) && math.IsNaN(y[i]); !same && !(math.Abs(x[i]-y[i]) <= tolerance*largest) {
				t.Fatalf("%s[%d] = %v, want %v", name, i, x[i], y[i])
			}
		}
	}
}
