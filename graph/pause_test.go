package graph_test

import (
	"context"
	"flag"
	"maps"
	"math"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"slices"
	"testing"
	"time"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/tensile/tensor"
)

var pausedModels = flag.String("paused", "", "a `pattern` of ONNX files that BenchmarkPauses also runs, with each open axis but the first of length 128")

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

// BenchmarkPauses reports the longest that a run on the CPU went on after it was
// cancelled, and the longest that the collector waited for it to stop.
func BenchmarkPauses(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(longKernels)) {
		b.Run(name, func(b *testing.B) {
			s := newSketch()
			measurePauses(b, must(s.gives(longKernels[name](s)).Model()))
		})
	}
	for _, path := range must(filepath.Glob(*pausedModels)) {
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
		ctx, cancel := context.WithTimeout(b.Context(), wait)
		collector := time.AfterFunc(wait/2, runtime.GC)
		_ = p.RunInto(ctx, in, out) // it may also finish
		deadline, _ := ctx.Deadline()
		cancelling = max(cancelling, time.Since(deadline))
		collector.Stop()
		cancel()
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

func stops() *metrics.Float64Histogram {
	sample := []metrics.Sample{{Name: "/sched/pauses/stopping/gc:seconds"}}
	metrics.Read(sample)
	return sample[0].Value.Float64Histogram()
}
