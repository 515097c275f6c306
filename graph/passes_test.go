package graph_test

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/graph/internal/pass"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile/tensor"
)

var updatePasses = flag.Bool("update-passes", false, "rewrite testdata/passes")

// A passCase is a model that a pass changes or, if its title starts with "keeps", leaves alone.
type passCase struct {
	title string
	build func(s sketch) refs
}

type refs = []graph.Ref

// TestPasses shows each case before and after its pass, in testdata/passes, and
// checks that the optimised program gives the results of the unoptimised one.
func TestPasses(t *testing.T) {
	for i, p := range pass.Pipeline {
		t.Run(p.Name, func(t *testing.T) {
			var text strings.Builder
			kinds := map[bool]bool{}
			for _, c := range passCases[p.Name] {
				s := newSketch()
				stages := checkAgainstUnoptimized(t, s.gives(c.build(s)...), hipgo.Host(), nil)
				before, after, keeps := stages[i], stages[i+1], strings.HasPrefix(c.title, "keeps")
				if kinds[keeps] = true; keeps != (before == after) {
					t.Errorf("%s: before:\n%safter:\n%s", c.title, before, after)
				}
				if fmt.Fprintf(&text, "== %s\n%s", c.title, before); !keeps {
					fmt.Fprintf(&text, "-- becomes\n%s", after)
				}
			}
			if len(kinds) < 2 {
				t.Error("the pass needs a case that it changes, and one that it keeps")
			}
			wantFile(t, filepath.Join("testdata", "passes", strings.ReplaceAll(p.Name, " ", "-")+".txt"), text.String())
		})
	}
}

func wantFile(t *testing.T, path, got string) {
	if *updatePasses {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || got != string(want) {
		t.Errorf("this differs from %s (%v); if it is right, run with -update-passes\n%s", path, err, got)
	}
}

// checkAgainstUnoptimized returns the instructions as imported, and after each pass.
// An input has the shape that shapes gives it, or else length 3 wherever it may vary.
func checkAgainstUnoptimized(t *testing.T, model *graph.Builder, dev *hipgo.Device, shapes map[string][]int) (stages []string) {
	t.Helper()
	var dump strings.Builder
	p := mustCompile(t, model, dev, graph.WithDump(&dump))
	in := seededInputs(p, shapes)
	wantAlike(t, mustRun(t, p, in), mustRun(t, mustCompile(t, model, hipgo.Host(), graph.WithoutOptimization()), in), 1e-4)
	for _, section := range strings.Split(dump.String(), "# after ")[1:] {
		_, instructions, _ := strings.Cut(section, "\n")
		stages = append(stages, strings.TrimSuffix(instructions, "\n"))
	}
	return stages
}

func seededInputs(p *graph.Program, shapes map[string][]int) graph.Values {
	in, random := graph.Values{}, rand.New(rand.NewPCG(2, 2))
	for _, port := range p.Inputs() {
		shape := shapes[port.Name]
		for _, dim := range port.Shape[len(shape):] {
			if shape = append(shape, dim.Size); !dim.Fixed() {
				shape[len(shape)-1] = 3
			}
		}
		in[port.Name] = noise(random, shape...)
		if port.DType == tensor.Bool {
			flags := make([]bool, tensor.Dense(port.DType, shape...).Len())
			for i := range flags {
				flags[i] = random.IntN(2) == 0
			}
			in[port.Name] = tensor.From(flags).Reshape(shape...)
		}
	}
	return in
}

func wantSteps(t *testing.T, p *graph.Program, want string) {
	t.Helper()
	steps, err := p.Profile(t.Context(), seededInputs(p, nil))
	var got []string
	for _, step := range steps {
		got = append(got, step.Kind)
	}
	if err != nil || !slices.Equal(got, strings.Fields(want)) {
		t.Errorf("got the steps %v and %v, want %s", got, err, want)
	}
}

// Were the first check used, the second could never hold, and the shapes after it would be nonsense.
func TestChecksThatContradictEachOtherFailOnlyTheRun(t *testing.T) {
	s := newSketch()
	x := s.floats("x", 1, -1)
	two, three := s.op("MatMul", x, s.weights(2, 4)), s.concat(0, x, s.weights(1, 3))
	p := mustCompile(t, s.gives(two, s.op("MatMul", three, s.weights(3, 4))), hipgo.Host(), graph.WithDump(io.Discard))
	for width, node := range map[int]string{2: "(Concat)", 3: "(MatMul)"} {
		_, err := p.Run(t.Context(), graph.Values{"x": tensor.New(tensor.Float32, 1, width)})
		wantError(t, err, graph.ErrShape, node, fmt.Sprint(width, " (x[1])"))
	}
}

// Such a check cannot move to the front, where its size is unknown.
func TestACheckOfASizeFromDataStaysBehindIt(t *testing.T) {
	s := newSketch()
	x := s.floats("x", -1, -1)
	sums := s.op("MatMul", x, s.Constant(vector(1, 1)))
	joined := s.concat(0, x, s.op("ConstantOfShape", s.Input("shape", tensor.Int64, 2)), s.Constant(tensor.From([]float32{3, 4}, 1, 2)))
	p := mustCompile(t, s.gives(sums, joined), hipgo.Host())
	in := graph.Values{"x": tensor.From([]float32{1, 2}, 1, 2), "shape": tensor.From([]int64{1, 2})}
	wantOutputs(t, p, in, "[1]:[3]", "[3 2]:[1 2 0 0 3 4]")
	in["shape"] = tensor.From([]int64{1, 3})
	_, err := p.Run(t.Context(), in)
	wantError(t, err, graph.ErrShape, "(Concat)")
}

func TestATransformerLayerIsSevenSteps(t *testing.T) {
	s := newSketch()
	model := s.gives(s.transformer(s.floats("x", -1, -1, 8), s.Input("visible", tensor.Bool, -1, 1, -1, -1), 8))
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		checkAgainstUnoptimized(t, model, dev, nil)
		wantSteps(t, mustCompile(t, model, dev), "matmul map attention matmul layernorm matmul matmul layernorm") // the map is the mask
	})
}

