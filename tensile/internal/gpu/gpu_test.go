package gpu

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// Package tensile's tests judge every solution against plain loops. These cover
// what is particular to GPUs.

func build(t testing.TB, dev *hipgo.Device, f nest.Form) kernel.Runner {
	t.Helper()
	runner, err := Backend{}.Build(dev, f, Backend{}.Solutions(dev.Target(), f)[0])
	check(t, err)
	return runner
}

type namedProduct struct {
	name string
	problem.Contraction
}

const i8, u8, f64 = tensor.Int8, tensor.Uint8, tensor.Float64

var smallProducts = []namedProduct{
	{"float32 patches", biased(convolution(f32, 2, 9, 20, 132, 3, 1))},
	{"float32 ttt", gemm(f32, f32, "ttt", 2, 132, 70, 75)},
	{"float32 column", gemm(f32, f32, "nnn", 1, 132, 3, 140)},
	{"tf32 patches", inTF32(biased(convolution(f32, 2, 9, 20, 132, 3, 1)))},
	{"tf32 ttt", inTF32(gemm(f32, f32, "ttt", 2, 132, 70, 75))},
	{"float64 ntn", gemm(f64, f64, "ntn", 1, 130, 66, 70)},
	{"float16 patches", biased(convolution(f16, 2, 9, 24, 136, 3, 1))},
	{"float16 ttt", gemm(f16, f16, "ttt", 2, 136, 40, 200)},
	{"float16 gradient", gradient(f16, 3, 9, 24, 40, 3, 1)},
	{"bfloat16 ragged", gemm(bf16, bf16, "ntn", 1, 131, 67, 201)},
	{"int8 patches", biased(convolution(i8, 1, 13, 48, 40, 3, 2))},
	{"uint8 by int8", gemm(u8, i8, "ntn", 1, 130, 36, 400)},
	{"int8 by uint8", gemm(i8, u8, "tnt", 1, 48, 144, 333)},
	{"uint8 ragged", gemm(u8, u8, "nnn", 1, 35, 131, 395)},
}

// cardProducts reach what only a real GPU has, and make blocks take several tiles.
var cardProducts = []namedProduct{
	{"float64 tnn", gemm(f64, f64, "tnn", 2, 258, 130, 99)},
	{"float16 tnn", gemm(f16, f16, "tnn", 3, 264, 328, 456)},
	{"bfloat16 ntn", gemm(bf16, bf16, "ntn", 2, 131, 67, 72)},
	{"float16 narrow panel", biased(gemm(f16, f16, "npn", 2, 300, 21, 136))},
	{"int8 by uint8 ntn", gemm(i8, u8, "ntn", 2, 200, 300, 272)},
	{"uint8 patches", residual(convolution(u8, 3, 33, 32, 200, 3, 1))},
	{"float16 many tiles", residual(gemm(f16, f16, "npn", 1, 5000, 1400, 328))},
	{"bfloat16 many patches", residual(convolution(bf16, 9, 131, 16, 72, 3, 2))},
	{"float16 whole taps", residual(convolution(f16, 41, 39, 64, 136, 3, 2))},
	{"float16 uneven taps", uneven(f16, 128)},
	{"int8 uneven taps", uneven(i8, 256)},
	{"int8 to bytes", toBytes(residual(gemm(i8, i8, "npn", 3, 3000, 208, 144)))},
	{"float16 with a wide residual", withResidualOf(f32, residual(gemm(f16, f16, "npn", 1, 3000, 1208, 72)))},
	{"int8 with a narrow residual", withResidualOf(i8, residual(gemm(i8, i8, "npn", 2, 700, 208, 144)))},
	{"float16 gradient of whole taps", gradient(f16, 5, 13, 128, 72, 3, 2)},
	{"edge interleaved batch", restrided(residual(gemm(f16, f16, "nnn", 3, 70, 72, 80)), []int{80, 240, 1}, []int{72, 216, 1}, []int{72, 216, 1})},
	{"edge overlapping rows", restrided(residual(gemm(f16, f16, "nnn", 2, 70, 72, 80)), []int{0, 8, 1}, []int{8, 16, 1}, nil, nil, []int{0, 8, 1})},
	{"edge reversed", restrided(residual(gemm(f16, f16, "nnn", 2, 70, 72, 80)), []int{5600, -80, 1}, []int{-5760, 72, 1}, nil, nil, []int{5040, -72, 1})},
	{"edge repeated", restrided(residual(gemm(f16, f16, "nnn", 2, 70, 72, 80)), nil, nil, []int{5040, -72, 1}, []int{0}, []int{70, 1, 0})},
	{"edge one row", residual(gemm(f16, f16, "nnn", 3, 1, 8, 8))},
	{"edge depth of one", gemm(f16, f16, "tpn", 2, 72, 136, 1)},
	{"edge farthest taps", slid(5, 17, problem.Slide{Taps: 3, Stride: 8, Pad: 15}, problem.Slide{Taps: 2, Dilation: 31, Pad: 15})},
	{"edge one row of windows", slid(1, 2, problem.Slide{Taps: 9, Stride: 8}, problem.Slide{Taps: 2, Stride: 8})},
	{"edge wide indices", residual(slid(1, 17, problem.Slide{Taps: 3, Stride: 1 << 22}, problem.Slide{Taps: 3, Pad: 1}))},
	{"edge gradient of one image", gradient(f16, 1, 9, 64, 72, 3, 1)},
}

