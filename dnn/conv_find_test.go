package dnn

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/shale-go/shale/dnn/internal/conv"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

func TestDefaultSolver(t *testing.T) {
	for _, c := range []struct {
		x, w           []int
		groups, stride int
		direction      ConvDirection
		want           string
	}{
		{[]int{1, 64, 28, 28}, []int{96, 64, 1, 1}, 1, 1, ConvForward, "1x1-gemm"},
		{[]int{1, 64, 28, 28}, []int{96, 64, 1, 1}, 1, 2, ConvForward, "implicit-gemm"},
		{[]int{1, 3, 99, 99}, []int{32, 3, 5, 5}, 1, 2, ConvForward, "direct"},
		{[]int{1, 3, 224, 224}, []int{64, 3, 7, 7}, 1, 2, ConvForward, "direct"},
		{[]int{1, 128, 28, 28}, []int{128, 128, 3, 3}, 1, 2, ConvBackwardWeights, "im2col-gemm"},
		{[]int{1, 3, 99, 99}, []int{32, 3, 5, 5}, 1, 2, ConvBackwardData, "im2col-gemm"},
		{[]int{1, 64, 28, 28}, []int{64, 1, 3, 3}, 64, 2, ConvBackwardWeights, "depthwise"},
		{[]int{1, 64, 40, 40}, []int{64, 64, 3, 3}, 1, 1, ConvForward, "winograd-4x4"},
		{[]int{1, 256, 14, 14}, []int{256, 256, 3, 3}, 1, 1, ConvForward, "winograd-2x2"},
		{[]int{8, 256, 14, 14}, []int{256, 256, 3, 3}, 1, 1, ConvForward, "winograd-4x4"},
		{[]int{1, 512, 7, 7}, []int{512, 512, 3, 3}, 1, 1, ConvForward, "implicit-gemm"},
		{[]int{8, 16, 128, 128}, []int{16, 16, 31, 31}, 1, 1, ConvForward, "fft"},
		{[]int{1, 64, 20, 20}, []int{128, 64, 5, 5}, 1, 2, ConvForward, "implicit-gemm"},
		{[]int{1, 768, 1, 277}, []int{768, 48, 1, 128}, 16, 1, ConvForward, "implicit-gemm"},
	} {
		d := ConvDesc{Groups: c.groups, Stride: []int{c.stride, c.stride}, Direction: c.direction, PackedW: c.direction == ConvForward}
		solvers, err := ConvSolvers(nil, bench{T: t}.complete(d, f32, ChannelsLast, c.x, c.w))
		if err != nil || solvers[0].Name != c.want {
			t.Errorf("%+v: got %v, %v", c, solvers, err)
		}
	}
}

// A countingStore is a Store that counts the rankings of solvers that it is given.
type countingStore struct {
	tensile.Logic
	rankings []string // their keys
	others   int
}

func (s *countingStore) Put(key, value string) {
	if s.Logic.Put(key, value); strings.Contains(key, "dnn conv") {
		s.rankings = append(s.rankings, key)
	} else {
		s.others++
	}
}

func smallConv(t *testing.T) ConvDesc {
	return bench{T: t}.complete(ConvDesc{Pad: []int{1, 1}}, f32, ChannelsLast, []int{1, 8, 6, 6}, []int{8, 8, 3, 3})
}

func TestFindRanksWhatIsAllowed(t *testing.T) {
	eachCPU(t, func(b bench) {
		for _, c := range []struct {
			limits ConvDesc
			want   string
		}{
			{ConvDesc{PackedW: true}, "aligned-gemm direct im2col-gemm implicit-gemm naive winograd-2x2 winograd-4x4"},
			{ConvDesc{Exact: true, Direction: ConvBackwardWeights}, "direct im2col-gemm implicit-gemm naive"},
			{ConvDesc{MaxWorkspace: NoWorkspace}, "implicit-gemm naive"},
			{ConvDesc{Solver: "naive"}, "naive"},
		} {
			d := smallConv(b.T)
			d.PackedW, d.Exact, d.Direction, d.MaxWorkspace, d.Solver = c.limits.PackedW, c.limits.Exact, c.limits.Direction, c.limits.MaxWorkspace, c.limits.Solver
			found, err := FindConv(b.Context(), b.dev, newConvTrial(b, d, true).desc)
			check(b, err)
			var names []string
			for _, s := range found {
				names = append(names, s.Name)
			}
			slices.Sort(names)
			ranked := slices.IsSortedFunc(found, func(x, y ConvSolver) int { return cmp.Compare(x.Time, y.Time) })
			if strings.Join(names, " ") != c.want || !ranked || found[0].Time <= 0 {
				b.Errorf("found %v; want %s, by time", found, c.want)
			}
		}
	})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := FindConv(ctx, nil, smallConv(t)); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled find gave %v", err)
	}
}

func TestTF32RulesOutInexactSolversEverywhere(t *testing.T) {
	solvers, err := ConvSolvers(hiptest.Simulator(t, "gfx942"), smallConv(t), tensile.WithTF32())
	if err != nil || slices.ContainsFunc(solvers, func(s ConvSolver) bool { return !s.Exact }) {
		t.Errorf("got %+v, %v", solvers, err)
	}
}

func TestClosingNilDoesNothing(t *testing.T) {
	if err := errors.Join((*PackedFilter)(nil).Close(), (*PackedRNN)(nil).Close(), (*tensile.Packed)(nil).Close()); err != nil {
		t.Error(err)
	}
}

