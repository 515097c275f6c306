package graph_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile/tensor"
)

// layer is relu(x·w + 1), for any number of rows. A row (a, b) gives (a+3b+1, 2a−4b+1), cut at 0.
func layer() *graph.Builder {
	s := newSketch()
	product := s.op("MatMul", s.floats("x", -1, 2), s.Constant(tensor.From([]float32{1, 2, 3, -4}, 2, 2)))
	return s.gives(s.op("Relu", s.op("Add", product, s.float(1))))
}

// layerCase returns an input of layer, and its output.
func layerCase(rows, seed int) (in graph.Values, want []float64) {
	var x []float32
	for row := range rows {
		a, b := float64(seed+row), float64(row%3)
		x, want = append(x, float32(a), float32(b)), append(want, a+3*b+1, max(2*a-4*b+1, 0))
	}
	return graph.Values{"x": tensor.From(x, rows, 2)}, want
}

func onDevice(t *testing.T, dev *hipgo.Device, shape ...int) tensor.Tensor {
	l := tensor.Dense(tensor.Float32, shape...)
	return tensor.View(hiptest.Guarded(t, dev, l.Extent()), l)
}

func TestManyGoroutinesShareAProgram(t *testing.T) {
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		p := mustCompile(t, layer(), dev)
		var runners sync.WaitGroup
		for id := range 12 {
			runners.Go(func() {
				for i := range 10 {
					in, want := layerCase((id+i)%4, 100*id+i)
					if out, err := p.Run(t.Context(), in); err != nil {
						t.Error(err)
					} else if got := numbersOf(t, out["y0"]); !slices.Equal(got, want) {
						t.Errorf("got %v, want %v", got, want)
					}
				}
			})
		}
		runners.Wait()
	})
}

func TestACancelledRunLeavesTheProgramUsable(t *testing.T) {
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		p := mustCompile(t, layer(), dev)
		in, want := layerCase(3, 1)
		// Each look at the context is a moment at which it can end.
		for looks := 0; ; looks++ {
			_, err := p.Run(&endingContext{Context: t.Context(), looks: looks}, in)
			if got := numbersOf(t, mustRun(t, p, in)["y0"]); !slices.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
			if err == nil && looks > 1 {
				break
			}
			wantError(t, err, context.Canceled)
		}
	})
}

// An endingContext is cancelled after it has been asked so many times.
type endingContext struct {
	context.Context
	mutex sync.Mutex
	looks int
}

func (c *endingContext) Err() error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.looks--; c.looks < 0 {
		return context.Canceled
	}
	return nil
}

func (c *endingContext) Done() <-chan struct{} { return c.Context.Done() }

func TestCloseWaitsForRunsAndFreesEverything(t *testing.T) {
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		before := inUse(t, dev)
		p := mustCompile(t, layer(), dev)
		in, want := layerCase(3, 1)
		var started, runners sync.WaitGroup
		for range 4 {
			started.Add(1)
			runners.Go(func() {
				done := sync.OnceFunc(started.Done)
				defer done()
				for {
					out, err := p.Run(t.Context(), in)
					if errors.Is(err, graph.ErrClosed) {
						return
					}
					if err != nil || !slices.Equal(numbersOf(t, out["y0"]), want) {
						t.Errorf("a run beside Close went wrong: %v", err)
						return
					}
					done()
				}
			})
		}
		started.Wait()
		if err := errors.Join(p.Close(), p.Close()); err != nil {
			t.Error(err)
		}
		runners.Wait()
		if after := inUse(t, dev); after > before {
			t.Errorf("%d bytes are in use, and %d were before", after, before)
		}
	})
}

func inUse(t *testing.T, dev *hipgo.Device) int {
	dev.Trim()
	usage, err := dev.Usage()
	if err != nil {
		t.Fatal(err)
	}
	return usage.InUse
}

func TestRunIntoAllocatesNothing(t *testing.T) {
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		p, ctx := mustCompile(t, layer(), dev), t.Context()
		hosted, _ := layerCase(3, 1)
		for name, values := range map[string][2]graph.Values{
			"host":   {hosted, {}},
			"device": {{"x": onDevice(t, dev, 3, 2)}, {"y0": onDevice(t, dev, 3, 2)}},
		} {
			run := func() {
				if err := p.RunInto(ctx, values[0], values[1]); err != nil {
					t.Fatal(err)
				}
			}
			run()
			if allocations := hiptest.Allocations(run); allocations > 0 {
				t.Errorf("%s: %v allocations in a run", name, allocations)
			}
		}
	})
}

