package dnn

import (
	"errors"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

const f32 = tensor.Float32

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError checks that err is of a kind, and says text.
func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v; want %q with %q", err, kind, text)
	}
}

// A bench is what a test needs on one device. Its numbers are the same on every run.
type bench struct {
	*testing.T
	*rand.Rand
	dev *hipgo.Device
	h   *tensile.Handle
}

func eachDevice(t *testing.T, test func(b bench)) {
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		h, err := tensile.NewHandle(dev)
		check(t, err)
		defer h.Close()
		test(bench{t, rand.New(rand.NewPCG(1, 2)), dev, h})
	})
}

// trials returns how many random cases to run. A GPU compiles a kernel for most.
func (b bench) trials(cpu, gpu int) int {
	n := cpu
	if b.dev.Target().IsGPU() {
		n = gpu
	}
	if !testing.Short() {
		n *= 8
	}
	return n
}

func pick[T any](b bench, choices ...T) T { return choices[b.IntN(len(choices))] }

// list returns n values, each picked from choices.
func (b bench) list(n int, choices ...int) []int {
	values := make([]int, n)
	for i := range values {
		values[i] = pick(b, choices...)
	}
	return values
}

// layout returns a channels-first, channels-last or scattered layout.
func (b bench) layout(shape ...int) tensor.Layout {
	return pick(b, tensor.Dense(f32, shape...), ChannelsLast(f32, shape...), b.scattered(shape...))
}

// scattered returns a layout with its axes in any order, gaps, and perhaps a reversed axis.
func (b bench) scattered(shape ...int) tensor.Layout {
	strides, stride := make([]int, len(shape)), 1
	for _, axis := range b.Perm(len(shape)) {
		strides[axis] = stride * pick(b, 1, 1, 1, -1)
		stride *= shape[axis] + b.IntN(2)
	}
	return tensor.Strided(f32, shape, strides)
}

// An array is a float32 tensor on a device, with a copy of how its memory began.
type array struct {
	tensor.Tensor
	memory []float32
}

func (b bench) upload(l tensor.Layout, memory []float32) array {
	return array{tensor.View(hiptest.Upload(b, b.dev, memory), l), memory}
}

// random fills l, gaps too, with small integers, whose products and sums are exact.
func (b bench) random(l tensor.Layout) array {
	memory := make([]float32, l.Extent()/f32.Size())
	for i := range memory {
		memory[i] = float32(b.IntN(9) - 4)
	}
	return b.upload(l, memory)
}

// offset returns where an element lies. The index is broadcast.
func (a *array) offset(index []int) int {
	offset := a.Origin()
	for i, position := range index {
		if axis := i - len(index); a.Dim(axis) > 1 {
			offset += position * a.Stride(axis)
		}
	}
	return offset
}

func (a *array) at(index []int) float64 { return float64(a.memory[a.offset(index)]) }

func (a *array) input() problem.Input { return problem.Input{Layout: a.Layout} }

func (a *array) arg() tensile.Arg { return tensile.Memory(a.Span()) }

// indices yields every index of shape, in one slice that it reuses.
func indices(shape []int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		index := make([]int, len(shape))
		for range tensor.Dense(f32, shape...).Len() {
			if !yield(index) {
				return
			}
			for axis := len(shape) - 1; axis >= 0; axis-- {
				if index[axis]++; index[axis] < shape[axis] {
					break
				}
				index[axis] = 0
			}
		}
	}
}

// expect checks each element of y against an oracle, and that the gaps are untouched.
// The tolerance is relative to the larger of the element and 1.
func (b bench) expect(what any, y array, tolerance float64, oracle func(index []int) float64) {
	b.Helper()
	check(b, b.h.Sync())
	memory := hiptest.Download[float32](b, b.h.Stream(), y.Span())
	for index := range indices(y.Shape()) {
		at := y.offset(index)
		got, want := float64(memory[at]), float64(float32(oracle(index)))
		same := got == want || math.IsNaN(got) && math.IsNaN(want)
		near := !math.IsInf(want, 0) && math.Abs(got-want) <= tolerance*max(math.Abs(want), 1)
		if !same && !near {
			b.Fatalf("%+v: element %v is %v, want %v", what, index, got, want)
		}
		memory[at] = y.memory[at]
	}
	if !slices.Equal(memory, y.memory) {
		b.Fatalf("%+v: memory between the elements was written", what)
	}
}

// run calls forward, which must give the same result each time, and allocate nothing.
func (b bench) run(forward func() error) {
	b.Helper()
	if allocations := hiptest.Allocations(func() { check(b.T, forward()) }); allocations != 0 {
		b.Errorf("a run made %v allocations", allocations)
	}
}

// addInputs is the epilogue that adds each of the arrays to its result.
func addInputs(arrays ...array) (e problem.Epilogue, args []tensile.Arg) {
	e.Value = expr.Result(0, f32)
	for i, a := range arrays {
		e.Value, e.Inputs = expr.Add(e.Value, expr.Arg(i, f32)), append(e.Inputs, a.input())
		args = append(args, a.arg())
	}
	return e, args
}

// perChannel returns the layout that broadcasts along all but the channels of an image.
func perChannel(shape []int) tensor.Layout {
	return tensor.Dense(f32, append([]int{shape[1]}, slices.Repeat([]int{1}, len(shape)-2)...)...)
}
