package graph_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile/tensor"
	"google.golang.org/protobuf/encoding/protowire"
)

// These write what a Builder refuses to. The numbers are the fields of onnx.proto.

func field[T string | []byte](number protowire.Number, content ...T) []byte {
	var body []byte
	for _, c := range content {
		body = append(body, c...)
	}
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), body)
}

func varint(number protowire.Number, x int64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), uint64(x))
}

// rawNode returns the content of a node that is named after its operator.
func rawNode(op, input, output string, more ...[]byte) []byte {
	return slices.Concat(field(1, input), field(2, output), field(3, "the "+op), field(4, op), slices.Concat(more...))
}

// rawModel has an input x of two floats, and an output y.
func rawModel(inGraph []byte, functions ...[]byte) []byte {
	x := field(11, field(1, "x"), field(2, field(1, varint(1, 1), field(2, field(1, varint(1, 2))))))
	return slices.Concat(field(8, varint(2, 21)), field(7, x, field(12, field(1, "y")), inGraph), slices.Concat(functions...))
}

func rawFunction(name string, nodes ...[]byte) []byte {
	body := slices.Concat(field(1, name), field(4, "x"), field(5, "y"), field(9, varint(2, 21)))
	for _, n := range nodes {
		body = append(body, field(7, n)...)
	}
	return field(25, body)
}

// weighted is y = w, where w has so many floats, and the given fields say what they are.
func weighted(count int64, data ...[]byte) []byte {
	return rawModel(slices.Concat(field(1, rawNode("Identity", "w", "y")), field(5, varint(1, count), varint(2, 1), field(8, "w"), slices.Concat(data...))))
}

// doubling calls a function that calls another twice, and so on.
func doubling(levels int) []byte {
	functions := [][]byte{rawFunction("f0", rawNode("Neg", "x", "y"))}
	for i := range levels {
		inner := fmt.Sprint("f", i)
		functions = append(functions, rawFunction(fmt.Sprint("f", i+1), rawNode(inner, "x", "t"), rawNode(inner, "t", "y")))
	}
	return rawModel(field(1, rawNode(fmt.Sprint("f", levels), "x", "y")), functions...)
}

func nestedIfs(levels int) []byte {
	s := newSketch()
	x, yes := s.floats("x", 2), s.Constant(tensor.Scalar(true))
	var nest func(s sketch, levels int) graph.Ref
	nest = func(s sketch, levels int) graph.Ref {
		if levels == 0 {
			return s.op("Neg", x)
		}
		return s.either(yes, func(s sketch) graph.Ref { return nest(s, levels-1) }, func(sketch) graph.Ref { return x })
	}
	return must(graph.FileOf(must(s.gives(nest(s, levels)).Model())))
}

func built(build func(s sketch) graph.Ref) []byte {
	s := newSketch()
	return must(graph.FileOf(must(s.gives(build(s)).Model())))
}

// firstError loads a file, compiles it, and runs it on x = (1, 2).
func firstError(t *testing.T, file []byte, limits graph.Limits) error {
	m, err := graph.LoadBytes(file, graph.WithLimits(limits))
	if err != nil {
		return err
	}
	p, err := graph.Compile(m, onHost)
	if err != nil {
		return err
	}
	defer p.Close()
	_, err = p.Run(t.Context(), graph.Values{"x": vector(1, 2)})
	return err
}

// handedItself gives a function a graph in which an If has that same graph for its branches.
func handedItself() []byte {
	branch := func(name string) []byte { return field(5, field(1, name), field(21, "g")) }
	recurring := rawNode("If", "c", "y", branch("then_branch"), branch("else_branch"))
	call := rawNode("f", "x", "y", field(5, field(1, "g"), field(6, field(1, recurring), field(12, field(1, "y")))))
	return rawModel(field(1, call), rawFunction("f", rawNode("Size", "x", "c"), recurring))
}

// growingLoops nests loops that each change the shape that they carry.
func growingLoops(s sketch, x graph.Ref, levels int) graph.Ref {
	if levels == 0 {
		return x
	}
	return s.loop(s.int(1), omitted, s.Constant(vector(1)), func(s sketch, _, cond, carried graph.Ref) refs {
		return refs{cond, s.concat(0, carried, growingLoops(s, x, levels-1))}
	})[0]
}

