package dnn

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/shale-go/shale/tensile/tensor"
)

func magnitudes(row []float64) (list []float64) {
	for _, x := range row {
		list = append(list, math.Abs(x))
	}
	return list
}

var reductions = []struct {
	op     ReductionOp
	oracle func(row []float64) float64
}{
	{ReduceAbsMax, func(row []float64) float64 { return slices.Max(magnitudes(row)) }},
	{ReduceSum, func(row []float64) float64 { return meanOf(row) * float64(len(row)) }},
	{ReduceMin, slices.Min[[]float64]},
	{ReduceMax, slices.Max[[]float64]},
	{ReduceMean, meanOf},
	{ReduceNorm1, func(row []float64) float64 { return sumOf(row, math.Abs) }},
	{ReduceNorm2, func(row []float64) float64 { return math.Sqrt(sumOf(row, func(x float64) float64 { return x * x })) }},
	{ReduceProduct, func(row []float64) float64 {
		product := 1.0
		for _, x := range row {
			product *= x
		}
		return product
	}},
}

func TestReduction(t *testing.T) {
	results := [][]int{{1, 3, 1}, {2, 1, 7}, {1, 1, 1}, {2, 3, 1}, {2, 3, 7}}
	runCases(t, 1, inEachStyle(2*len(reductions), func(i int, s style) primitiveCase {
		r, shape := reductions[i%len(reductions)], results[i%len(results)]
		d := ReductionDesc{X: s.of(2, 3, 7), Y: s.wide(shape...), Op: r.op}
		if d.picksOne() {
			d.Indices = tensor.Dense([]tensor.DType{tensor.Int32, tensor.Int64}[i%2], shape...)
		}
		return newCase(fmt.Sprint(r.op, shape), NewReduction, d, ReductionArgs{}, func(in grids) grids {
			return grids{"Y": in["X"].fold(shape, r.oracle), "Indices": in["X"].fold(shape, func(row []float64) float64 {
				if r.op == ReduceAbsMax {
					return float64(slices.Index(magnitudes(row), r.oracle(row)))
				}
				return float64(slices.Index(row, r.oracle(row)))
			})}
		})
	}))
}

// Ties, NaNs, zeros and empty rows, which random values never meet.
func TestReductionCorners(t *testing.T) {
	for _, c := range []struct {
		op       ReductionOp
		x, dx    []float32
		y, index float32
	}{
		{ReduceMax, []float32{1, 7, 7, 2}, []float32{0, 1, 0, 0}, 7, 1},
		{ReduceAbsMax, []float32{1, -7, 7}, []float32{0, -1, 0}, 7, 1},
		{ReduceMin, []float32{1, 0, nan, nan}, []float32{0, 0, 1, 0}, nan, 2},
		{ReduceMax, nil, nil, -inf, -1},
		{ReduceAbsMax, nil, nil, 0, -1},
		{ReduceProduct, []float32{2, 0, 3}, []float32{0, 6, 0}, 0, 0},
		{ReduceProduct, []float32{2, 0, 0}, []float32{0, 0, 0}, 0, 0},
		{ReduceNorm2, []float32{0, 0}, []float32{0, 0}, 0, 0},
	} {
		y, index, dx := make([]float32, 1), make([]int32, 1), make([]float32, len(c.x))
		args := ReductionArgs{X: tensor.From(c.x), Y: tensor.From(y), DY: tensor.From([]float32{1}), DX: tensor.From(dx)}
		d := ReductionDesc{X: args.X.Layout, Y: args.Y.Layout, Op: c.op}
		if d.picksOne() {
			d.Indices, args.Indices = tensor.Dense(tensor.Int32, 1), tensor.From(index)
		}
		plan, err := NewReduction(nil, d)
		check(t, err)
		check(t, cmp.Or(plan.Forward(nil, args), plan.Backward(nil, args)))
		if !agrees(float64(y[0]), float64(c.y), 0) || float32(index[0]) != c.index || !slices.Equal(dx, c.dx) {
			t.Errorf("%+v: got %v at %v, and the gradient %v", c, y, index, dx)
		}
	}
}

func TestReductionRefuses(t *testing.T) {
	plan := func(d ReductionDesc) error {
		d.X, d.Y = tensor.Dense(f32, 2, 3), cmp.Or(d.Y, tensor.Dense(f32, 2, 1))
		_, err := NewReduction(nil, d)
		return err
	}
	wantError(t, plan(ReductionDesc{Y: tensor.Dense(f32, 2)}), tensor.ErrShape, "it is float32[2], and must have the shape of X, float32[2 3]")
	wantError(t, plan(ReductionDesc{Op: 8}), ErrInvalid, "Op")
	wantError(t, plan(ReductionDesc{Indices: tensor.Dense(tensor.Int32, 2, 1)}), ErrInvalid, "Indices")
	wantError(t, plan(ReductionDesc{Op: ReduceMin, Indices: tensor.Dense(tensor.Int8, 2, 1)}), tensor.ErrDType, "Indices")
}
