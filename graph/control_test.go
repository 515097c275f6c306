package graph_test

import (
	"context"
	"testing"
	"time"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile/tensor"
)

// either adds an If of one output.
func (s sketch) either(cond graph.Ref, then, otherwise func(s sketch) graph.Ref) graph.Ref {
	a, b := s.body(), s.body()
	return s.Op("If", graph.Attrs{"then_branch": a.gives(then(a)), "else_branch": b.gives(otherwise(b))}, cond)
}

// loop adds a Loop that carries one value. Trip returns the condition, the next value, and any to stack.
func (s sketch) loop(trips, cond, initial graph.Ref, trip func(s sketch, i, cond, x graph.Ref) []graph.Ref) []graph.Ref {
	body := s.body()
	outputs := trip(body, body.Input("i", tensor.Int64), body.Input("cond", tensor.Bool), body.InputPort(graph.Port{Name: "x"}))
	return s.OpN("Loop", len(outputs)-1, graph.Attrs{"body": body.gives(outputs...)}, trips, cond, initial)
}

var omitted graph.Ref

func TestIfReadsOuterNamesAndChangesShape(t *testing.T) {
	s := newSketch()
	x, a, b := s.floats("x", -1), s.Input("a", tensor.Bool), s.Input("b", tensor.Bool)
	negated, size := s.op("Neg", x), s.op("Shape", x)
	y := s.either(a, func(sketch) graph.Ref { return x }, func(s sketch) graph.Ref {
		return s.either(b,
			func(s sketch) graph.Ref { return s.concat(0, x, negated) },
			func(s sketch) graph.Ref { return s.op("ConstantOfShape", s.op("Add", size, s.int(1))) })
	})
	model := s.gives(s.op("Neg", y), negated)
	onEachKind(t, func(t *testing.T, dev *hipgo.Device) {
		p := mustCompile(t, model, dev)
		in := func(a, b bool, x ...float32) graph.Values {
			return graph.Values{"x": vector(x...), "a": tensor.Scalar(a), "b": tensor.Scalar(b)}
		}
		for range 3 {
			wantOutputs(t, p, in(true, true, 1, 2), "[2]:[-1 -2]", "[2]:[-1 -2]")
			wantOutputs(t, p, in(false, true, 3, 4), "[4]:[-3 -4 3 4]", "[2]:[-3 -4]")
			wantOutputs(t, p, in(false, false, 5), "[2]:[-0 -0]", "[1]:[-5]")
		}
	})
}

func TestOnlyTheBranchTakenMustFit(t *testing.T) {
	for _, length := range []int{3, -1} {
		s := newSketch()
		x := s.floats("x", length)
		y := s.either(s.Input("c", tensor.Bool),
			func(s sketch) graph.Ref { return s.op("Add", x, s.Constant(vector(1, 2))) },
			func(sketch) graph.Ref { return x })
		p := mustCompile(t, s.gives(y), hipgo.Host())
		wantOutputs(t, p, graph.Values{"x": vector(1, 2, 3), "c": tensor.Scalar(false)}, "[3]:[1 2 3]")
		_, err := p.Run(t.Context(), graph.Values{"x": vector(1, 2, 3), "c": tensor.Scalar(true)})
		wantError(t, err, graph.ErrShape, "(If)", "do not broadcast")
	}
}

func TestABadIndexInABranchNotTaken(t *testing.T) {
	s := newSketch()
	x := s.floats("x", 1)
	y := s.either(s.Input("c", tensor.Bool),
		func(s sketch) graph.Ref { return s.op("Gather", s.Constant(vector(1, 2)), s.ints(5)) },
		func(sketch) graph.Ref { return x })
	wantOutputs(t, mustCompile(t, s.gives(y), hipgo.Host()), graph.Values{"x": vector(7), "c": tensor.Scalar(false)}, "[1]:[7]")
}

func TestASqueezeThatMayNotApply(t *testing.T) {
	s := newSketch()
	x := s.floats("x", 2, -1)
	isOne := s.op("Equal", s.Op("Shape", graph.Attrs{"start": 1}, x), s.int(1))
	model := s.gives(s.either(isOne, func(s sketch) graph.Ref { return s.op("Squeeze", x, s.ints(1)) }, func(sketch) graph.Ref { return x }))
	p, wide := mustCompile(t, model, hipgo.Host()), graph.Values{"x": tensor.From([]float32{1, 2, 3, 4}, 2, 2)}
	wantOutputs(t, p, graph.Values{"x": tensor.From([]float32{1, 2}, 2, 1)}, "[2]:[1 2]")
	_, err := p.Run(t.Context(), wide)
	wantError(t, err, graph.ErrShape, "fix the inputs' shapes")
	wantOutputs(t, mustCompile(t, model, hipgo.Host(), graph.WithInputShape("x", 2, 2)), wide, "[2 2]:[1 2 3 4]")
}

