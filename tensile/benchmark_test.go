package tensile_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A benchmark's name is Benchmark…/DEVICE/CASE. GOMAXPROCS sets the CPU's threads.

// benchmark reports GFLOP/s if flops is set, and otherwise GB/s over all the operands.
func benchmark(b *testing.B, flops bool, cases []testCase) {
	for _, dev := range hiptest.Devices(b) {
		if simulated(dev) {
			continue
		}
		for _, c := range cases {
			b.Run(hiptest.Name(dev)+"/"+c.name, func(b *testing.B) {
				h := newHandle(b, dev)
				k, err := tensile.Plan(dev, c.problem)
				must(b, err)
				args, bytes := benchmarkArgs(b, h, c.problem)
				must(b, k.Run(h, args...))
				must(b, h.Sync())
				b.ResetTimer()
				for range b.N { // not b.Loop, which would stop the clock before the queued work is done
					if err := k.Run(h, args...); err != nil {
						b.Fatal(err)
					}
				}
				must(b, h.Sync())
				b.StopTimer()
				if rate := float64(b.N) / float64(b.Elapsed().Nanoseconds()); flops {
					b.ReportMetric(2*float64(c.work)*rate, "GFLOP/s")
				} else {
					b.ReportMetric(float64(bytes)*rate, "GB/s")
				}
			})
		}
	}
}

// operandsOf lists p's arguments, and which of them is packed, or −1.
func operandsOf(p problem.Problem) (operands []problem.Input, packed int) {
	var layouts []tensor.Layout
	var outputs []problem.Output
	var inputs []problem.Input
	packed = -1
	switch p := p.(type) {
	case problem.Map:
		outputs, inputs = p.Outputs, p.Inputs
	case problem.Reduce:
		outputs, inputs = p.Outputs, p.Inputs
	case problem.Contraction:
		if layouts, inputs = []tensor.Layout{p.C, p.A, p.B}, p.Epilogue.Inputs; p.PackedB {
			packed = 2
		}
	case problem.Attention:
		layouts, inputs = []tensor.Layout{p.O, p.Q, p.K, p.V}, p.Score.Inputs
	case problem.Window:
		if layouts, inputs = []tensor.Layout{p.Y, p.X}, p.Epilogue.Inputs; p.Op == problem.WeightedSum {
			layouts = append(layouts, p.Weights)
		}
	}
	for _, out := range outputs {
		layouts = append(layouts, out.Layout)
	}
	return append(declared(memory(layouts...)), inputs...), packed
}

func benchmarkArgs(b *testing.B, h *tensile.Handle, p problem.Problem) (args []tensile.Arg, bytes int) {
	random := rand.New(rand.NewPCG(1, 2))
	operands, packed := operandsOf(p)
	for i, o := range operands {
		t, data := o.Layout.DType(), make([]byte, o.Layout.Extent())
		for j := range len(data) / t.Size() {
			put(t, data, j, anything(random, t, false))
		}
		switch bytes += len(data); {
		case o.Source != problem.Memory:
			args = append(args, tensile.Value(384.0))
		case i == packed:
			weights, err := tensile.Pack(h, tensor.View(hipgo.SpanOf(data), o.Layout))
			must(b, err)
			b.Cleanup(func() { must(b, weights.Close()) })
			args = append(args, weights.Arg())
		default:
			buffer, err := h.Device().Alloc(len(data))
			must(b, err)
			b.Cleanup(func() { must(b, buffer.Close()) })
			must(b, h.Stream().Copy(buffer.Span(), hipgo.SpanOf(data)))
			args = append(args, tensile.Memory(buffer.Span()))
		}
	}
	return args, bytes
}

func BenchmarkGemm(b *testing.B) {
	var cases []testCase
	for _, t := range []tensor.DType{f32, f64, f16} {
		for _, n := range []int{8, 32, 64, 128, 256, 512, 1024, 2048} {
			cases = append(cases, gemm(t, n, n, n).named(label(t.String(), n)))
		}
	}
	benchmark(b, true, cases)
}

func BenchmarkNarrowWeights(b *testing.B) {
	var cases []testCase
	for _, t := range [][3]tensor.DType{{i32, u8, i8}, {i32, i8, i8}, {f32, bf16, bf16}, {f32, f32, f16}} {
		for _, s := range [][3]int{{1, 3072, 768}, {128, 1536, 384}, {3136, 256, 64}, {196, 256, 2304}} {
			p := gemm(f32, s[0], s[1], s[2]).typed(t[0], t[1], t[2]).prepacked()
			cases = append(cases, p.named(label(fmt.Sprintf("%v-%v", t[1], t[2]), s[:]...)))
		}
	}
	benchmark(b, true, cases)
}

