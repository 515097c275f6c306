package blas

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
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

// trials returns how many random cases to run on h. A GPU compiles a kernel for most.
func trials(h *tensile.Handle, cpu, gpu int) int {
	n := cpu
	if h.Device().Target().IsGPU() {
		n = gpu
	}
	if !testing.Short() {
		n *= 8
	}
	return n
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// narrow converts z to T, dropping the imaginary part if T is real.
func narrow[T Number](z complex128) (x T) {
	switch p := any(&x).(type) {
	case *float32:
		*p = float32(real(z))
	case *float64:
		*p = real(z)
	case *complex64:
		*p = complex64(z)
	case *complex128:
		*p = z
	}
	return x
}

func widen[T Number](x T) complex128 {
	switch x := any(x).(type) {
	case float32:
		return complex(float64(x), 0)
	case float64:
		return complex(x, 0)
	case complex64:
		return complex128(x)
	}
	return any(x).(complex128)
}

// smallIntegers returns values whose products and sums are exact in every type.
func smallIntegers[T Number](r *rand.Rand, n int) []T {
	data := make([]T, n)
	for i := range data {
		data[i] = narrow[T](complex(float64(r.IntN(7)-3), float64(r.IntN(7)-3)))
	}
	return data
}
