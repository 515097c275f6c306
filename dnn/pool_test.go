package dnn

import (
	"math"
	"slices"
	"testing"

	"github.com/shale-go/shale/tensile/tensor"
)

// pooled returns one element of the pooling, by its definition.
func pooled(d *PoolDesc, x *array, out []int) float64 {
	largest, sum, inImage, inPadding := math.Inf(-1), 0.0, 0.0, 0.0
	at := slices.Clone(out)
	for taps := range indices(d.Size) {
		inside, padded := true, true
		for i, t := range taps {
			at[2+i] = out[2+i]*d.Stride[i] + t*d.Dilation[i] - d.Pad[i]
			inside = inside && at[2+i] >= 0 && at[2+i] < x.Dim(2+i)
			padded = padded && at[2+i] < x.Dim(2+i)+d.PadAfter[i]
		}
		if inside {
			largest, sum, inImage = max(largest, x.at(at)), sum+x.at(at), inImage+1
		}
		if padded {
			inPadding++
		}
	}
	return [...]float64{MaxPool: largest, AveragePool: sum / inImage, AveragePoolWithPadding: sum / inPadding}[d.Op]
}

func TestPoolMatchesTheDefinition(t *testing.T) {
	eachDevice(t, func(b bench) {
		for trial := range b.trials(90, 5) {
			axes := 1 + b.IntN(3)
			x := b.random(b.layout(append([]int{pick(b, 1, 2), pick(b, 1, 5, 19)}, b.list(axes, 5, 6, 9)...)...))
			d := PoolDesc{
				X: x.Layout, Op: PoolOp(trial % 3), Ceil: b.IntN(2) == 0,
				Size: b.list(axes, 2, 3), Stride: b.list(axes, 1, 2, 3), Dilation: b.list(axes, 1, 1, 2),
				Pad: b.list(axes, 0, 1), PadAfter: b.list(axes, 0, 1),
			}
			if d.Global = trial%5 >= 3; d.Global {
				d.Size, d.Dilation, d.Pad = x.Shape()[2:], b.list(axes, 1), b.list(axes, 0)
			}
			shape, err := d.OutputShape()
			check(b, err)
			y, bias := b.random(b.layout(shape...)), b.random(perChannel(shape))
			args := PoolArgs{X: x.Tensor, Y: y.Tensor}
			d.Y = y.Layout
			d.Epilogue, args.Epilogue = addInputs(bias)
			plan, err := NewPool(b.dev, d)
			check(b, err)
			b.run(func() error { return plan.Forward(b.h, args) })
			b.expect(d, y, 1e-6, func(index []int) float64 { return pooled(&d, &x, index) + bias.at(index) })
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
	wantError(t, plan(PoolDesc{}), ErrParameter, "Size")
	wantError(t, plan(PoolDesc{Size: []int{1, 1}}), ErrParameter, "size")
	wantError(t, plan(PoolDesc{Size: []int{1}, Op: 9}), ErrParameter, "Op")
	wantError(t, plan(PoolDesc{Size: []int{5}}), tensor.ErrShape, "spans 5")
	wantError(t, plan(PoolDesc{Global: true}), tensor.ErrShape, "must have shape [1 2 1]")
	wantError(t, plan(PoolDesc{Size: []int{1}}), ErrOverlap, "pool: Y: ")
}