// TestTilings runs every tiling, whether or not a problem this small is offered it.
// On the simulator under -short each problem takes one tiling, and they take turns.
func TestTilings(t *testing.T) {
	hiptest.EachGPU(t, testTilings)
	if !testing.Short() {
		t.Run("gfx90a", func(t *testing.T) { testTilings(t, hiptest.Simulator(t, "gfx90a")) }) // its MFMA for bytes differs
	}
}

func testTilings(t *testing.T, dev *hipgo.Device) {
	target, problems := dev.Target(), smallProducts
	simulated := target.Features.Has(hipgo.Simulated)
	if !simulated {
		problems = slices.Concat(problems, cardProducts)
	}
	sample := testing.Short() && simulated
	for turn, p := range problems {
		f := formOf(t, p.Contraction).(*nest.Contraction)
		all := tilings(target, oriented(f))
		for i, tiles := range all {
			if sample && i != turn%len(all) {
				continue
			}
			t.Run(fmt.Sprintf("%s/%s-%dx%dx%d-%d", p.name, tiles.core, tiles.m, tiles.n, tiles.k, tiles.stages), func(t *testing.T) {
				t.Parallel()
				r := newRig(t, dev, f)
				for split := 1; split <= 2 && (split == 1 || !sample && f.K.Size > tiles.k); split++ {
					runner, err := load(dev, planContraction(target, oriented(f), tiles, split))
					check(t, err)
					r.checkProduct(t, f, runner, 1500)
				}
			})
		}
	}
}

func TestMisalignedOperandsGiveTheSameBits(t *testing.T) {
	hiptest.EachGPU(t, func(t *testing.T, dev *hipgo.Device) {
		for _, p := range []problem.Problem{softmax(tensor.Dense(f32, 5, 200)), gemm(f16, f16, "nnn", 1, 72, 80, 136)} {
			f := formOf(t, p)
			solutions := Backend{}.Solutions(dev.Target(), f)
			if dev.Target().Features.Has(hipgo.Simulated) {
				solutions = solutions[:1]
			}
			for _, s := range solutions {
				t.Run(solution.New(s).String(), func(t *testing.T) {
					t.Parallel()
					runner, err := Backend{}.Build(dev, f, s)
					check(t, err)
					r := newRig(t, dev, f)
					check(t, r.run(runner))
					want := hiptest.Download[uint32](t, r.context.Stream, r.args[0].Span)
					for i, data := range r.host {
						r.args[i].Span, err = hiptest.Upload(t, dev, slices.Concat(make([]byte, 4), data, make([]byte, 12))).Slice(4, len(data))
						check(t, err)
					}
					check(t, r.run(runner))
					if got := hiptest.Download[uint32](t, r.context.Stream, r.args[0].Span); !slices.Equal(got, want) {
						t.Errorf("got %x, want %x", got, want)
					}
				})
			}
		}
	})
}

