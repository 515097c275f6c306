package blas

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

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

// eachHandle runs test with a handle on each device.
func eachHandle(t *testing.T, test func(t *testing.T, h *tensile.Handle)) {
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		h, err := tensile.NewHandle(dev)
		check(t, err)
		defer h.Close()
		test(t, h)
	})
}

// sparingly is eachHandle for a test that compiles many kernels. Under -short it leaves the simulator out.
func sparingly(t *testing.T, test func(t *testing.T, h *tensile.Handle)) {
	eachHandle(t, func(t *testing.T, h *tensile.Handle) {
		if testing.Short() && simulated(h) {
			t.Skip("the simulator is slow to compile")
		}
		test(t, h)
	})
}

func simulated(h *tensile.Handle) bool { return h.Device().Target().Features.Has(hipgo.Simulated) }

// vectorOn returns data on h's device, as a vector.
func vectorOn[T tensor.Element](t *testing.T, h *tensile.Handle, data ...T) Vector[T] {
	return VecSpan[T](hiptest.Upload(t, h.Device(), data), len(data), 1)
}

// matrixOn returns data on h's device, as a dense row-major matrix.
func matrixOn[T tensor.Element](t *testing.T, h *tensile.Handle, rows, cols int, data ...T) Matrix[T] {
	return RowMajorSpan[T](hiptest.Upload(t, h.Device(), data), rows, cols, cols)
}

// wantMemory checks all the memory under a view.
func wantMemory[T tensor.Element](t *testing.T, h *tensile.Handle, v view, want ...T) {
	t.Helper()
	if got := hiptest.Download[T](t, h.Stream(), v.span); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func repeat[T any](x T, n int) []T { return slices.Repeat([]T{x}, n) }

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// smallIntegers returns values whose products and sums are exact in every type.
func smallIntegers[T Number](r *rand.Rand, n int) []T {
	data := make([]T, n)
	for i := range data {
		data[i] = narrow[T](complex(float64(r.IntN(7)-3), float64(r.IntN(7)-3)))
	}
	return data
}