func TestHostileModelsAreRefused(t *testing.T) {
	expanded := func(shape ...int64) []byte {
		return built(func(s sketch) graph.Ref { return s.op("Exp", s.op("Expand", s.floats("x", 2), s.ints(shape...))) })
	}
	for name, c := range map[string]struct {
		file   []byte
		kind   error
		phrase string
	}{
		"a cycle":               {rawModel(slices.Concat(field(1, rawNode("Neg", "y", "t")), field(1, rawNode("Abs", "t", "y")))), graph.ErrModel, `node "the Abs" (Abs): invalid model: its input "t" depends on itself`},
		"an undefined name":     {rawModel(field(1, rawNode("Neg", "z", "y"))), graph.ErrModel, `node "the Neg" (Neg): invalid model: nothing defines "z"`},
		"an undefined output":   {rawModel(nil), graph.ErrModel, `nothing defines "y"`},
		"short weights":         {weighted(100, field(9, "four")), graph.ErrModel, "needs 400 bytes, and it has 4"},
		"a short list":          {weighted(1<<40, field(4, "four")), graph.ErrModel, "too few elements"},
		"a negative size":       {weighted(-1), graph.ErrModel, `"w"`},
		"a size that overflows": {weighted(1 << 62), graph.ErrModel, `"w"`},
		"recursion":             {rawModel(field(1, rawNode("f", "x", "y")), rawFunction("f", rawNode("f", "x", "y"))), graph.ErrModel, `"f" calls itself`},
		"a graph in itself":     {handedItself(), graph.ErrLimit, "more than 32 deep"},
		"a billion calls":       {doubling(30), graph.ErrLimit, "more than 1048576 nodes"},
		"too many nodes":        {rawModel(bytes.Repeat(field(1, ""), 1<<20+1)), graph.ErrLimit, "more than 1048576 nodes"},
		"deep branches":         {nestedIfs(200), graph.ErrLimit, "more than 32 deep"},
		"loops that never settle": {
			built(func(s sketch) graph.Ref { return growingLoops(s, s.floats("x", 2), 30) }), graph.ErrUnsupported, "before their shapes settle",
		},
		"a zero stride": {built(func(s sketch) graph.Ref {
			return s.Op("Conv", graph.Attrs{"strides": []int{0}}, s.reshape(s.floats("x", 2), 1, 1, 2), s.weights(1, 1, 1))
		}), graph.ErrModel, "(Conv)"},
		"a very long shape": {built(func(s sketch) graph.Ref {
			return s.op("Reshape", s.floats("x", 2), s.Input("shape", tensor.Int64, 1<<16))
		}), graph.ErrUnsupported, "65536 axes"},
		"too many terms": {built(func(s sketch) graph.Ref {
			return s.Op("Einsum", graph.Attrs{"equation": strings.Repeat("a,", 9999) + "a"}, slices.Repeat(refs{s.floats("x", 2)}, 10_000)...)
		}), graph.ErrUnsupported, "10000 terms"},
		"a shape that overflows": {expanded(math.MaxInt32, math.MaxInt32, 2), graph.ErrShape, "(Expand)"},
		"a huge output":          {expanded(1<<39, 2), hipgo.ErrOutOfMemory, "(Exp)"},
		"vast padding": {built(func(s sketch) graph.Ref {
			image := s.reshape(s.floats("x", 2), 1, 1, 1, 2)
			return s.Op("Conv", graph.Attrs{"pads": []int{1 << 20, 1 << 20, 1 << 20, 1 << 20}}, image, s.weights(1, 1, 3, 3))
		}), hipgo.ErrOutOfMemory, "(Conv)"},
		"a huge constant": {built(func(s sketch) graph.Ref {
			return s.op("ReduceSum", s.op("ConstantOfShape", s.ints(1<<25, 1<<25)))
		}), hipgo.ErrOutOfMemory, "(ConstantOfShape)"},
	} {
		t.Run(name, func(t *testing.T) { wantError(t, firstError(t, c.file, graph.Limits{}), c.kind, c.phrase) })
	}
}

