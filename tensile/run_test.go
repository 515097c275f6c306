package tensile_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// oneOfEach has a case for each problem, big enough for threads unless dev is simulated.
func oneOfEach(dev *hipgo.Device) []testCase {
	n := 129
	if simulated(dev) {
		n = 9
	}
	m := dense(f32, n, 389)
	return []testCase{
		blend("map", m, m, dense(f32, 389)),
		layerNorm("reduce", input{layout: m}),
		total("sum", m, 2),
		embedding("gather", m, i32),
		gemm(f32, n, 67, 131).then(alphaBeta).named("contraction"),
		square("", n, 9, 3, 1, 1).convolution(f32, 1, 16, 40).prepacked().then(biasReLU).named("patches"),
		square("", n, 9, 3, 1, 1).window(problem.WeightedSum, f32, 1, 19).named("window"),
	}
}

func eachKernel(t *testing.T, test func(*testing.T, *hipgo.Device, *tensile.Kernel, *trial)) {
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		for _, c := range oneOfEach(dev) {
			if shortTurn(dev, c.name, 2) {
				t.Run(c.name, func(t *testing.T) {
					k, err := tensile.Plan(dev, c.problem)
					must(t, err)
					test(t, dev, k, c.deal(false))
				})
			}
		}
	})
}

func wantError(t *testing.T, err, kind error, words ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got the error %v, want %v", err, kind)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q does not mention %q", err, word)
		}
	}
}

func TestRunAllocatesNothing(t *testing.T) {
	eachKernel(t, func(t *testing.T, dev *hipgo.Device, k *tensile.Kernel, trial *trial) {
		h := newHandle(t, dev)
		args := load(t, h, trial).args
		if n := hiptest.Allocations(func() { must(t, k.Run(h, args...)) }); n != 0 {
			t.Errorf("a run allocates %v times", n)
		}
		must(t, h.Sync())
	})
}

func TestCancellation(t *testing.T) {
	eachKernel(t, func(t *testing.T, dev *hipgo.Device, k *tensile.Kernel, trial *trial) {
		h := newHandle(t, dev)
		a := load(t, h, trial)
		ctx, cancel := context.WithCancel(t.Context())
		h.Stream().SetContext(ctx)
		cancel()
		wantError(t, k.Run(h, a.args...), context.Canceled)
		h.Stream().SetContext(context.Background())
		must(t, a.try(t, h, k))
	})
}

func TestGoroutinesShareAKernel(t *testing.T) {
	eachKernel(t, func(t *testing.T, dev *hipgo.Device, k *tensile.Kernel, trial *trial) {
		var group sync.WaitGroup
		answers := make([][]byte, 8)
		for i := range answers {
			h := newHandle(t, dev)
			a, runOn := load(t, h, trial), h
			if i%2 == 1 && !dev.Target().IsGPU() {
				runOn = nil
			}
			group.Go(func() {
				answers[i] = make([]byte, a.spans[0].Len())
				err := errors.Join(k.Run(runOn, a.args...), h.Stream().Copy(hipgo.SpanOf(answers[i]), a.spans[0]), h.Sync())
				if err := errors.Join(err, a.operands[0].verdict(answers[i])); err != nil {
					t.Errorf("goroutine %d: %v", i, err)
				}
			})
		}
		group.Wait()
		for i := 2; i < len(answers); i += 2 {
			if !slices.Equal(answers[i], answers[0]) {
				t.Errorf("goroutines 0 and %d rounded differently", i)
			}
		}
	})
}

func TestBadIndex(t *testing.T) {
	const name = "the \"table\" */ %d\n"
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		h := newHandle(t, dev)
		for _, width := range []int{1, 37} {
			c := embedding(name, dense(f32, 70, width), i64)
			k, err := tensile.Plan(dev, c.problem)
			must(t, err)
			a := load(t, h, c.deal(true))
			for i, bad := range []int64{-1, 50, 1 << 32, math.MaxInt64, math.MinInt64} {
				ids := make([]int64, 70)
				ids[69-17*i] = bad
				err := k.Run(h, a.args[0], a.args[1], tensile.Memory(hiptest.Upload(t, dev, ids)))
				wantError(t, errors.Join(err, h.Sync()), tensile.ErrIndex, name, fmt.Sprint(bad))
				must(t, a.try(t, h, k)) // the error is reported once
			}
		}
	})
}

