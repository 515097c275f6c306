package dnn

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// softmaxAt returns one element of the softmax of x along an axis of the given size.
func softmaxAt(x func([]int) float64, index []int, axis, size int) float64 {
	other, sum := slices.Clone(index), 0.0
	for other[axis] = range size {
		sum += math.Exp(x(other))
	}
	return math.Exp(x(index)) / sum
}

func TestSoftmax(t *testing.T) {
	shape := []int{2, 5, 33}
	runCases(t, 1, inEachStyle(6, func(i int, s style) primitiveCase {
		d := SoftmaxDesc{X: s.of(shape...), Y: s.wide(shape...), Axis: i - 3, Log: i%2 == 1}
		if !d.Log {
			d.Y = d.X
		}
		rows := slices.Clone(shape)
		rows[i%3] = 1
		return newCase(fmt.Sprint("axis", d.Axis), NewSoftmax, d, SoftmaxArgs{}, func(in grids) grids {
			sums := in["X"].fold(rows, func(row []float64) float64 { return sumOf(row, math.Exp) })
			return grids{"Y": tabulate(shape, func(index []int) float64 {
				if d.Log {
					return in["X"].at(index) - math.Log(sums.at(index))
				}
				return math.Exp(in["X"].at(index)) / sums.at(index)
			})}
		})
	}))
}

// Attention's softmax, in place: scaled and masked, with a filler for rows that are all masked.
// The scores are so large that their exponentials overflow a float32.
func TestSoftmaxFused(t *testing.T) {
	const length, scale, filler = 19, 0.25, -1
	result, scalar := expr.Result(0, f32), problem.Input{Layout: tensor.Dense(f32), Source: problem.Scalar}
	eachDevice(t, func(b bench) {
		masks := slices.Repeat([]float32{float32(math.Inf(-1))}, 2*length)
		copy(masks, slices.Repeat([]float32{200}, 11))
		x, mask := b.random(tensor.Dense(f32, 2, 3, length)), b.upload(tensor.Dense(f32, 2, 1, length), masks)
		d := SoftmaxDesc{X: x.Layout, Y: x.Layout, Axis: -1}
		d.Prologue.Value = expr.Add(expr.Mul(result, expr.Arg(0, f32)), expr.Arg(1, f32))
		d.Prologue.Inputs = []problem.Input{scalar, mask.input()}
		d.Epilogue.Value = expr.Select(expr.IsNaN(result), expr.Arg(0, f32), result)
		d.Epilogue.Inputs = []problem.Input{scalar}
		plan, err := NewSoftmax(b.dev, d)
		check(b, err)
		check(b, plan.Forward(b.h, SoftmaxArgs{
			X: x.Tensor, Y: x.Tensor,
			Prologue: []tensile.Arg{tensile.Value[float32](scale), mask.arg()},
			Epilogue: []tensile.Arg{tensile.Value[float32](filler)},
		}))
		b.expect(d, x, 1e-6, func(index []int) float64 {
			if index[0] == 1 {
				return filler
			}
			return softmaxAt(func(i []int) float64 { return x.at(i)*scale + mask.at(i) }, index, 2, length)
		})
	})
}

func TestSoftmaxRefuses(t *testing.T) {
	x := tensor.New(f32, 3, 3)
	plan := func(d SoftmaxDesc) error {
		d.Y = x.Permute(1, 0).Layout
		s, err := NewSoftmax(nil, d)
		if err != nil {
			return err
		}
		return s.Forward(nil, SoftmaxArgs{X: x, Y: x.Permute(1, 0)})
	}
	wantError(t, plan(SoftmaxDesc{}), tensor.ErrDType, "X: ")
	wantError(t, plan(SoftmaxDesc{X: x.Layout, Axis: -3}), ErrInvalid, "no axis -3")
	wantError(t, plan(SoftmaxDesc{X: tensor.Dense(f32, 1, 3)}), tensor.ErrShape, "X: ")
	wantError(t, plan(SoftmaxDesc{X: tensor.Dense(tensor.Int32, 3, 3)}), tensor.ErrDType, "must give a float")
	wantError(t, plan(SoftmaxDesc{X: x.Layout, Prologue: problem.Epilogue{Value: expr.Exp(expr.Arg(0, f32))}}), tensor.ErrShape, "Prologue: ")
	wantError(t, plan(SoftmaxDesc{X: x.Layout, Epilogue: problem.Epilogue{Value: expr.Result(1, f32)}}), tensor.ErrShape, "Epilogue: ")
	wantError(t, plan(SoftmaxDesc{X: x.Layout}), ErrOverlap, "softmax: Y: ")
}
