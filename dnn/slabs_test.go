package dnn

import (
	"math"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

// Tensors that outgrow the last cache go through a primitive's steps a slab at a time. The other tests
// have nothing so large, so here many copies of a few images must give what those give by themselves.
func TestSlabs(t *testing.T) {
	const few, channels, side = 3, 16, 24
	const image = channels * side * side
	if hipgo.Host().Target().L3 > 64<<20 {
		t.Skip("the cache is too large to outgrow")
	}
	copies := (hipgo.Host().Target().L3/(4*few*image) + 1) | 1
	filled := func(l tensor.Layout, period, seed int) tensor.Tensor {
		values := make([]float32, l.Len())
		for i := range values[:period] {
			values[i] = float32(math.Sin(float64(i*i + seed)))
		}
		for i := period; i < len(values); i += period {
			copy(values[i:], values[:period])
		}
		return tensor.View(tensor.From(values).Span(), l)
	}
	parameter := func(n int) tensor.Tensor { return filled(tensor.Dense(f32, n), n, 2) }

	// Each writes out, and returns any gradient of a parameter.
	primitives := map[string]func(x, dy, out tensor.Tensor) tensor.Tensor{
		"layernorm backward": func(x, dy, out tensor.Tensor) tensor.Tensor {
			a := LayerNormArgs{X: x, DY: dy, DX: out, Scale: parameter(side), DScale: parameter(side)}
			plan, err := NewLayerNorm(nil, LayerNormDesc{X: x.Layout, Y: x.Layout, Axis: -1, Epsilon: 1e-5, Scale: a.Scale.Layout})
			check(t, err)
			check(t, plan.Backward(nil, a))
			return a.DScale
		},
		"groupnorm": func(x, _, out tensor.Tensor) tensor.Tensor {
			plan, err := NewGroupNorm(nil, GroupNormDesc{X: x.Layout, Y: x.Layout, Groups: 4, Epsilon: 1e-5, Scale: parameter(channels).Layout})
			check(t, err)
			check(t, plan.Forward(nil, GroupNormArgs{X: x, Y: out, Scale: parameter(channels)}))
			return tensor.New(f32, 0)
		},
		"groupnorm backward": func(x, dy, out tensor.Tensor) tensor.Tensor {
			a := GroupNormArgs{X: x, DY: dy, DX: out, Scale: parameter(channels), DScale: parameter(channels)}
			plan, err := NewGroupNorm(nil, GroupNormDesc{X: x.Layout, Y: x.Layout, Groups: 4, Epsilon: 1e-5, Scale: a.Scale.Layout})
			check(t, err)
			check(t, plan.Backward(nil, a))
			return a.DScale
		},
		"batchnorm": func(x, _, out tensor.Tensor) tensor.Tensor {
			plan, err := NewBatchNorm(nil, BatchNormDesc{X: x.Layout, Y: x.Layout, Training: true, Epsilon: 1e-5, Scale: parameter(channels).Layout})
			check(t, err)
			check(t, plan.Forward(nil, BatchNormArgs{X: x, Y: out, Scale: parameter(channels)}))
			return tensor.New(f32, 0)
		},
		"batchnorm backward": func(x, dy, out tensor.Tensor) tensor.Tensor {
			a := BatchNormArgs{X: x, DY: dy, DX: out, Scale: parameter(channels), DScale: parameter(channels)}
			plan, err := NewBatchNorm(nil, BatchNormDesc{X: x.Layout, Y: x.Layout, Training: true, Epsilon: 1e-5, Scale: a.Scale.Layout})
			check(t, err)
			check(t, plan.Backward(nil, a))
			return a.DScale
		},
		"LRN backward": func(x, dy, out tensor.Tensor) tensor.Tensor {
			plan, err := NewLRN(nil, LRNDesc{X: x.Layout, Y: x.Layout, Size: 3, Alpha: 0.5, Beta: 0.75, K: 2})
			check(t, err)
			check(t, plan.Backward(nil, LRNArgs{X: x, DY: dy, DX: out}))
			return tensor.New(f32, 0)
		},
	}
	memory := func(x tensor.Tensor) []float32 {
		values, err := tensor.Data[float32](tensor.View(x.Span(), tensor.Dense(f32, x.Len())))
		check(t, err)
		return values
	}
	backwards := func(shape ...int) tensor.Layout {
		return tensor.Strided(f32, shape, []int{-image, side * side, side, 1})
	}
	for _, lay := range []func(...int) tensor.Layout{backwards, func(shape ...int) tensor.Layout { return ChannelsLast(f32, shape...) }} {
		var x, dy, out [2]tensor.Tensor
		for i, images := range []int{few, few * copies} {
			l := lay(images, channels, side, side)
			x[i], dy[i], out[i] = filled(l, few*image, 0), filled(l, few*image, 1), filled(l, 1, 0)
		}
		for name, run := range primitives {
			once, summed := memory(run(x[0], dy[0], out[0])), memory(run(x[1], dy[1], out[1]))
			for i, got := range summed {
				if math.Abs(float64(got/float32(copies)-once[i])) > 1e-3 {
					t.Fatalf("%s, %v: DScale[%d] is %v, want %d times %v", name, x[1].Layout, i, got, copies, once[i])
				}
			}
			want := memory(out[0])
			for i, got := range memory(out[1]) {
				if !(math.Abs(float64(got-want[i%(few*image)])) <= 1e-5) {
					t.Fatalf("%s, %v: element %d is %v, want %v", name, x[1].Layout, i, got, want[i%(few*image)])
				}
			}
		}
	}
}