func TestReplayNamesTheGatherThatFailed(t *testing.T) {
	hiptest.EachGPU(t, func(t *testing.T, dev *hipgo.Device) {
		words, positions := formOf(t, embedding("words", f32, 2, 10, 8)), formOf(t, embedding("positions", f32, 2, 10, 8))
		r := newRig(t, dev, words)
		stream, ids := r.context.Stream, hiptest.Upload(t, dev, []int64{1, 2})
		first, second := build(t, dev, words), build(t, dev, positions)
		graph, err := stream.Capture(func() error {
			r.args[2].Span = ids
			return r.run(first)
		})
		check(t, err)
		defer graph.Close()
		check(t, r.run(second))
		check(t, r.context.Sync())

		check(t, stream.Copy(ids, hipgo.SpanOf([]int64{1, 10})))
		check(t, stream.Replay(graph))
		check(t, r.run(second))
		if err := r.context.Sync(); !errors.Is(err, kernel.ErrIndex) || !strings.HasPrefix(err.Error(), "words:") {
			t.Errorf("got %v, want an index error from words", err)
		}
		check(t, r.context.Sync())
	})
}

func TestLengthsShareKernels(t *testing.T) {
	target, err := hipgo.TargetFor("sm_90a")
	check(t, err)
	for name, c := range map[string]struct {
		most int
		of   func(n int) problem.Problem
	}{
		"map":     {2, func(n int) problem.Problem { return pointwise(tensor.Dense(f32, n), tensor.Dense(f32, n), expr.GELU) }},
		"gather":  {1, func(n int) problem.Problem { return embedding("words", f32, n, 1000, 384) }},
		"softmax": {10, func(n int) problem.Problem { return softmax(tensor.Dense(f32, 12*n, n)) }},
		"linear":  {12, func(n int) problem.Problem { return biased(gemm(f32, f32, "npn", 1, n, 1536, 384)) }},
	} {
		specs := map[spec]bool{}
		for n := 2; n <= 512; n++ {
			f := formOf(t, c.of(n))
			for _, l := range planFor(target, f, Backend{}.Solutions(target, f)[0]).launches() {
				specs[l.spec] = true
			}
		}
		if len(specs) > c.most {
			t.Errorf("%s needs %d kernels for all lengths, want at most %d", name, len(specs), c.most)
		}
	}
}

func TestClosedDeviceIsForgotten(t *testing.T) {
	dev, err := hipgo.Open("cpu", hipgo.WithThreads(1))
	check(t, err)
	kept := codeOn(dev)
	runtime.GC()
	if codeOn(dev) != kept {
		t.Fatal("an open device lost its code")
	}
	check(t, dev.Close())
	pointer := weak.Make(dev)
	for tries := 0; pointer.Value() != nil; tries++ {
		if tries == 1000 {
			t.Fatal("the closed device is still reachable")
		}
		runtime.GC()
		time.Sleep(time.Millisecond) // for the cleanups to run
	}
}

func TestDivisor(t *testing.T) {
	for _, d := range []int{1, 2, 3, 7, 49, 641, 1 << 16, 1<<16 + 1, narrowLimit - 1, narrowLimit} {
		var g geometry
		g.divisor(d)
		for _, n := range []int{0, 1, d - 1, d, 2*d - 1, narrowLimit, (1<<31-1)/d*d - 1, 1<<31 - 1} {
			high := uint32(uint64(n) * uint64(uint32(g.words[1])) >> 32)
			if got := (high + uint32(n)) >> g.words[2]; int(got) != n/d {
				t.Errorf("%d / %d gives %d", n, d, got)
			}
		}
	}
}
