package graph_test

import (
	"bytes"
	"testing"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile/tensor"
)

func vectorsPort(name string, sequence, optional bool) graph.Port {
	return graph.Port{Name: name, DType: tensor.Float32, Shape: []graph.Dim{{Size: -1}}, Sequence: sequence, Optional: optional}
}

func TestSequencesAtPositionsFromData(t *testing.T) {
	s := newSketch()
	list, at := s.InputPort(vectorsPort("list", true, false)), s.Input("at", tensor.Int64)
	member := s.op("SequenceAt", list, at)
	model := s.gives(member, s.op("SequenceErase", list, at), s.op("SequenceInsert", list, s.op("Neg", member), at), s.op("SequenceLength", list))
	onEachKind(t, func(t *testing.T, dev *hipgo.Device) {
		p := mustCompile(t, model, dev)
		resident := tensor.View(hiptest.Upload(t, dev, []float32{5, 4}), tensor.Dense(tensor.Float32, 2)).Slice(0, 1, 2, -1)
		in := graph.Values{"list": tensor.Sequence{vector(1, 2, 3), vector(), resident}, "at": tensor.Scalar[int64](-1)}
		wantOutputs(t, p, in, "[2]:[4 5]", "{[3]:[1 2 3] [0]:[]}", "{[3]:[1 2 3] [0]:[] [2]:[-4 -5] [2]:[4 5]}", "[]:[3]")
		in["at"] = tensor.Scalar[int64](3)
		_, err := p.Run(t.Context(), in)
		wantError(t, err, graph.ErrShape, "no position 3")
	})
}

func TestWrongSequencesAreRefused(t *testing.T) {
	s := newSketch()
	p := mustCompile(t, s.gives(s.InputPort(vectorsPort("list", true, false))), hipgo.Host())
	wantOutputs(t, p, graph.Values{"list": tensor.Sequence{}}, "{}")
	_, err := p.Run(t.Context(), nil)
	wantError(t, err, graph.ErrName, `input "list" is missing; the model's inputs are "list"`)
	_, err = p.Run(t.Context(), graph.Values{"list": vector(1)})
	wantError(t, err, graph.ErrDType, "must be a tensor.Sequence")
	_, err = p.Run(t.Context(), graph.Values{"list": tensor.Sequence{vector(1), tensor.Scalar[float32](1)}})
	wantError(t, err, graph.ErrShape, "tensor 1", "[any]")

	s = newSketch()
	_, err = tryCompile(s.gives(s.op("Shape", s.op("SequenceEmpty"))), hipgo.Host())
	wantError(t, err, graph.ErrDType, "(Shape)", "needs a tensor")
}

func TestSplitMapAndJoin(t *testing.T) {
	// With a fixed shape the tensors are followed one by one; otherwise they are packed.
	for _, open := range []bool{false, true} {
		s, columns, parts := newSketch(), 3, 2
		if open {
			columns, parts = -1, -1
		}
		x, along := s.floats("x", 2, columns), graph.Attrs{"axis": 1}
		pairs := s.Op("SplitToSequence", along, x, s.int(2))
		singles := s.Op("SplitToSequence", graph.Attrs{"axis": 1, "keepdims": 0}, x)
		body := s.body()
		scaled := s.Op("SequenceMap", graph.Attrs{"body": body.gives(body.op("Mul", body.floats("a"), body.floats("b")))}, pairs, s.float(10))
		p := mustCompile(t, s.gives(
			pairs,
			s.Op("SplitToSequence", along, x, s.Input("lengths", tensor.Int64, parts)),
			s.Op("ConcatFromSequence", along, scaled),
			s.Op("ConcatFromSequence", graph.Attrs{"axis": 0, "new_axis": 1}, singles),
		), hipgo.Host())
		wantOutputs(t, p, graph.Values{"x": tensor.From([]float32{1, 2, 3, 4, 5, 6}, 2, 3), "lengths": tensor.From([]int64{1, 2})},
			"{[2 2]:[1 2 4 5] [2 1]:[3 6]}", "{[2 1]:[1 4] [2 2]:[2 3 5 6]}", "[2 3]:[10 20 30 40 50 60]", "[3 2]:[1 4 2 5 3 6]")
	}
}

