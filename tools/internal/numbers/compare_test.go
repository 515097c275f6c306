package numbers

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/shale-go/shale/tensile/tensor"
)

func vector[T tensor.Element](values ...T) tensor.Tensor { return tensor.From(values) }

func TestCompare(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for _, c := range []struct {
		got, want tensor.Tensor
		worst     float64
		message   string
	}{
		{vector(0.25, 64.5), vector(0.0, 64), 0.5 / 64, ""},
		{vector(0.5, 64), vector(0.0, 64), 0.5 / 64, "1 of 2 elements, first at [0]: got 0.5, want 0"},
		{vector(nan, inf, -inf), vector(nan, inf, -inf), 0, ""},
		{vector(nan), vector(1.0), 0, "got NaN, want 1"},
		{vector(1.0, -inf), vector(inf, inf), 0, "2 of 2"},
		{vector[int64](1<<53 + 1), vector[int64](1 << 53), 0, "got 9007199254740993, want 9007199254740992"},
		{vector(true, false).Reshape(1, 2), vector(true, true).Reshape(1, 2), 0, "at [0 1]: got false"},
		{vector(tensor.NewF16(3)), vector(tensor.NewF16(1)), 2, ""},
		{vector(tensor.NewF16(4)), vector(tensor.NewF16(1)), 3, "got 4, want 1"},
		{vector[float32](1), vector(1.0), 0, "got float32[1], want float64[1]"},
		{vector(1.0), tensor.Scalar(1.0), 0, "got float64[1], want float64[]"},
		{tensor.New(tensor.Float32, 0, 2), tensor.New(tensor.Float32, 0, 2), 0, ""},
	} {
		worst, err := Compare(c.got, c.want, Tolerance{Absolute: 0.25, Relative: 0.01})
		asExpected := err == nil
		if c.message != "" {
			asExpected = errors.Is(err, ErrMismatch) && strings.Contains(err.Error(), c.message)
		}
		if worst != c.worst || !asExpected {
			t.Errorf("got %v, %v; want %v, %q", worst, err, c.worst, c.message)
		}
	}
}
