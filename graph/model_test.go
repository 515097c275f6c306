package graph_test

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

func TestAModelDescribesItself(t *testing.T) {
	// Its nodes are out of order, and the first has no name.
	second := slices.Concat(field(1, "t"), field(1, "w"), field(2, "y"), field(4, "BiasGelu"), field(7, "com.microsoft"))
	first := rawNode("Softmax", "x", "t", field(5, field(1, "axis"), varint(3, -1)))
	weights := field(5, varint(1, 2), varint(2, 1), field(8, "w"), field(9, oneAndTwo))
	file := rawModel(slices.Concat(field(1, second), field(1, first), weights), field(8, field(1, "com.microsoft"), varint(2, 1)))
	m := must(graph.LoadBytes(file))
	for _, c := range [][2]any{
		{m.Nodes(), []graph.Node{
			{Name: "the Softmax", Op: "Softmax", Inputs: []string{"x"}, Outputs: []string{"t"}, Attributes: []string{"axis=-1"}},
			{Name: "y", Op: "com.microsoft.BiasGelu", Inputs: []string{"t", "w"}, Outputs: []string{"y"}},
		}},
		{m.Weights(), []graph.Port{{Name: "w", DType: tensor.Float32, Shape: []graph.Dim{{Size: 2}}}}},
		{m.Opsets(), map[string]int{"": 21, "com.microsoft": 1}},
		{m.Saved(), (*graph.Saved)(nil)},
		{m.Bundle(), (*hipgo.Bundle)(nil)},
	} {
		if !reflect.DeepEqual(c[0], c[1]) {
			t.Errorf("got  %+v\nwant %+v", c[0], c[1])
		}
	}
	if all := graph.Operators(); !slices.IsSorted(all) || !slices.Contains(all, m.Nodes()[1].Op) {
		t.Errorf("the operators are %v", all)
	}
	root := folderOf(t, map[string]string{"model": withDataIn("./sub/data"), "sub/data": oneAndTwo})
	if files := must(graph.LoadFS(os.DirFS(root), "model")).ExternalDataFiles(); !slices.Equal(files, []string{"sub/data"}) {
		t.Errorf("the external data is in %q", files)
	}
}

func TestAProgramDescribesItself(t *testing.T) {
	s := newSketch()
	model := s.gives(s.op("Det", s.op("Neg", s.Input("x", tensor.Float64, -1, 8, 8))))
	p, in := mustCompile(t, model, hipgo.Host()), graph.Values{"x": tensor.New(tensor.Float64, 4, 8, 8)}
	before := p.ArenaBytes()
	timings := must(p.Profile(t.Context(), in))
	if after := p.ArenaBytes(); before != 0 || after != 4*8*8*8 {
		t.Errorf("the arena had %d bytes, and has %d", before, after)
	}
	var steps []string
	for _, step := range timings {
		if steps = append(steps, fmt.Sprint(step.Kind, step.Nodes, step.Inputs, step.Outputs)); step.Time < 0 {
			t.Errorf("%s took %v", step.Kind, step.Time)
		}
	}
	if want := []string{"map[Neg#1] [float64[4 8 8]] [float64[4 8 8]]", "host[Det#2] [float64[4 8 8]] [float64[4]]"}; !slices.Equal(steps, want) {
		t.Errorf("got  %q\nwant %q", steps, want)
	}
	saved, onHost := must(graph.Load(save(t, must(model.Model()), forCPU))).Saved(), []string{`node "Det#2" (Det)`}
	if !slices.Equal(p.HostNodes(), onHost) || !slices.Equal(saved.HostNodes, onHost) || saved.Version == "" {
		t.Errorf("the host runs %q, and it was saved as %+v", p.HostNodes(), saved)
	}
}
