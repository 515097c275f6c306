package graph_test

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

// A chain repeats a link of about so many nodes, from x of [1, any, 8].
var chains = []struct {
	name  string
	nodes int
	link  func(s sketch, x, previous graph.Ref) graph.Ref
	start func(s sketch, x graph.Ref) graph.Ref
}{
	{"pointwise", 2, func(s sketch, x, y graph.Ref) graph.Ref { return s.op("Tanh", s.op("Add", y, x)) }, nil},
	{"views", 2, func(s sketch, _, y graph.Ref) graph.Ref {
		return s.op("Slice", s.transpose(y, 0, 2, 1), s.ints(-1), s.ints(-1<<40), s.ints(1), s.ints(-1))
	}, nil},
	{"concat", 2, func(s sketch, x, y graph.Ref) graph.Ref { return s.concat(0, s.op("Neg", x), y) }, nil},
	{"transformer", 60, func(s sketch, _, y graph.Ref) graph.Ref {
		return s.transformer(y, s.Constant(tensor.Scalar(true)), 8)
	}, nil},
	{"branches", 5, func(s sketch, x, y graph.Ref) graph.Ref {
		cond := s.op("Less", s.Op("ReduceMax", graph.Attrs{"keepdims": 0}, y), s.float(0))
		return s.either(cond, func(s sketch) graph.Ref { return s.op("Abs", y) }, func(s sketch) graph.Ref { return s.op("Sub", x, y) })
	}, nil},
	{"constants", 2, func(s sketch, _, y graph.Ref) graph.Ref { return s.op("Sub", s.op("Tanh", y), y) },
		func(s sketch, _ graph.Ref) graph.Ref { return s.weights(100) }},
	{"sizes", 2, func(s sketch, _, y graph.Ref) graph.Ref { return s.op("Mod", s.op("Mul", y, s.int(3)), s.int(7)) },
		func(s sketch, x graph.Ref) graph.Ref { return s.op("Size", x) }},
}

func eachChain(nodes int, visit func(name string, model *graph.Builder)) {
	for _, chain := range chains {
		s := newSketch()
		x := s.floats("x", 1, -1, 8)
		y := x
		if chain.start != nil {
			y = chain.start(s, x)
		}
		for range nodes / chain.nodes {
			y = chain.link(s, x, y)
		}
		visit(chain.name, s.gives(y))
	}
}

// These have more sizes than one formula holds.
func TestManyPartsOfUnknownLength(t *testing.T) {
	const parts = 100
	s := newSketch()
	x, lengths := s.floats("x", -1), s.Input("lengths", tensor.Int64, parts)
	pieces := s.OpN("Split", parts, nil, x, lengths)
	model := s.gives(s.concat(0, slices.Concat(pieces[parts-1:], pieces[:parts-1])...), s.op("Sum", pieces[1:]...))
	p, given := mustCompile(t, model, hipgo.Host()), slices.Repeat([]int64{1}, parts)
	data := make([]float32, parts)
	given[0], given[parts-1], data[parts-2], data[parts-1] = 0, 2, 3, 4
	out := mustRun(t, p, graph.Values{"x": tensor.From(data), "lengths": tensor.From(given)})
	wantAlike(t, out, graph.Values{"y0": tensor.From(slices.Concat(data[parts-2:], data[:parts-2])), "y1": vector(3, 4)}, 0)
}

func TestLongChainsNeedNoDeepStack(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(256 << 10))
	eachChain(3000, func(name string, model *graph.Builder) {
		t.Run(name, func(t *testing.T) {
			p, reference := mustCompile(t, model, hipgo.Host()), mustCompile(t, model, hipgo.Host(), graph.WithoutOptimization())
			wantAlike(t, mustRun(t, p, seededInputs(p, nil)), mustRun(t, reference, seededInputs(p, nil)), 1e-4)
		})
	})
}

