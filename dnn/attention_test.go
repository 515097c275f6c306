package dnn

import (
	"cmp"
	"math"
	"testing"

	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func TestAttention(t *testing.T) {
	eachDevice(t, func(b bench) {
		for trial := range b.trials(60, 3) {
			batch, groups, group := pick(b, 1, 2), pick(b, 1, 2, 3), pick(b, 1, 2)
			heads, queries, keys, depth, values := groups*group, pick(b, 1, 3, 17), pick(b, 1, 9, 70), pick(b, 4, 16), pick(b, 5, 16)
			q, y := b.random(b.layout(batch, heads, queries, depth)), b.random(b.layout(batch, heads, queries, values))
			k, v := b.random(b.layout(batch, groups, keys, depth)), b.random(b.layout(pick(b, 1, batch), groups, keys, values))
			d := AttentionDesc{
				Q: q.Layout, K: k.Layout, V: v.Layout, Y: y.Layout,
				Scale: pick(b, 0, 0.1), Softcap: pick(b, 0.0, 3), Causal: pick(b, false, true), Offset: pick(b, -1, 0, keys-queries),
			}
			args := AttentionArgs{Q: q.Tensor, K: k.Tensor, V: v.Tensor, Y: y.Tensor}
			mask, bias := b.random(b.layout(batch, pick(b, 1, heads), pick(b, 1, queries), keys)), b.random(b.layout(heads, 1, keys))
			masked := func(_ []int, x float64) float64 { return x }
			switch trial % 3 {
			case 1:
				args.Mask, masked = mask.Tensor, func(at []int, x float64) float64 { return x + mask.at(at) }
				d.Score, args.Score = addInputs(bias)
			case 2:
				args.Mask = b.positive(mask)
				masked = func(at []int, x float64) float64 { return x + math.Log(min(max(mask.at(at), 0), 1)) }
			}
			d.Mask = args.Mask.Layout
			plan, err := NewAttention(b.dev, d)
			check(b, err)
			b.run(func() error { return plan.Forward(b.h, args) })
			b.expect(d, y, 2e-5, func(at []int) float64 {
				var sum, total float64
				for key := 0; key < keys && (!d.Causal || key <= at[2]+d.Offset); key++ {
					x, score := 0.0, []int{at[0], at[1], at[2], key}
					for i := range depth {
						x += q.at([]int{at[0], at[1], at[2], i}) * k.at([]int{at[0], at[1] / group, key, i})
					}
					if x *= cmp.Or(d.Scale, 1/math.Sqrt(float64(depth))); d.Softcap != 0 {
						x = d.Softcap * math.Tanh(x/d.Softcap)
					}
					if x = masked(score, x); args.Score != nil {
						x += bias.at(score)
					}
					sum, total = sum+math.Exp(x)*v.at([]int{at[0], at[1] / group, key, at[3]}), total+math.Exp(x)
				}
				return sum / cmp.Or(total, 1)
			})
		}
	})
}

// positive returns bools, laid out as a is, that are true where it is positive.
func (b bench) positive(a array) tensor.Tensor {
	memory := make([]bool, len(a.memory))
	for i, x := range a.memory {
		memory[i] = x > 0
	}
	return tensor.View(hiptest.Upload(b, b.dev, memory), tensor.Strided(tensor.Bool, a.Shape(), a.Strides()))
}

// Exporters mask with the lowest float. Added to a whole row, it hides nothing.
func TestAttentionWithLowestMask(t *testing.T) {
	eachDevice(t, func(b bench) {
		const lowest = -math.MaxFloat32
		l := tensor.Dense(f32, 2, 2)
		x, y, mask := b.upload(l, []float32{1, 2, 5, 8}), b.random(l), b.upload(l, []float32{0, lowest, lowest, lowest})
		plan, err := NewAttention(b.dev, AttentionDesc{Q: l, K: l, V: l, Y: l, Mask: l})
		check(b, err)
		check(b, plan.Forward(b.h, AttentionArgs{Q: x.Tensor, K: x.Tensor, V: x.Tensor, Y: y.Tensor, Mask: mask.Tensor}))
		b.expect("attention", y, 0, func(at []int) float64 { return [2][2]float64{{1, 2}, {3, 5}}[at[0]][at[1]] })
	})
}

func TestAttentionErrors(t *testing.T) {
	l := tensor.Dense(f32, 4, 3, 8)
	for _, c := range []struct {
		change func(*AttentionDesc)
		kind   error
		text   string
	}{
		{func(d *AttentionDesc) { d.V = tensor.Layout{} }, tensor.ErrDType, "V"},
		{func(d *AttentionDesc) { d.K = tensor.Dense(f32, 3, 3, 8) }, tensor.ErrShape, "3 heads do not divide"},
		{func(d *AttentionDesc) { d.K = tensor.Dense(f32, 2, 3, 8) }, tensor.ErrShape, "V"},
		{func(d *AttentionDesc) { d.K = tensor.Dense(f32, 4, 3, 7) }, tensor.ErrShape, "depths differ"},
		{func(d *AttentionDesc) { d.K = tensor.Dense(tensor.Float64, 4, 3, 8) }, tensor.ErrDType, "one compute type"},
		{func(d *AttentionDesc) { d.Mask = tensor.Dense(f32, 4) }, tensor.ErrShape, "Mask"},
		{func(d *AttentionDesc) { d.Mask = tensor.Dense(tensor.Int32, 3) }, tensor.ErrDType, "Mask"},
		{func(d *AttentionDesc) { d.Softcap = -1 }, ErrInvalid, "Softcap"},
		{func(d *AttentionDesc) { d.Scale = math.NaN() }, ErrInvalid, "Scale"},
		{func(d *AttentionDesc) { d.Score = problem.Epilogue{Value: expr.Arg(0, f32)} }, tensor.ErrShape, "the score reads input"},
	} {
		d := AttentionDesc{Q: l, K: l, V: l, Y: l}
		c.change(&d)
		_, err := NewAttention(nil, d)
		wantError(t, err, c.kind, c.text)
	}
	plan, err := NewAttention(nil, AttentionDesc{Q: l, K: l, V: l, Y: l})
	check(t, err)
	x, y := tensor.New(f32, 4, 3, 8), tensor.New(f32, 4, 3, 8)
	wantError(t, plan.Forward(nil, AttentionArgs{Q: x, K: x, V: y, Y: y}), ErrOverlap, "V")
	wantError(t, plan.Forward(nil, AttentionArgs{Q: x, K: x, V: x, Y: y, Mask: x}), ErrInvalid, "Mask")
}