func TestLimitsAreExactAndAdjustable(t *testing.T) {
	stacking := built(func(s sketch) graph.Ref {
		return s.loop(s.int(1000), omitted, s.floats("x", 2), func(_ sketch, _, cond, x graph.Ref) refs { return refs{cond, x, x} })[1]
	})
	for name, c := range map[string]struct {
		file       []byte
		under, met graph.Limits
	}{
		"nodes":    {rawModel(slices.Concat(field(1, rawNode("Neg", "x", "t")), field(1, rawNode("Abs", "t", "y")))), graph.Limits{Nodes: 1}, graph.Limits{Nodes: 2}},
		"calls":    {doubling(3), graph.Limits{Nodes: 22}, graph.Limits{Nodes: 23}},
		"branches": {nestedIfs(100), graph.Limits{Nesting: 99}, graph.Limits{Nesting: 100}},
		"callers":  {doubling(3), graph.Limits{Nesting: 3}, graph.Limits{Nesting: 4}},
		"rank":     {built(func(s sketch) graph.Ref { return s.reshape(s.floats("x", 2), 1, 1, 2) }), graph.Limits{Rank: 2}, graph.Limits{Rank: 3}},
		"weights": {built(func(s sketch) graph.Ref {
			x := s.floats("x", 2)
			return s.op("Add", s.op("MatMul", x, s.weights(2, 10_000)), s.op("Gather", s.weights(3, 10_000), s.Op("ArgMax", nil, x)))
		}), graph.Limits{Memory: 199_000}, graph.Limits{Memory: 201_000}},
		"a run": {built(func(s sketch) graph.Ref {
			return s.op("Expand", s.floats("x", 2), s.ints(1000, 2))
		}), graph.Limits{Memory: 7999}, graph.Limits{Memory: 8000}},
		"a stack":     {stacking, graph.Limits{Memory: 8000}, graph.Limits{Memory: 40_000}},
		"empty ports": {rawModel(slices.Concat(field(1, rawNode("Neg", "x", "y")), bytes.Repeat(field(12, field(1, "y")), 5000))), graph.Limits{Nodes: 10}, graph.Limits{}},
	} {
		t.Run(name, func(t *testing.T) {
			wantError(t, firstError(t, c.file, c.under), graph.ErrLimit, "limit on")
			if err := firstError(t, c.file, c.met); err != nil {
				t.Error(err)
			}
		})
	}
	wantError(t, firstError(t, doubling(1), graph.Limits{Rank: 9}), hipgo.ErrInvalid, "at most 8")
	_, err := tryCompile(layer(), hipgo.Host(), graph.WithLimits(graph.Limits{Nodes: 2}))
	wantError(t, err, graph.ErrLimit, "more than 2 nodes")
}

