package gpu

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

var benchmarks = []struct {
	name    string
	problem problem.Problem
}{
	{"map", pointwise(tensor.Dense(f32, 1<<25), tensor.Dense(f32, 1<<25), expr.ReLU)},
	{"map-odd", pointwise(tensor.Dense(f32, 1<<25+1), tensor.Dense(f32, 1<<25+1), expr.ReLU)},
	{"transpose", pointwise(tensor.Dense(f32, 8192, 4096), transposed(f32, 8192, 4096), expr.ReLU)},
	{"softmax-short", softmax(tensor.Dense(f32, 1536, 128))},
	{"softmax", softmax(tensor.Dense(f32, 32768, 1024))},
	{"softmax-one-row", softmax(tensor.Dense(f32, 1, 50257))},
	{"sum", rowSums(tensor.Dense(f32, 1, 1<<25))},
	{"column-sums", rowSums(transposed(f32, 4096, 8192))},
	{"global-pool", rowSums(transposed(f32, 2048, 49))},
	{"max-pool", window(problem.Largest, f32, 32, 112, 64, 2)},
	{"depthwise", window(problem.WeightedSum, f32, 32, 56, 144, 1)},
	{"convolution-small", biased(convolution(f32, 1, 7, 512, 512, 3, 1))},
	{"convolution-float16", biased(convolution(f16, 32, 28, 128, 128, 3, 1))},
	{"sgemm", gemm(f32, f32, "nnn", 1, 4096, 4096, 4096)},
	{"dgemm", gemm(tensor.Float64, tensor.Float64, "nnn", 1, 4096, 4096, 4096)},
	{"hgemm", gemm(f16, f16, "nnn", 1, 4096, 4096, 4096)},
	{"hgemm-1024", gemm(f16, f16, "nnn", 1, 1024, 1024, 1024)},
	{"hgemm-linear", biased(gemm(f16, f16, "npn", 1, 4096, 3072, 768))},
	{"hgemm-one-row", biased(gemm(f16, f16, "npn", 1, 1, 3072, 768))},
	{"igemm", gemm(tensor.Int8, tensor.Int8, "ntn", 1, 4096, 4096, 4096)},
	{"igemm-packed", gemm(tensor.Int8, tensor.Int8, "npn", 1, 4096, 4096, 4096)},
}

// deviceTime returns how long one run takes, among runs back to back in a graph.
func (r *rig) deviceTime(t testing.TB, runner kernel.Runner, runs int) time.Duration {
	stream := r.context.Stream
	graph, err := stream.Capture(func() (err error) {
		for i := 0; i < runs && err == nil; i++ {
			err = r.run(runner)
		}
		return err
	})
	check(t, err)
	defer graph.Close()
	var events [2]*hipgo.Event
	for i := range events {
		events[i], err = stream.Device().NewEvent()
		check(t, err)
		defer events[i].Close()
		check(t, stream.Replay(graph))
		check(t, stream.Record(events[i]))
	}
	elapsed, err := events[1].Since(events[0])
	check(t, err)
	return elapsed / time.Duration(runs)
}

// BenchmarkDevice reports the time on each real GPU, without the host's share.
func BenchmarkDevice(b *testing.B) {
	for _, dev := range realGPUs(b) {
		for _, c := range benchmarks {
			b.Run(hiptest.Name(dev)+"/"+c.name, func(b *testing.B) {
				f := formOf(b, c.problem)
				r, runner, fastest := newRig(b, dev, f), build(b, dev, f), time.Hour
				for b.Loop() {
					fastest = min(fastest, r.deviceTime(b, runner, 10))
				}
				bytes, ns := 0, float64(fastest)
				for _, op := range f.Args().Operands {
					bytes += op.Extent
				}
				b.ReportMetric(ns, "ns/op")
				b.ReportMetric(float64(bytes)/ns, "GB/s")
				if f, ok := f.(*nest.Contraction); ok {
					r.checkProduct(b, f, runner, 20)
					b.ReportMetric(2*float64(f.M.Size)*float64(f.N.Size)*float64(f.K.Size)/ns/1000, "TFLOP/s")
				}
			})
		}
	}
}

// resNet50 lists the 53 convolutions, with their biases, residuals and ReLUs.
func resNet50(t tensor.DType, batch int) []problem.Contraction {
	pointwise := func(size, in, out int) problem.Contraction { return gemm(t, t, "npn", 1, batch*size*size, out, in) }
	layers, size, in := []problem.Contraction{biased(convolution(t, batch, 224, 3, 64, 7, 2))}, 56, 64
	for stage, blocks := range []int{3, 4, 6, 3} {
		width, stride := 64<<stage, min(stage+1, 2)
		layers = append(layers, biased(convolution(t, batch, size, in, 4*width, 1, stride)))
		for range blocks {
			layers = append(layers, biased(pointwise(size, in, width)), biased(convolution(t, batch, size, width, width, 3, stride)),
				residual(pointwise(size/stride, width, 4*width)))
			size, in, stride = size/stride, 4*width, 1
		}
	}
	return layers
}

// A chain runs each of its steps on the step's own operands.
type chain []step

type step struct {
	runner kernel.Runner
	args   []kernel.Arg
}

func (s chain) Run(c *kernel.Context, _ []kernel.Arg) error {
	for _, step := range s {
		if err := step.runner.Run(c, slices.Clone(step.args)); err != nil {
			return err
		}
		c.Rewind(0)
	}
	return nil
}

// BenchmarkDeviceResNet50 reports the device's time for the convolutions, one after another.
func BenchmarkDeviceResNet50(b *testing.B) {
	for _, dev := range realGPUs(b) {
		for _, c := range []struct {
			dtype tensor.DType
			batch int
		}{{f32, 1}, {f16, 1}, {f16, 32}} {
			b.Run(fmt.Sprintf("%s/%v-batch%d", hiptest.Name(dev), c.dtype, c.batch), func(b *testing.B) {
				var steps chain
				var r *rig
				for _, p := range resNet50(c.dtype, c.batch) {
					f := formOf(b, p).(*nest.Contraction)
					r = newRig(b, dev, f)
					steps = append(steps, step{build(b, dev, f), r.args})
					r.checkProduct(b, f, steps[len(steps)-1].runner, 20)
				}
				fastest := time.Hour
				for b.Loop() {
					fastest = min(fastest, r.deviceTime(b, steps, 10))
				}
				b.ReportMetric(float64(fastest), "ns/op")
			})
		}
	}
}

func realGPUs(t testing.TB) []*hipgo.Device {
	return slices.DeleteFunc(hiptest.Devices(t), func(dev *hipgo.Device) bool {
		return !dev.Target().IsGPU() || dev.Target().Features.Has(hipgo.Simulated)
	})
}

// BenchmarkBuild chooses and binds a kernel whose code is loaded.
func BenchmarkBuild(b *testing.B) {
	for _, dev := range hiptest.Devices(b) {
		if dev.Target().IsGPU() {
			b.Run(hiptest.Name(dev), func(b *testing.B) {
				f := formOf(b, biased(convolution(f32, 1, 7, 512, 512, 3, 1)))
				build(b, dev, f)
				for b.Loop() {
					build(b, dev, f)
				}
			})
		}
	}
}
