package dnn

import (
	"fmt"
	"math"
	"testing"

	"github.com/shale-go/shale/tensile/tensor"
)

func localResponse(d *LRNDesc, x *grid, index []int) float64 {
	window := ones(len(index))
	for axis := 1; axis < len(window); axis++ {
		if d.Spatial && axis > 1 || !d.Spatial && axis == 1 {
			window[axis] = d.Size
		}
	}
	sum, taps := 0.0, 0.0
	at := make([]int, len(index))
	for tap := range indices(window) {
		inside := true
		for axis := range at {
			at[axis] = index[axis] + tap[axis] - (window[axis]-1)/2
			inside = inside && at[axis] >= 0 && at[axis] < x.shape[axis]
		}
		if taps++; inside {
			sum += x.at(at) * x.at(at)
		}
	}
	return x.at(index) / math.Pow(d.K+d.Alpha*sum/taps, d.Beta)
}

func TestLRN(t *testing.T) {
	runCases(t, 1, inEachStyle(4, func(i int, s style) primitiveCase {
		shape := [][]int{{2, 19, 2, 2}, {2, 2, 5, 6}, {3, 7}, {1, 2, 3, 4, 3}}[i]
		d := LRNDesc{X: s.of(shape...), Y: s.of(shape...), Size: 5 - i, Spatial: i%2 == 1, Alpha: 0.8, Beta: []float64{0.75, 0.6}[i/2], K: 1.5}
		if i == 0 != (s.t == f32) {
			d.Saved = s.wide(shape...)
		}
		return newCase(fmt.Sprint(i), NewLRN, d, LRNArgs{}, func(in grids) grids {
			return grids{"Y": tabulate(shape, func(index []int) float64 { return localResponse(&d, in["X"], index) })}
		})
	}))
}

func TestLRNRefuses(t *testing.T) {
	x := tensor.Dense(f32, 2, 3)
	_, err := NewLRN(nil, LRNDesc{X: x, Y: x})
	wantError(t, err, ErrInvalid, "Size")
	_, err = NewLRN(nil, LRNDesc{X: x, Y: x, Size: 3, Spatial: true})
	wantError(t, err, tensor.ErrShape, "spatial axes")
	_, err = NewLRN(nil, LRNDesc{X: x, Y: x, Size: 3, Saved: tensor.Dense(tensor.Float16, 2, 3)})
	wantError(t, err, tensor.ErrDType, "Saved")
}
