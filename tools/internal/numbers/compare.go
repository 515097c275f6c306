package numbers

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/shale-go/shale/tensile/tensor"
)

// ErrMismatch means that a tensor is not the one expected.
var ErrMismatch = errors.New("mismatch")

// A Tolerance lets a float differ by Absolute + Relative*|want|, and one of
// the half types, whose last place is about as large, by ten times that.
// OfLargest adds that share of want's largest finite value.
type Tolerance struct{ Absolute, Relative, OfLargest float64 }

// Compare checks every element of got. Integers, booleans, infinities and NaNs
// must match exactly. It returns the worst error over want's largest finite value.
func Compare(got, want tensor.Tensor, tolerance Tolerance) (float64, error) {
	if got.DType() != want.DType() || !slices.Equal(got.Shape(), want.Shape()) {
		return 0, fmt.Errorf("%w: got %v, want %v", ErrMismatch, got.Layout, want.Layout)
	}
	g, err := Of(got)
	if err != nil {
		return 0, err
	}
	w, err := Of(want)
	if err != nil {
		return 0, err
	}

	if t := want.DType(); t == tensor.Float16 || t == tensor.BFloat16 {
		tolerance.Absolute, tolerance.Relative = 10*tolerance.Absolute, 10*tolerance.Relative
	}
	var worst, largest float64
	for _, expected := range w.Values {
		if want.DType().IsFloat() && isFinite(expected) {
			largest = max(largest, math.Abs(expected))
		}
	}
	tolerance.Absolute += tolerance.OfLargest * largest
	var wrong, firstWrong int
	for i, expected := range w.Values {
		actual := g.Values[i]
		difference := math.Abs(actual - expected)
		var ok bool
		if want.DType().IsFloat() && isFinite(actual) && isFinite(expected) {
			ok = difference <= tolerance.Absolute+tolerance.Relative*math.Abs(expected)
			worst = max(worst, difference)
		} else {
			ok = g.Text(i) == w.Text(i)
		}
		if !ok {
			if wrong == 0 {
				firstWrong = i
			}
			wrong++
		}
	}
	if largest > 0 {
		worst /= largest
	}
	if wrong > 0 {
		return worst, fmt.Errorf("%w in %d of %d elements, first at %v: got %s, want %s", ErrMismatch,
			wrong, want.Len(), Index(firstWrong, want.Shape()), g.Text(firstWrong), w.Text(firstWrong))
	}
	return worst, nil
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// Index returns the position on each axis of the i-th element in row-major order.
func Index(i int, shape []int) []int {
	index := make([]int, len(shape))
	for axis, size := range slices.Backward(shape) {
		index[axis], i = i%size, i/size
	}
	return index
}