func TestFindModes(t *testing.T) {
	store, d := new(countingStore), smallConv(t)
	plan := func(mode FindMode, wantRankings int) string {
		t.Helper()
		d.Find = mode
		c, err := NewConv(nil, d, tensile.WithStore(store))
		if check(t, err); len(store.rankings) != wantRankings {
			t.Fatalf("after mode %d the solvers were measured %d times, want %d", mode, len(store.rankings), wantRankings)
		}
		return c.Solver()
	}
	modelled := plan(FindFast, 0)
	found := plan(FindHybrid, 1)
	if again, fast := plan(FindHybrid, 1), plan(FindFast, 1); again != found || fast != found || store.others != 0 {
		t.Errorf("hybrid found %s, and then came %s and %s, with %d kernels tuned", found, again, fast, store.others)
	}
	if plan(FindNormal, 2); store.others == 0 {
		t.Error("the normal mode tuned no kernel")
	}
	for entry, want := range map[string]string{"naive=1.0us": "naive", "fft=1.0us": modelled, "newer=1.0us": modelled, "": modelled} {
		store.Logic.Put(store.rankings[0], entry)
		tensile.WithStore(&store.Logic).Remember(hipgo.Host().Target(), "anything", "makes plans afresh")
		if got := plan(FindFast, 2); got != want {
			t.Errorf("with the entry %q the solver is %s, want %s", entry, got, want)
		}
	}
}

func TestPlansAreCachedWithinABound(t *testing.T) {
	planOf := func(length int, change func(*ConvDesc)) *conv.Plan {
		d := bench{T: t}.complete(ConvDesc{}, f32, ChannelsLast, []int{1, 8, length}, []int{8, 8, 1})
		d.Epilogue, _ = addInputs(array{Tensor: tensor.New(f32, 8, 1)})
		change(&d)
		c, err := NewConv(nil, d)
		check(t, err)
		return c.plan
	}
	asItIs := func(*ConvDesc) {}
	often, once := planOf(1, asItIs), planOf(2, asItIs)
	for _, change := range []func(*ConvDesc){
		func(d *ConvDesc) { d.Epilogue.Inputs[0].Layout = tensor.Dense(f32, 1) },
		func(d *ConvDesc) { d.Solver = "naive" },
		func(d *ConvDesc) { d.Direction = ConvBackwardData },
	} {
		if planOf(2, change) == once {
			t.Error("two descriptions share a plan")
		}
	}
	for length := 3; length < 2*generationKernels; length++ {
		if planOf(length, asItIs); length%100 == 0 && planOf(1, asItIs) != often {
			t.Fatal("a plan in use was dropped")
		}
	}
	if kept := len(convPlans.young) + len(convPlans.old); kept > 2*generationKernels || planOf(2, asItIs) == once {
		t.Errorf("%d plans are kept, or an idle one was", kept)
	}
}

// codeMade counts the kernels that are generated, compiled or loaded while work runs.
func codeMade(t *testing.T, work func()) int {
	if os.Getenv("SHALE_LOG") != "" {
		t.Skip("the log goes to standard error")
	}
	var log strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	work()
	return strings.Count(log.String(), "a code object") + strings.Count(log.String(), "generated a kernel") + strings.Count(log.String(), "conv find")
}

// A few variants of code serve every length, so a new one costs what planning does, and
// nothing is measured. One filter, packed from device memory, serves them all.
func TestANewLengthIsNoSlowPath(t *testing.T) {
	eachDevice(t, func(b bench) {
		w := b.random(tensor.Dense(f32, 8, 8, 3))
		filter, err := PackFilter(b.h, ConvDesc{}, w.Tensor)
		check(b, err)
		defer filter.Close()
		convolve := func(first, end int) {
			for length := first; length < end; length++ {
				d := b.complete(ConvDesc{PackedW: true, Pad: []int{length % 2}}, f32, ChannelsLast, []int{1, 8, length}, w.Shape())
				x, y := b.random(d.X), b.random(d.Y)
				plan, err := NewConv(b.dev, d)
				check(b, err)
				check(b, plan.Forward(b.h, ConvArgs{X: x.Tensor, PackedW: filter, Y: y.Tensor}))
				want := make([]float64, len(y.memory))
				eachProduct(&d, &x, &w, &y, func(i, j, k int) { want[k] += float64(x.memory[i] * w.memory[j]) })
				b.expect(d, y, 1e-4, func(index []int) float64 { return want[y.offset(index)] })
			}
		}
		convolve(100, 114)
		if made := codeMade(b.T, func() { convolve(114, 150) }); made != 0 {
			b.Errorf("new lengths made %d kernels", made)
		}
	})
}

// Each goroutine needs another form of the weights, which the filter makes meanwhile.
func TestGoroutinesShareAFilter(t *testing.T) {
	d, w := smallConv(t), tensor.From(slices.Repeat([]float32{1}, 8*8*9), 8, 8, 3, 3)
	filter, err := PackFilter(nil, d, w)
	check(t, err)
	defer filter.Close()
	var all sync.WaitGroup
	for _, d.Solver = range slices.Repeat([]string{"winograd-4x4", "winograd-2x2", "implicit-gemm"}, 3) {
		d.PackedW = true
		plan, err := NewConv(nil, d)
		check(t, err)
		all.Go(func() {
			x, y := slices.Repeat([]float32{1}, 8*36), make([]float32, 8*36)
			args := ConvArgs{X: tensor.View(hipgo.SpanOf(x), plan.desc.X), Y: tensor.View(hipgo.SpanOf(y), plan.desc.Y), PackedW: filter}
			if err := plan.Forward(nil, args); err != nil || !(y[0] > 31.99 && y[0] < 32.01) {
				t.Errorf("%s: got %v, %v; want 32", plan.Solver(), y[0], err)
			}
		})
	}
	all.Wait()
}