// BenchmarkCompile times from the model to its first result. Linear time shows as equal figures for a node.
func BenchmarkCompile(b *testing.B) {
	for _, nodes := range []int{10_000, 100_000} {
		eachChain(nodes, func(name string, model *graph.Builder) {
			b.Run(fmt.Sprint(name, "/", nodes), func(b *testing.B) {
				for b.Loop() {
					p, err := tryCompile(model, hipgo.Host())
					if err != nil {
						b.Fatal(err)
					}
					mustRun(b, p, seededInputs(p, nil))
					p.Close()
				}
				b.ReportMetric(b.Elapsed().Seconds()*1e6/float64(b.N*nodes), "µs/node")
			})
		})
	}
}

// decoder has so many layers that attend to a cache, which grows by a token in each run.
func decoder(layers int) *graph.Builder {
	s := newSketch()
	x := s.floats("x", -1, -1, 8)
	for layer := range layers {
		heads := func() graph.Ref { return s.splitHeads(s.dense(s.layerNorm(x, -1), 8, 8), 2) }
		remember := func(name string) graph.Ref {
			present := s.concat(2, s.floats(fmt.Sprint(name, layer), -1, 2, -1, 4), heads())
			s.Output(fmt.Sprint("present ", name, layer), present)
			return present
		}
		x = s.op("Add", x, s.dense(s.joinHeads(s.eagerAttention(heads(), remember("k"), remember("v"), s.float(0))), 8, 8))
		x = s.op("Add", x, s.dense(s.geluTanh(s.dense(s.layerNorm(x, -1), 8, 16)), 16, 8))
	}
	return s.gives(x)
}

func decoderInputs(p *graph.Program, past int) graph.Values {
	in, cache := graph.Values{}, tensor.New(tensor.Float32, 1, 2, past, 4)
	for _, port := range p.Inputs() {
		in[port.Name] = cache
	}
	in["x"] = tensor.New(tensor.Float32, 1, 1, 8)
	return in
}

func TestAThousandShapesLeaveMemoryBounded(t *testing.T) {
	onEachKind(t, func(t *testing.T, dev *hipgo.Device) {
		s := newSketch()
		p := mustCompile(t, s.gives(s.op("Neg", s.floats("x", -1))), dev) // the simulator is slow
		inputs := func(size int) graph.Values { return graph.Values{"x": tensor.New(tensor.Float32, size)} }
		if !dev.Target().IsGPU() {
			p = mustCompile(t, decoder(1), dev)
			inputs = func(size int) graph.Values { return decoderInputs(p, size) }
		}
		// The largest shape comes first, so that nothing has a reason to grow.
		memoryAfter := func(from, to int) (heap, device int) {
			for size := from; size > to; size-- {
				mustRun(t, p, inputs(size))
				mustRun(t, p, inputs(size)) // which a GPU records
			}
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return int(stats.HeapAlloc), inUse(t, dev)
		}
		heap, device := memoryAfter(1300, 1000) // enough to fill every cache
		if laterHeap, laterDevice := memoryAfter(1000, 0); laterHeap > heap+256<<10 || laterDevice > device+64<<10 {
			t.Errorf("the heap went from %d to %d bytes, and the device's memory from %d to %d", heap, laterHeap, device, laterDevice)
		}
	})
}

// BenchmarkBind runs a decoder with GPT-2's 12 layers, but so narrow that a new shape costs little but its binding.
func BenchmarkBind(b *testing.B) {
	for name, shapes := range map[string]int{"repeated": 1, "new": 128} {
		b.Run(name, func(b *testing.B) {
			p := mustCompile(b, decoder(12), hipgo.Host())
			var inputs []graph.Values
			for i := range shapes {
				inputs = append(inputs, decoderInputs(p, 1+i))
			}
			for i := 0; b.Loop(); i++ {
				mustRun(b, p, inputs[i%shapes])
			}
		})
	}
}
