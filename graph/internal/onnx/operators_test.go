package onnx_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// A mode is how much of a case the compiler knows.
type mode string

const (
	allConstant   mode = "constant" // every input's value
	fixedShapes   mode = "fixed"    // the shapes, and the parameters' values
	varyingShapes mode = "varying"  // the ranks, and the parameters' shapes
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (c testCase) build(m mode) (*graph.Builder, graph.Values) {
	b, values := graph.NewBuilder(c.opset), graph.Values{}
	refs := make([]graph.Ref, len(c.inputs))
	for i, in := range c.inputs {
		name := fmt.Sprint("x", i)
		switch {
		case in == nil:
		case m == allConstant || m == fixedShapes && in.parameter:
			refs[i] = b.Constant(in.Tensor)
		case m == fixedShapes || in.parameter:
			refs[i], values[name] = b.Input(name, in.DType(), in.Shape()...), in.Tensor
		default:
			refs[i], values[name] = b.Input(name, in.DType(), slices.Repeat([]int{-1}, in.Rank())...), in.Tensor
		}
	}
	for i, ref := range b.OpN(c.op, len(c.outputs), c.attrs, refs...) {
		if c.outputs[i] != nil {
			b.Output(fmt.Sprint("y", i), ref)
		}
	}
	return b, values
}

func compile(t *testing.T, b *graph.Builder, dev *hipgo.Device) (*graph.Program, error) {
	model, err := b.Model()
	if err != nil {
		return nil, err
	}
	p, err := graph.Compile(model, graph.WithDevice(dev))
	if err == nil {
		t.Cleanup(func() { must(t, p.Close()) })
	}
	return p, err
}

func (c testCase) check(t *testing.T, dev *hipgo.Device, m mode) {
	b, in := c.build(m)
	p, err := compile(t, b, dev)
	for range 3 { // a GPU launches, then captures, and then replays
		var out graph.Values
		if p != nil {
			out, err = p.Run(t.Context(), in)
		}
		if c.failure != "" {
			if err == nil || !strings.Contains(err.Error(), c.failure) || !strings.Contains(err.Error(), "node") {
				t.Fatalf("got the error %v, want one that names the node and says %q", err, c.failure)
			}
			continue
		}
		must(t, err)
		for i, want := range c.outputs {
			if want != nil {
				wantTensor(t, out[fmt.Sprint("y", i)].(tensor.Tensor), want.Tensor)
			}
		}
	}
}

func elementsOf(t *testing.T, x tensor.Tensor) []float64 {
	list := make([]float64, x.Len())
	must(t, tensile.Copy(nil, tensor.From(list).Reshape(x.Shape()...), x))
	return list
}

// wantTensor allows for the five decimals to which floats are written down. Smaller types must be exact.
func wantTensor(t *testing.T, got, want tensor.Tensor) {
	t.Helper()
	slack := 0.0
	if want.DType() == tensor.Float32 || want.DType() == tensor.Float64 {
		slack = 1e-5
	}
	alike := func(x, y float64) bool {
		return x == y || math.IsNaN(x) && math.IsNaN(y) || math.Abs(x-y) <= slack*max(1, min(math.Abs(x), math.Abs(y)))
	}
	if got.DType() != want.DType() || !slices.Equal(got.Shape(), want.Shape()) || !slices.EqualFunc(elementsOf(t, got), elementsOf(t, want), alike) {
		t.Fatalf("got %v %.7g\nwant %v %.7g", got.Layout, elementsOf(t, got), want.Layout, elementsOf(t, want))
	}
}

// modesOn spares the simulator, which compiles each kernel: it has one warp width, and one mode.
func (c testCase) modesOn(dev *hipgo.Device) []mode {
	switch target := dev.Target(); {
	case !target.Features.Has(hipgo.Simulated):
		return []mode{allConstant, fixedShapes, varyingShapes}
	case target.WarpSize == 64 && (c.simulated || !testing.Short()):
		return []mode{fixedShapes}
	}
	return nil
}

func TestOperators(t *testing.T) {
	for _, c := range readCases(t) {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			for _, dev := range hiptest.Devices(t) {
				for _, m := range c.modesOn(dev) {
					t.Run(hiptest.Name(dev)+"/"+string(m), func(t *testing.T) { c.check(t, dev, m) })
				}
			}
		})
	}
}

// testedElsewhere reports whether an operator needs more than a case can say. Package
// graph tests those with subgraphs, sequences and optionals.
func testedElsewhere(op string) bool {
	return slices.Contains([]string{"If", "Loop", "Scan", "ConcatFromSequence", "SplitToSequence"}, op) ||
		strings.HasPrefix(op, "Sequence") || strings.HasPrefix(op, "Optional")
}

func TestEveryOperatorHasACase(t *testing.T) {
	cases := readCases(t)
	for _, op := range graph.Operators() {
		if !testedElsewhere(op) && !slices.ContainsFunc(cases, func(c testCase) bool { return c.op == op && c.failure == "" }) {
			t.Errorf("%s has no case in testdata", op)
		}
	}
}

func TestHostNodesAreListed(t *testing.T) {
	for line, onHost := range map[string]bool{
		"NonZero: 1 0 => 0":             true,
		"TopK: 1 0; $int64 1 => 0":      false,
		"DFT: (1,400,1) 0*400 => 0":     false,
		"DFT: (1,2000,1) 0*2000 => 0":   true,
		"Dropout: 1; _; $bool() 0 => 0": false,
	} {
		c := parseCase(t, line)
		b, _ := c.build(fixedShapes)
		p, err := compile(t, b, hipgo.Host())
		must(t, err)
		if nodes := p.HostNodes(); onHost != (len(nodes) == 1 && strings.Contains(nodes[0], c.op)) {
			t.Errorf("%s has %q on the host", line, nodes)
		}
	}
}