func TestNoIndexFitsAnEmptyAxis(t *testing.T) {
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		h := newHandle(t, dev)
		k, err := tensile.Plan(dev, gathering("none", dense(f32, 5), dense(f32, 5), nil, indexed{0, 5, constant(i32, 0)}).problem)
		must(t, err)
		err = k.Run(h, tensile.Memory(hiptest.Guarded(t, dev, 20)), tensile.Memory(hipgo.Span{}))
		wantError(t, errors.Join(err, h.Sync()), tensile.ErrIndex)
	})
}

func TestWrongArguments(t *testing.T) {
	p := gemm(f32, 2, 2, 2).then(alphaBeta)
	k, err := tensile.Plan(nil, p.named("").problem)
	must(t, err)
	forPacked, err := tensile.Plan(nil, p.prepacked().named("").problem)
	must(t, err)
	pack := func(shape ...int) *tensile.Packed {
		packed, err := tensile.Pack(nil, tensor.New(f32, shape...))
		must(t, err)
		t.Cleanup(func() { must(t, packed.Close()) })
		return packed
	}
	floats := func(n int) tensile.Arg { return tensile.Memory(hipgo.SpanOf(make([]float32, n))) }
	c, m, one := floats(4), floats(4), tensile.Value(1.0)
	wantError(t, k.Run(nil, c, m, m), tensile.ErrInvalid, "6 arguments")
	wantError(t, k.Run(nil, c, floats(3), m, one, one, c), tensile.ErrInvalid, "A:", "16 bytes")
	wantError(t, k.Run(nil, c, m, one, one, one, c), tensile.ErrInvalid, "B:")
	wantError(t, k.Run(nil, c, m, m, m, one, c), tensile.ErrInvalid, "input 0")
	wantError(t, k.Run(nil, c, m, m, one, tensile.Value(1i), c), tensile.ErrInvalid, "input 1")
	wantError(t, k.Run(nil, c, m, pack(2, 2).Arg(), one, one, c), tensile.ErrInvalid, "packed")
	wantError(t, forPacked.Run(nil, c, m, floats(999), one, one, c), tensile.ErrInvalid, "packed")
	wantError(t, forPacked.Run(nil, c, m, pack(3, 2).Arg(), one, one, c), tensile.ErrInvalid, "another shape")
	closed := pack(2, 2)
	stale := closed.Arg()
	must(t, closed.Close())
	wantError(t, forPacked.Run(nil, c, m, stale, one, one, c), hipgo.ErrClosed)

	_, err = tensile.Build(nil, p.named("").problem, tensile.Solution{})
	wantError(t, err, tensile.ErrNoSolution)
	_, err = tensile.Pack(nil, tensor.New(f32, 3))
	wantError(t, err, tensor.ErrShape)
	wantError(t, tensile.Copy(nil, tensor.New(f32, 3), tensor.New(f32, 2)), tensor.ErrShape)
}

func TestScopesNest(t *testing.T) {
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		h := newHandle(t, dev)
		outer := h.Enter()
		defer outer.Exit()
		kept, err := outer.Workspace(100)
		must(t, err)
		must(t, h.Stream().Fill(kept, 7))
		for _, size := range []int{0, 100, 1 << 20} {
			inner := h.Enter()
			span, err := inner.Workspace(size)
			must(t, err)
			if span.Len() != size || span.Overlaps(kept) {
				t.Errorf("asked for %d bytes of its own, and got %d", size, span.Len())
			}
			must(t, h.Stream().Fill(span, 9))
			inner.Exit()
		}
		if got := hiptest.Download[byte](t, h.Stream(), kept); !slices.Equal(got, slices.Repeat([]byte{7}, 100)) {
			t.Errorf("the outer workspace became %v", got)
		}
		_, err = outer.Workspace(-1)
		wantError(t, err, hipgo.ErrInvalid)
	})
}

func TestAWorkspaceCheckSeesAllThatIsInUse(t *testing.T) {
	h, err := tensile.NewHandle(nil)
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	tooMuch := errors.New("too much")
	h.SetWorkspaceCheck(func(bytes int) error {
		if bytes > 1000 {
			return tooMuch
		}
		return nil
	})
	scope := h.Enter()
	defer scope.Exit()
	for _, c := range []struct {
		bytes int
		want  error
	}{{1001, tooMuch}, {600, nil}, {600, tooMuch}, {100, nil}} {
		if _, err := scope.Workspace(c.bytes); !errors.Is(err, c.want) {
			t.Errorf("%d more bytes gave %v, want %v", c.bytes, err, c.want)
		}
	}
}
