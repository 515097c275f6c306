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
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// Package tensile's tests judge every solution against plain loops. These cover
// what is particular to GPUs.

func eachGPU(t *testing.T, test func(t *testing.T, dev *hipgo.Device)) {
	for _, dev := range hiptest.Devices(t) {
		if dev.Target().IsGPU() {
			t.Run(hiptest.Name(dev), func(t *testing.T) { test(t, dev) })
		}
	}
}

func build(t testing.TB, dev *hipgo.Device, f nest.Form) kernel.Runner {
	t.Helper()
	runner, err := Backend{}.Build(dev, f, Backend{}.Solutions(dev.Target(), f)[0])
	check(t, err)
	return runner
}

// TestTilings runs every tiling, whether or not a problem this small is offered it.
// Under -short each problem takes one tiling, and they take turns.
func TestTilings(t *testing.T) {
	const i8, u8 = tensor.Int8, tensor.Uint8
	problems := []struct {
		name string
		problem.Contraction
	}{
		{"float32 patches", biased(convolution(f32, 2, 9, 20, 132, 3, 1))},
		{"float32 ttt", gemm(f32, f32, "ttt", 2, 132, 70, 75)},
		{"float64 ntn", gemm(tensor.Float64, tensor.Float64, "ntn", 1, 130, 66, 70)},
		{"float16 patches", biased(convolution(f16, 2, 9, 24, 136, 3, 1))},
		{"float16 ttt", gemm(f16, f16, "ttt", 2, 136, 40, 200)},
		{"bfloat16 ragged", gemm(bf16, bf16, "ntn", 1, 131, 67, 201)},
		{"int8 patches", biased(convolution(i8, 1, 13, 48, 40, 3, 2))},
		{"uint8 by int8", gemm(u8, i8, "ntn", 1, 130, 36, 400)},
		{"int8 by uint8", gemm(i8, u8, "tnt", 1, 48, 144, 333)},
		{"uint8 ragged", gemm(u8, u8, "nnn", 1, 35, 131, 395)},
	}
	eachGPU(t, func(t *testing.T, dev *hipgo.Device) {
		target := dev.Target()
		for turn, p := range problems {
			f := formOf(t, p.Contraction).(*nest.Contraction)
			all := tilings(target, f)
			for i, tiles := range all {
				if testing.Short() && i != turn%len(all) {
					continue
				}
				t.Run(fmt.Sprintf("%s/%dx%dx%d", p.name, tiles.m, tiles.n, tiles.k), func(t *testing.T) {
					t.Parallel()
					r := newRig(t, dev, f)
					for split := 1; split <= 2 && (split == 1 || !testing.Short()); split++ {
						runner, err := load(dev, planContraction(target, f, tiles, split))
						check(t, err)
						r.checkProduct(t, f, runner, 1500)
					}
				})
			}
		}
	})
}

func TestMisalignedOperandsGiveTheSameBits(t *testing.T) {
	eachGPU(t, func(t *testing.T, dev *hipgo.Device) {
		f := formOf(t, softmax(tensor.Dense(f32, 5, 200)))
		r, runner := newRig(t, dev, f), build(t, dev, f)
		check(t, r.run(runner))
		want := hiptest.Download[uint32](t, r.context.Stream, r.args[0].Span)
		for i, data := range r.host {
			shifted, err := hiptest.Upload(t, dev, slices.Concat(make([]byte, 4), data, make([]byte, 12))).Slice(4, len(data))
			check(t, err)
			r.args[i].Span = shifted
		}
		check(t, r.run(runner))
		if got := hiptest.Download[uint32](t, r.context.Stream, r.args[0].Span); !slices.Equal(got, want) {
			t.Errorf("got %x, want %x", got, want)
		}
	})
}

func TestReplayNamesTheGatherThatFailed(t *testing.T) {
	eachGPU(t, func(t *testing.T, dev *hipgo.Device) {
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