func BenchmarkResNet50(b *testing.B) {
	var cases []testCase
	for _, l := range []struct{ size, channels, filters, taps, stride int }{
		{224, 3, 64, 7, 2}, {56, 64, 64, 1, 1}, {56, 64, 64, 3, 1}, {56, 64, 256, 1, 1}, {56, 256, 64, 1, 1},
		{56, 256, 128, 1, 1}, {56, 128, 128, 3, 2}, {56, 256, 512, 1, 2}, {28, 128, 512, 1, 1}, {28, 512, 128, 1, 1}, {28, 128, 128, 3, 1},
		{28, 512, 256, 1, 1}, {28, 256, 256, 3, 2}, {28, 512, 1024, 1, 2}, {14, 256, 1024, 1, 1}, {14, 1024, 256, 1, 1}, {14, 256, 256, 3, 1},
		{14, 1024, 512, 1, 1}, {14, 512, 512, 3, 2}, {14, 1024, 2048, 1, 2}, {7, 512, 2048, 1, 1}, {7, 2048, 512, 1, 1}, {7, 512, 512, 3, 1},
	} {
		p := square("", l.size, l.size, l.taps, l.stride, l.taps/2).convolution(f32, 1, l.channels, l.filters)
		cases = append(cases, p.prepacked().then(biasReLU).named(fmt.Sprintf("hw%d-c%d-f%d-k%d-s%d", l.size, l.channels, l.filters, l.taps, l.stride)))
	}
	benchmark(b, true, cases)
}

func BenchmarkMiniLM(b *testing.B) {
	heads, scores := ordered(dense(f32, 12, 128, 32), 0, 1, 0, 2), dense(f32, 12, 128, 128)
	benchmark(b, true, []testCase{
		gemm(f32, 128, 1152, 384).prepacked().then(biasReLU).named("qkv"),
		gemm(f32, 128, 384, 384).prepacked().then(residual).named("projection"),
		gemm(f32, 128, 1536, 384).prepacked().then(biasGELU).named("up"),
		gemm(f32, 128, 384, 1536).prepacked().then(residual).named("down"),
		gemm(f32, 8, 1536, 384).prepacked().then(biasGELU).named("up-8-tokens"),
		product{c: scores, a: heads, b: heads.Permute(0, 2, 1)}.named("scores"),
		product{c: heads, a: scores, b: heads}.named("context"),
	})
}

func BenchmarkReduce(b *testing.B) {
	scores, big := dense(f32, 12, 128, 128), dense(f32, 2048, 2048)
	benchmark(b, false, []testCase{
		softmax("softmax-128", scores, input{layout: scores}),
		softmax("softmax-2048", big, input{layout: big}),
		layerNorm("layernorm-384", input{layout: dense(f32, 128, 384)}),
		layerNorm("layernorm-2048", input{layout: big}),
		total("rows", big, 1), total("columns", transposed(big), 1), total("all", big, 2),
		total("global-pool", transposed(dense(f32, 2048, 49)), 1),
	})
}

func BenchmarkMap(b *testing.B) {
	small, big, image := dense(f32, 128, 384), dense(f32, 2048, 2048), dense(f32, 1, 224, 224, 3)
	benchmark(b, false, []testCase{
		blend("small", small, small, small), blend("big", big, big, big), blend("broadcast", big, big, dense(f32, 2048)),
		mapping("gelu", memory(small), output{small, gelu(arg(0, f32))}),
		copying("to-float16", dense(f16, 2048, 2048), big),
		copying("transpose-small", small, transposed(small)), copying("transpose-big", big, transposed(big)),
		copying("to-channels-last", image, channelsFirst(image)),
	})
}

func BenchmarkDepthwise(b *testing.B) {
	var cases []testCase
	for _, l := range [][]int{{112, 32, 1}, {112, 96, 2}, {56, 144, 1}, {28, 192, 1}, {14, 576, 1}, {7, 960, 1}} {
		w := square("", l[0], l[0], 3, l[2], 1).window(problem.WeightedSum, f32, 1, l[1])
		cases = append(cases, w.then(biasReLU).named(fmt.Sprintf("hw%d-c%d-s%d", l[0], l[1], l[2])))
	}
	benchmark(b, true, cases)
}

func BenchmarkPooling(b *testing.B) {
	benchmark(b, false, []testCase{
		square("", 112, 112, 3, 2, 1).window(problem.Largest, f32, 1, 64).named("largest"),
		square("", 56, 56, 2, 2, 0).window(problem.Mean, f32, 1, 128).named("mean"),
	})
}