// The products would take a minute.
func TestAContextEndsACompilation(t *testing.T) {
	s := newSketch()
	square := func(x float32) graph.Ref { return s.op("Expand", s.float(x), s.ints(1<<12, 1<<12)) }
	product := square(1)
	for range 30 {
		product = s.op("MatMul", product, square(2))
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := graph.CompileContext(ctx, must(s.gives(s.op("ReduceSum", product)).Model()), onHost)
	wantError(t, err, context.DeadlineExceeded)
}

func TestTooLongAnInputIsToldTheMost(t *testing.T) {
	s := newSketch()
	x := s.floats("x", -1)
	positions := s.op("Slice", s.weights(512), s.ints(0), s.op("Shape", x))
	p := mustCompile(t, s.gives(s.op("Add", s.op("Add", x, s.floats("z", -1)), positions)), hipgo.Host())
	run := func(x, z int) error {
		_, err := p.Run(t.Context(), graph.Values{"x": tensor.New(tensor.Float32, x), "z": tensor.New(tensor.Float32, z)})
		return err
	}
	wantError(t, run(600, 600), graph.ErrShape, "is 600, and the model takes at most 512")
	if err := run(300, 200); err == nil || strings.Contains(err.Error(), "at most") {
		t.Errorf("for lengths that merely differ, got %v", err)
	}
}

func TestALaterOpsetIsWarnedOf(t *testing.T) {
	var log strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	for opset, warns := range map[int]bool{26: false, 27: true} {
		log.Reset()
		if must(graph.NewBuilder(opset).Model()); strings.Contains(log.String(), "opset=") != warns {
			t.Errorf("opset %d logs %q", opset, &log)
		}
	}
}

// Each of these runs has a few bytes of inputs and outputs.
func TestTheLimitOnMemoryHasNoWayAround(t *testing.T) {
	small := graph.WithLimits(graph.Limits{Memory: 1 << 20})
	repeated := tensor.Scalar[float32](1).Broadcast(1 << 38)
	onEachKind(t, func(t *testing.T, dev *hipgo.Device) {
		s := newSketch()
		p := mustCompile(t, s.gives(s.op("ReduceSum", s.floats("x", -1))), dev, small)
		_, err := p.Run(t.Context(), graph.Values{"x": repeated})
		wantError(t, err, graph.ErrLimit, `input "x"`, "limit on memory")

		s = newSketch()
		p = mustCompile(t, s.gives(s.op("SequenceLength", s.InputPort(vectorsPort("x", true, false)))), dev, small)
		_, err = p.Run(t.Context(), graph.Values{"x": tensor.Sequence{repeated.Slice(0, 0, 1<<20, 1)}})
		wantError(t, err, graph.ErrLimit, `input "x"`, "limit on memory")

		s = newSketch()
		row := s.op("Expand", s.floats("x", 1), s.ints(1<<24))
		p = mustCompile(t, s.gives(s.OpN("TopK", 2, nil, row, s.ints(1<<16))[1]), dev, small)
		_, err = p.Run(t.Context(), graph.Values{"x": vector(1)})
		wantError(t, err, graph.ErrLimit, "(TopK)", "its workspace")
	})
}

func TestEveryIndexIsChecked(t *testing.T) {
	// Each is given x of [2, 2, 2, 2], and one index into an axis of that.
	for op, build := range map[string]func(s sketch, x, i graph.Ref) (graph.Attrs, refs){
		"Gather":         func(_ sketch, x, i graph.Ref) (graph.Attrs, refs) { return graph.Attrs{"axis": 2}, refs{x, i} },
		"GatherElements": func(s sketch, x, i graph.Ref) (graph.Attrs, refs) { return nil, refs{x, s.reshape(i, 1, 1, 1, 1)} },
		"GatherND":       func(_ sketch, x, i graph.Ref) (graph.Attrs, refs) { return nil, refs{x, i} },
		"ScatterElements": func(s sketch, x, i graph.Ref) (graph.Attrs, refs) {
			return nil, refs{x, s.reshape(i, 1, 1, 1, 1), s.weights(1, 1, 1, 1)}
		},
		"ScatterND": func(s sketch, x, i graph.Ref) (graph.Attrs, refs) { return nil, refs{x, i, s.weights(2, 2, 2)} },
		"TensorScatter": func(s sketch, x, i graph.Ref) (graph.Attrs, refs) {
			return nil, refs{x, s.weights(2, 2, 1, 2), s.concat(0, i, i)}
		},
		"MaxUnpool": func(s sketch, _, i graph.Ref) (graph.Attrs, refs) {
			return graph.Attrs{"kernel_shape": []int{2}}, refs{s.weights(1, 1, 1), s.reshape(i, 1, 1, 1)}
		},
		"ReverseSequence":           func(s sketch, x, i graph.Ref) (graph.Attrs, refs) { return nil, refs{x, s.concat(0, i, i)} },
		"RoiAlign":                  func(s sketch, x, i graph.Ref) (graph.Attrs, refs) { return nil, refs{x, s.weights(1, 4), i} },
		"NegativeLogLikelihoodLoss": func(s sketch, _, i graph.Ref) (graph.Attrs, refs) { return nil, refs{s.weights(1, 2), i} },
		"RotaryEmbedding": func(s sketch, x, i graph.Ref) (graph.Attrs, refs) {
			return nil, refs{x, s.weights(2, 1), s.weights(2, 1), s.op("Expand", i, s.ints(2, 2))}
		},
		"RNN": func(s sketch, _, i graph.Ref) (graph.Attrs, refs) {
			return nil, refs{s.weights(2, 1, 2), s.weights(1, 2, 2), s.weights(1, 2, 2), omitted, s.cast(s.op("Min", i, s.int(99)), tensor.Int32)}
		},
	} {
		t.Run(op, func(t *testing.T) {
			s := newSketch()
			attrs, inputs := build(s, s.floats("x", 2, 2, 2, 2), s.Input("i", tensor.Int64, 1))
			model := s.gives(s.Op(op, attrs, inputs...))
			onEachKind(t, func(t *testing.T, dev *hipgo.Device) {
				if dev.Target().IsGPU() && testing.Short() && op != "MaxUnpool" {
					t.Skip("the simulator compiles slowly")
				}
				hiptest.GuardAllocations(t, true)
				p, x := mustCompile(t, model, dev), noise(s.random, 2, 2, 2, 2)
				for _, i := range []int64{3, 1 << 32, math.MaxInt64} {
					_, err := p.Run(t.Context(), graph.Values{"x": x, "i": tensor.From([]int64{i})})
					wantError(t, err, graph.ErrIndex, "("+op+")")
				}
				mustRun(t, p, graph.Values{"x": x, "i": tensor.From([]int64{1})})
			})
		})
	}
}