func TestAKnownSequenceCostsNothing(t *testing.T) {
	s := newSketch()
	parts := s.op("SplitToSequence", s.floats("x", 3, -1))
	p := mustCompile(t, s.gives(s.op("Add", s.op("SequenceAt", parts, s.int(0)), s.op("SequenceAt", parts, s.int(-1)))), hipgo.Host())
	steps, err := p.Profile(t.Context(), graph.Values{"x": tensor.New(tensor.Float32, 3, 2)})
	if err != nil || len(steps) != 1 {
		t.Errorf("got the steps %v and %v, want one", steps, err)
	}
}

func TestALoopBuildsASequence(t *testing.T) {
	s := newSketch()
	x := s.floats("x", -1)
	p := mustCompile(t, s.gives(s.loop(s.op("Size", x), omitted, s.op("SequenceEmpty"), func(s sketch, i, cond, list graph.Ref) []graph.Ref {
		return []graph.Ref{cond, s.op("SequenceInsert", list, s.op("Slice", x, s.ints(0), s.op("Unsqueeze", i, s.ints(0))), s.int(0))}
	})...), hipgo.Host())
	wantOutputs(t, p, graph.Values{"x": vector(1, 2, 3)}, "{[2]:[1 2] [1]:[1] [0]:[]}")
	wantOutputs(t, p, graph.Values{"x": vector()}, "{}")
}

func TestOptionals(t *testing.T) {
	s := newSketch()
	x, list := s.InputPort(vectorsPort("x", false, true)), s.InputPort(vectorsPort("list", true, true))
	negated := s.either(s.op("OptionalHasElement", x),
		func(s sketch) graph.Ref { return s.op("Optional", s.op("Neg", s.op("OptionalGetElement", x))) },
		func(s sketch) graph.Ref { return s.Op("Optional", graph.Attrs{"type": vectorsPort("", false, false)}) })
	p := mustCompile(t, s.gives(negated, list, s.op("OptionalHasElement", list)), hipgo.Host())
	wantOutputs(t, p, nil, "none", "none", "[]:[0]")
	wantOutputs(t, p, graph.Values{"x": vector(1, 2), "list": tensor.Sequence{}}, "[2]:[-1 -2]", "{}", "[]:[1]")
	wantOutputs(t, p, graph.Values{"x": nil, "list": tensor.Sequence{vector(3)}}, "none", "{[1]:[3]}", "[]:[1]")
	if got := p.Outputs()[1].String(); got != "y1 optional sequence of float32[?]" {
		t.Errorf("the port is %s", got)
	}

	s = newSketch()
	p = mustCompile(t, s.gives(s.op("OptionalGetElement", s.InputPort(vectorsPort("x", false, true)))), hipgo.Host())
	_, err := p.Run(t.Context(), nil)
	wantError(t, err, graph.ErrShape, "absent")
}

func TestValueFiles(t *testing.T) {
	list := tensor.Sequence{vector(1, 2), vector()}
	for _, c := range []struct {
		sequence, optional bool
		v                  tensor.Value
	}{
		{false, false, vector(1)}, {true, false, list}, {true, false, tensor.Sequence{}},
		{false, true, vector(1)}, {false, true, nil}, {true, true, list}, {true, true, tensor.Sequence{}}, {true, true, nil},
	} {
		var file bytes.Buffer
		port := vectorsPort("v", c.sequence, c.optional)
		if err := graph.WriteValue(&file, port, c.v); err != nil {
			t.Fatal(err)
		}
		if got, err := graph.ReadValue(&file, port); err != nil || textOf(t, got) != textOf(t, c.v) {
			t.Errorf("%v: got %s and %v, want %s", port, textOf(t, got), err, textOf(t, c.v))
		}
	}
	var file bytes.Buffer
	wantError(t, graph.WriteValue(&file, vectorsPort("v", true, false), vector(1)), graph.ErrDType)
	if err := graph.WriteTensor(&file, "v", vector(1)); err != nil {
		t.Fatal(err)
	}
	_, err := graph.ReadValue(&file, vectorsPort("v", true, false))
	wantError(t, err, graph.ErrModel, "another kind of value")
}