// On a GPU these runs are recorded, replayed, evicted, and outlive the memory that they were recorded on.
func TestRepeatedShapesSeeNewData(t *testing.T) {
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		p := mustCompile(t, layer(), dev)
		rows := []int{2, 3, 2, 500, 2}
		for i := range 20 {
			rows = append(rows, 4+i)
		}
		for i, rows := range append(rows, 2) {
			for repeat := range 4 {
				in, want := layerCase(rows, 10*i+repeat)
				if got := numbersOf(t, mustRun(t, p, in)["y0"]); !slices.Equal(got, want) {
					t.Fatalf("%d rows, run %d: got %v, want %v", rows, repeat, got, want)
				}
			}
		}
	})
}

func TestOutputsStayOnTheDeviceAsACache(t *testing.T) {
	s := newSketch()
	cache := s.Op("Concat", graph.Attrs{"axis": 1}, s.floats("past", 2, -1), s.floats("new", 2, 1))
	model := s.gives(cache, s.op("ReduceSum", cache, s.ints(1)))
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		const tokens = 5
		p := mustCompile(t, model, dev)
		memory := [2]tensor.Tensor{onDevice(t, dev, 2*tokens), onDevice(t, dev, 2*tokens)}
		for round := range 3 { // the later rounds are replays
			past := tensor.New(tensor.Float32, 2, 0)
			for n := 1; n <= tokens; n++ {
				present := tensor.View(memory[n%2].Span(), tensor.Dense(tensor.Float32, 2, n))
				in := graph.Values{"past": past, "new": tensor.From([]float32{float32(n), float32(round)}, 2, 1)}
				out := graph.Values{"y0": present}
				if err := p.RunInto(t.Context(), in, out); err != nil {
					t.Fatal(err)
				}
				if got, want := textOf(t, out["y1"]), fmt.Sprintf("[2 1]:[%d %d]", n*(n+1)/2, n*round); got != want {
					t.Fatalf("token %d: got %s, want %s", n, got, want)
				}
				past = present
			}
		}
	})
}

func TestInputsMayHaveAnyStrides(t *testing.T) {
	onEachKind(t, func(t *testing.T, dev *hipgo.Device) {
		p, data := mustCompile(t, layer(), dev), []float32{1, 2, 0, 1}
		l := tensor.Dense(tensor.Float32, 2, 2)
		for _, x := range []tensor.Tensor{tensor.From(data, 2, 2), tensor.View(hiptest.Upload(t, dev, data), l)} {
			wantOutputs(t, p, graph.Values{"x": x.Permute(1, 0)}, "[2 2]:[2 3 6 1]")
			wantOutputs(t, p, graph.Values{"x": x.Slice(0, 1, 2, -1)}, "[2 2]:[4 0 8 0]")
		}
	})
}

func TestOutputsAliasNothing(t *testing.T) {
	s := newSketch()
	x := s.floats("x", 2)
	negated := s.op("Neg", x)
	model := s.gives(x, negated, negated, s.Constant(vector(7, 8)))
	onEachKind(t, func(t *testing.T, dev *hipgo.Device) {
		p, in := mustCompile(t, model, dev), graph.Values{"x": vector(1, 2)}
		out := mustRun(t, p, in)
		for _, name := range []string{"y0", "y1", "y3"} {
			data, _ := tensor.Data[float32](out[name])
			clear(data)
		}
		wantOutputs(t, p, in, "[2]:[1 2]", "[2]:[-1 -2]", "[2]:[-1 -2]", "[2]:[7 8]")
		if got := textOf(t, out["y2"]); got != "[2]:[-1 -2]" {
			t.Errorf("y2 became %s", got)
		}
	})
}

// The model calls two axes "n", and nothing makes them equal.
func TestNamesOfAxesAreNotTrusted(t *testing.T) {
	s := newSketch()
	named := func(name string) graph.Ref {
		return s.InputPort(graph.Port{Name: name, DType: tensor.Float32, Shape: []graph.Dim{{Size: -1, Name: "n"}}})
	}
	past, next := named("past"), named("next")
	all := s.Op("Concat", graph.Attrs{"axis": 0}, past, next)
	p := mustCompile(t, s.gives(s.op("Mul", all, named("mask"))), hipgo.Host())
	wantOutputs(t, p, graph.Values{"past": vector(1, 2), "next": vector(3), "mask": vector(1, 0, 2)}, "[3]:[1 0 6]")
	wantOutputs(t, p, graph.Values{"past": vector(), "next": vector(3), "mask": vector(1, 2)}, "[2]:[3 6]")
	_, err := p.Run(t.Context(), graph.Values{"past": vector(1, 2), "next": vector(3), "mask": vector(1, 2)})
	wantError(t, err, graph.ErrShape, "3 (next[0]+past[0])", "2 (mask[0])")
}
