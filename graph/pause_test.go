package graph_test

import (
	"context"
	"errors"
	"flag"
	"maps"
	"math"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

var pausedModels = flag.String("paused", "", "`paths`, separated by spaces, of ONNX files that BenchmarkPauses also runs, with each open axis but the first of length 128")

// longKernels are models of one operator that runs for long, in the shapes that are hardest to cut into tasks.
var longKernels = map[string]func(s sketch) graph.Ref{
	"product":      func(s sketch) graph.Ref { return s.op("MatMul", s.floats("x", 4096, 4096), s.floats("w", 4096, 4096)) },
	"deep product": func(s sketch) graph.Ref { return s.op("MatMul", s.floats("x", 8, 1<<22), s.floats("w", 1<<22, 8)) },
	"conv":         func(s sketch) graph.Ref { return s.convolved(s.floats("x", 1, 256, 256, 256), 256, 256) },
	"map":          func(s sketch) graph.Ref { return s.op("Erf", s.floats("x", 1<<26)) },
	"transpose":    func(s sketch) graph.Ref { return s.transpose(s.floats("x", 1<<13, 1<<13), 1, 0) },
	"sum":          func(s sketch) graph.Ref { return s.op("ReduceSum", s.floats("x", 1<<26)) },
	"softmax":      func(s sketch) graph.Ref { return s.op("Softmax", s.floats("x", 1<<26)) },
	"cumsum":       func(s sketch) graph.Ref { return s.op("CumSum", s.floats("x", 1<<26), s.int(0)) },
	"top":          func(s sketch) graph.Ref { return s.OpN("TopK", 2, nil, s.floats("x", 1<<22), s.ints(1<<20))[0] },
	"unique":       func(s sketch) graph.Ref { return s.op("Unique", s.floats("x", 1<<21)) },
	"pool": func(s sketch) graph.Ref {
		return s.Op("MaxPool", graph.Attrs{"kernel_shape": []int{31, 31}}, s.floats("x", 1, 1, 1024, 1024))
	},
	"attention": func(s sketch) graph.Ref {
		x := s.floats("x", 1, 1, 8192, 128)
		return s.eagerAttention(x, x, x, s.float(0))
	},
	"lstm": func(s sketch) graph.Ref {
		return s.Op("LSTM", graph.Attrs{"hidden_size": 256}, s.floats("x", 4096, 1, 256), s.weights(1, 1024, 256), s.weights(1, 1024, 256))
	},
}

// Each of these is one task or one call of Go, so the context can be looked at often only from within it.
func TestLongRowsLookAtTheContext(t *testing.T) {
	for name, build := range map[string]func(s sketch, x graph.Ref) graph.Ref{
		"CumSum":  func(s sketch, x graph.Ref) graph.Ref { return s.op("CumSum", x, s.int(0)) },
		"TopK":    func(s sketch, x graph.Ref) graph.Ref { return s.OpN("TopK", 2, nil, x, s.ints(1<<16))[1] },
		"Unique":  func(s sketch, x graph.Ref) graph.Ref { return s.op("Unique", x) },
		"NonZero": func(s sketch, x graph.Ref) graph.Ref { return s.op("NonZero", x) },
		"Det":     func(s sketch, x graph.Ref) graph.Ref { return s.op("Det", s.reshape(x, 64, 128, 128)) },
		"DFT":     func(s sketch, x graph.Ref) graph.Ref { return s.op("DFT", s.reshape(x, 1, -1, 1)) },
	} {
		s := newSketch()
		p := mustCompile(t, s.gives(build(s, s.floats("x", 1<<20))), must(hipgo.Open("cpu", hipgo.WithThreads(1))))
		if _, err := p.Run(&endingContext{Context: t.Context(), looks: 30}, graph.Values{"x": noise(s.random, 1<<20)}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s looked at its context fewer than 30 times, and gave %v", name, err)
		}
	}
}

// BenchmarkPauses reports the longest that a run on the CPU went on after it was
// cancelled, and the longest that the collector waited for it to stop.
func BenchmarkPauses(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(longKernels)) {
		b.Run(name, func(b *testing.B) {
			s := newSketch()
			measurePauses(b, must(s.gives(longKernels[name](s)).Model()))
		})
	}
	for _, path := range strings.Fields(*pausedModels) {
		b.Run(filepath.Base(filepath.Dir(path)), func(b *testing.B) { measurePauses(b, must(graph.Load(path))) })
	}
}

func measurePauses(b *testing.B, m *graph.Model) {
	p, in, out := must(graph.Compile(m, onHost)), graph.Values{}, graph.Values{}
	defer p.Close()
	for _, port := range p.Inputs() {
		var shape []int
		for axis, dim := range port.Shape {
			if shape = append(shape, dim.Size); !dim.Fixed() {
				shape[axis] = 1 + 127*min(axis, 1)
			}
		}
		x := tensor.New(port.DType, shape...)
		floats, _ := tensor.Data[float32](x)
		for i := range floats {
			floats[i] = float32(uint32(i)*2654435761>>8) / (1 << 24)
		}
		in[port.Name] = x
	}
	start := time.Now()
	if err := p.RunInto(b.Context(), in, out); err != nil {
		b.Fatal(err)
	}
	early, before := min(time.Since(start)/4, 40*time.Millisecond), stops()
	var cancelling time.Duration
	for i := 0; b.Loop(); i++ {
		wait := early * time.Duration(1+i%4) / 2
		ctx, cancel := context.WithCancelCause(b.Context())
		canceller := time.AfterFunc(wait, func() { cancel(cancelledAt(time.Now())) })
		collector := time.AfterFunc(wait/2, runtime.GC)
		_ = p.RunInto(ctx, in, out) // it may also finish
		if at, ok := errors.AsType[cancelledAt](context.Cause(ctx)); ok {
			cancelling = max(cancelling, time.Since(time.Time(at)))
		}
		canceller.Stop()
		collector.Stop()
		cancel(nil)
	}
	after, stopping := stops(), 0.0
	for i, count := range after.Counts {
		if count > before.Counts[i] {
			stopping = math.Min(after.Buckets[i+1], math.MaxInt32)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(1e3*cancelling.Seconds(), "cancel-ms")
	b.ReportMetric(1e3*stopping, "collector-ms")
}

type cancelledAt time.Time

func (cancelledAt) Error() string { return "cancelled" }

func stops() *metrics.Float64Histogram {
	sample := []metrics.Sample{{Name: "/sched/pauses/stopping/gc:seconds"}}
	metrics.Read(sample)
	return sample[0].Value.Float64Histogram()
}