// A mask of the lowest float swamps the scores, so a query that sees nothing averages the values.
func TestAttentionUnderTheLowestFloat(t *testing.T) {
	s := newSketch()
	x := s.floats("x", 1, 2, 3, 8)
	mask := s.op("Where", s.Input("visible", tensor.Bool, 3, 1), s.float(0), s.float(-3.4028235e38))
	model := s.gives(s.eagerAttention(x, x, x, mask), s.eagerAttention(x, x, x, s.float(-3.4028235e38)))
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) { checkAgainstUnoptimized(t, model, dev, nil) })
}

func TestPartsAreComputedInPlace(t *testing.T) {
	s := newSketch()
	x := s.transpose(s.floats("x", -1, 4, 4, 2), 0, 3, 1, 2)
	branch := func(x graph.Ref) graph.Ref { return s.op("Relu", s.op("Conv", x, s.weights(2, 2, 1, 1))) }
	pooled := s.Op("MaxPool", graph.Attrs{"kernel_shape": []int{3, 3}, "pads": []int{1, 1, 1, 1}}, x)
	joined := s.concat(1, s.concat(1, branch(x), pooled), branch(x), s.op("Neg", x))
	model := s.gives(s.transpose(joined, 0, 2, 3, 1))
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		checkAgainstUnoptimized(t, model, dev, nil)
		wantSteps(t, mustCompile(t, model, dev), "pool conv conv map")
	})
}

func TestEqualWeightsAreStoredOnce(t *testing.T) {
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		// Memory returns what a chain takes whose weights differ only in their last element.
		memory := func(lasts ...float32) int {
			s := newSketch()
			x := s.floats("x", 1, 256)
			for _, last := range lasts {
				w := slices.Repeat([]float32{0.5}, 256*256)
				w[len(w)-1] = last
				x = s.op("MatMul", x, s.Constant(tensor.From(w, 256, 256)))
			}
			before := inUse(t, dev)
			mustCompile(t, s.gives(x), dev)
			return inUse(t, dev) - before
		}
		if one, repeated, two := memory(1), memory(1, 1, 1), memory(1, 2, 1, 2); one == 0 || repeated != one || two != 2*one {
			t.Errorf("one weight takes %d bytes, three copies of it %d, and two weights %d", one, repeated, two)
		}
	})
}