func TestLoopCarriesStacksAndStops(t *testing.T) {
	s := newSketch()
	step, limit := s.floats("step", -1), s.floats("limit")
	model := s.gives(s.loop(s.Input("n", tensor.Int64), s.Input("go", tensor.Bool), step, func(s sketch, i, _, x graph.Ref) []graph.Ref {
		next := s.op("Add", x, step)
		return []graph.Ref{s.op("Less", s.op("ReduceSum", next), limit), next, x, i}
	})...)
	onEachKind(t, func(t *testing.T, dev *hipgo.Device) {
		p := mustCompile(t, model, dev)
		in := func(n int64, start bool, limit float32, step ...float32) graph.Values {
			return graph.Values{"n": tensor.Scalar(n), "go": tensor.Scalar(start), "limit": tensor.Scalar(limit), "step": vector(step...)}
		}
		wantOutputs(t, p, in(2, true, 99, 1, 2), "[2]:[3 6]", "[2 2]:[1 2 2 4]", "[2]:[0 1]")
		wantOutputs(t, p, in(99, true, 8, 1), "[1]:[8]", "[7 1]:[1 2 3 4 5 6 7]", "[7]:[0 1 2 3 4 5 6]")
		wantOutputs(t, p, in(3, false, 99, 1, 2), "[2]:[1 2]", "[0 2]:[]", "[0]:[]")
		wantOutputs(t, p, in(-1, true, 99, 5), "[1]:[5]", "[0 1]:[]", "[0]:[]")
	})
}

func TestNestedLoopsGrowAValue(t *testing.T) {
	s := newSketch()
	x := s.floats("x", 1)
	model := s.gives(s.loop(s.int(4), omitted, x, func(s sketch, i, cond, list graph.Ref) []graph.Ref {
		doubled := s.loop(i, omitted, x, func(s sketch, _, cond, y graph.Ref) []graph.Ref { return []graph.Ref{cond, s.op("Add", y, y)} })
		return []graph.Ref{cond, s.concat(0, list, doubled[0])}
	})...)
	onEachKind(t, func(t *testing.T, dev *hipgo.Device) {
		p := mustCompile(t, model, dev)
		wantOutputs(t, p, graph.Values{"x": vector(3)}, "[5]:[3 3 6 12 24]")
		wantOutputs(t, p, graph.Values{"x": vector(1)}, "[5]:[1 1 2 4 8]")
	})
}

func TestStackedOutputsMustAgree(t *testing.T) {
	s := newSketch()
	p := mustCompile(t, s.gives(s.loop(s.int(2), omitted, s.floats("x", 1), func(s sketch, _, cond, x graph.Ref) []graph.Ref {
		return []graph.Ref{cond, s.concat(0, x, x), x}
	})...), hipgo.Host())
	_, err := p.Run(t.Context(), graph.Values{"x": vector(1)})
	wantError(t, err, graph.ErrShape, "(Loop)", "trip 1 gives float32[2]")
}

func TestAnEndlessLoopEndsWithItsContext(t *testing.T) {
	s := newSketch()
	model := s.gives(s.loop(omitted, omitted, s.floats("x", 1), func(_ sketch, _, cond, x graph.Ref) []graph.Ref { return []graph.Ref{cond, x} })...)
	onEachKind(t, func(t *testing.T, dev *hipgo.Device) {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		p := mustCompile(t, model, dev)
		_, err := p.Run(ctx, graph.Values{"x": vector(1)})
		wantError(t, err, context.DeadlineExceeded)
		_, err = p.Run(&endingContext{Context: t.Context(), looks: 200}, graph.Values{"x": vector(1)})
		wantError(t, err, context.Canceled)
	})
}

// runningSum is the body of a Scan.
func runningSum(s sketch) *graph.Builder {
	body := s.body()
	sum := body.op("Add", body.floats("sum"), body.floats("x"))
	return body.gives(sum, sum)
}

func TestScanAxesAndDirections(t *testing.T) {
	s := newSketch()
	model := s.gives(s.OpN("Scan", 2, graph.Attrs{
		"body": runningSum(s), "num_scan_inputs": 1, "scan_input_axes": -1, "scan_input_directions": 1,
		"scan_output_axes": 1, "scan_output_directions": 1,
	}, s.floats("start", 2), s.floats("x", 2, -1))...)
	onEachKind(t, func(t *testing.T, dev *hipgo.Device) {
		p := mustCompile(t, model, dev)
		in := graph.Values{"start": vector(0, 100), "x": tensor.From([]float32{1, 2, 3, 4, 5, 6}, 2, 3)}
		wantOutputs(t, p, in, "[2]:[6 115]", "[2 3]:[6 5 3 115 111 106]")
		out := graph.Values{}
		run := func() {
			if err := p.RunInto(t.Context(), in, out); err != nil {
				t.Fatal(err)
			}
		}
		for range 4 {
			run()
		}
		if allocations := hiptest.Allocations(run); allocations > 0 {
			t.Errorf("%v allocations in a run", allocations)
		}
		in["x"] = tensor.New(tensor.Float32, 2, 0)
		wantOutputs(t, p, in, "[2]:[0 100]", "[2 0]:[]")
	})
}

func TestScanOfOpset8HasLengths(t *testing.T) {
	s := sketch{Builder: graph.NewBuilder(8)}
	model := s.gives(s.OpN("Scan", 2, graph.Attrs{"body": runningSum(s), "num_scan_inputs": 1, "directions": 1},
		s.Input("lengths", tensor.Int64, 2), s.floats("start", 2), s.floats("x", 2, 3))...)
	in := graph.Values{"lengths": tensor.From([]int64{3, 2}), "start": vector(0, 100), "x": tensor.From([]float32{1, 2, 3, 4, 5, 6}, 2, 3)}
	wantOutputs(t, mustCompile(t, model, hipgo.Host()), in, "[2]:[6 109]", "[2 3]:[3 5 6 105 109 0]")
}
