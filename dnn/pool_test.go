package dnn

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shale-go/shale/tensile/tensor"
)

// pooled returns one element of the pooling, by its definition, and the number of its maximum.
func pooled(d *PoolDesc, x *grid, out []int) (y, number float64) {
	largest, sum, inImage, inPadding := math.Inf(-1), 0.0, 0.0, 0.0
	at, number := slices.Clone(out), -1.0
	for taps := range indices(d.Size) {
		inside, padded := true, true
		for i, t := range taps {
			at[2+i] = out[2+i]*d.Stride[i] + t*d.Dilation[i] - d.Pad[i]
			inside = inside && at[2+i] >= 0 && at[2+i] < x.shape[2+i]
			padded = padded && at[2+i] < x.shape[2+i]+d.PadAfter[i]
		}
		if inside && x.at(at) > largest {
			largest, number = x.at(at), float64(numberOf(d.Numbering, x.shape, at))
		}
		if inside {
			sum, inImage = sum+x.at(at), inImage+1
		}
		if padded {
			inPadding++
		}
	}
	return [...]float64{MaxPool: largest, AveragePool: sum / inImage, AveragePoolWithPadding: sum / inPadding}[d.Op], number
}

func numberOf(n PoolNumbering, shape, index []int) (number int) {
	if n != WithinChannel {
		number = index[0]*shape[1] + index[1]
	}
	for i := range len(shape) - 2 {
		axis := 2 + i
		if n == WithinTensorColumnMajor {
			axis = len(shape) - 1 - i
		}
		number = number*shape[axis] + index[axis]
	}
	return number
}

// randomPool returns a description without Y. Of the first trials, each has another operation.
func randomPool(b bench, trial int, layout func(shape ...int) tensor.Layout) (PoolDesc, []int) {
	axes := 1 + (trial+1)%3
	image := append([]int{pick(b, 1, 2), []int{17, 5, 2}[axes-1]}, b.list(axes, 5, 6, []int{18, 7, 5}[axes-1])...)
	d := PoolDesc{
		X: layout(image...), Op: PoolOp(max(trial%4-1, 0)), Ceil: b.IntN(2) == 0,
		Size: b.list(axes, 2, 3), Stride: b.list(axes, 1, 2, 3), Dilation: b.list(axes, 1, 1, 2),
		Pad: b.list(axes, 0, 1, 2), PadAfter: b.list(axes, 0, 1),
	}
	if d.Global = trial%5 == 4; d.Global {
		d.Size, d.Dilation, d.Pad = image[2:], b.list(axes, 1), b.list(axes, 0)
	}
	shape, err := d.OutputShape()
	check(b, err)
	return d, shape
}

func TestPool(t *testing.T) {
	b := bench{T: t, Rand: rand.New(rand.NewPCG(5, 6))}
	runCases(t, 3, inEachStyle(25, func(i int, s style) primitiveCase {
		d, shape := randomPool(b, i, s.of)
		if d.Y = s.of(shape...); i%4 == 0 {
			d.Indices, d.Numbering = s.lay([]tensor.DType{tensor.Int32, tensor.Int64}[i/4%2], shape...), PoolNumbering((i/4+i/12)%3)
		}
		return newCase(fmt.Sprint(i), NewPool, d, PoolArgs{}, func(in grids) grids {
			y, numbers := newGrid(shape...), newGrid(shape...)
			for index := range indices(shape) {
				y.data[y.place(index)], numbers.data[y.place(index)] = pooled(&d, in["X"], index)
			}
			return grids{"Y": y, "Indices": numbers}
		})
	}))
}

// Small integers give many equal values, of which the first is the maximum.
func TestPoolEpilogueAndTies(t *testing.T) {
	eachDevice(t, func(b bench) {
		for trial := range b.trials(40, 1) {
			d, shape := randomPool(b, trial+1, b.layout)
			x, y, bias := b.random(d.X), b.random(b.layout(shape...)), b.random(perChannel(shape))
			args, image := PoolArgs{X: x.Tensor, Y: y.Tensor}, tabulate(x.Shape(), x.at)
			d.Y = y.Layout
			d.Epilogue, args.Epilogue = addInputs(bias)
			if (trial+1)%4 == 0 {
				d.Indices, d.Numbering = tensor.Dense(tensor.Int64, shape...), PoolNumbering(b.IntN(3))
				args.Indices = b.put(d.Indices, newGrid(shape...))
			}
			plan, err := NewPool(b.dev, d)
			check(b, err)
			check(b, plan.Forward(b.h, args))
			b.expect(d, y, 1e-6, func(index []int) float64 { y, _ := pooled(&d, image, index); return y + bias.at(index) })
			want := tabulate(shape, func(index []int) float64 { _, number := pooled(&d, image, index); return number })
			if isSet(&d.Indices) && !slices.Equal(b.get(args.Indices), want.data) {
				b.Fatalf("%+v: the indices are %v, want %v", d, b.get(args.Indices), want.data)
			}
		}
	})
}

func TestPoolOutputShape(t *testing.T) {
	for _, c := range []struct{ length, size, stride, dilation, pad, floor, ceil int }{
		{6, 3, 2, 1, 0, 2, 3},
		{7, 3, 2, 1, 0, 3, 3},
		{8, 3, 2, 2, 0, 2, 3},
		{112, 3, 2, 1, 1, 56, 57},
		{5, 2, 2, 1, 1, 3, 3}, // a fourth window would start in the padding
		{2, 1, 2, 1, 0, 1, 1},
	} {
		d := PoolDesc{X: tensor.Dense(f32, 2, 3, c.length), Size: []int{c.size}, Stride: []int{c.stride}, Dilation: []int{c.dilation}, Pad: []int{c.pad}}
		for _, want := range []int{c.floor, c.ceil} {
			if got, err := d.OutputShape(); err != nil || !slices.Equal(got, []int{2, 3, want}) {
				t.Errorf("%+v, ceil %v: got %v, %v", c, d.Ceil, got, err)
			}
			d.Ceil = true
		}
	}
}

func TestPoolRefuses(t *testing.T) {
	x := tensor.New(f32, 1, 2, 4)
	plan := func(d PoolDesc) error {
		d.X, d.Y = x.Layout, x.Layout
		p, err := NewPool(nil, d)
		if err != nil {
			return err
		}
		return p.Forward(nil, PoolArgs{X: x, Y: x})
	}
	wantError(t, plan(PoolDesc{}), ErrInvalid, "Size")
	wantError(t, plan(PoolDesc{Size: []int{1, 1}}), ErrInvalid, "size")
	wantError(t, plan(PoolDesc{Size: []int{1}, Op: 9}), ErrInvalid, "Op")
	wantError(t, plan(PoolDesc{Size: []int{1}, Indices: x.Layout}), tensor.ErrDType, "Indices")
	wantError(t, plan(PoolDesc{Size: []int{1}, Op: AveragePool, Indices: x.Layout}), ErrInvalid, "only max pooling")
	wantError(t, plan(PoolDesc{Size: []int{5}}), tensor.ErrShape, "spans 5")
	wantError(t, plan(PoolDesc{Global: true}), tensor.ErrShape, "must have shape [1 2 1]")
	wantError(t, plan(PoolDesc{Size: []int{1}}), ErrOverlap, "pool: Y: ")
}
