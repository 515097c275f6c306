package dnn

import (
	"fmt"
	"math"
	"testing"

	"github.com/shale-go/shale/dnn/internal/formula"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// cutInto makes plans take slabs of some length, or with 0 none, until the test ends.
func cutInto(t *testing.T, length int) {
	usual := formula.SlabLength
	t.Cleanup(func() { formula.SlabLength = usual })
	formula.SlabLength = func(hipgo.Target, tensor.Layout) int { return length }
}

func TestSmallTensorsInSlabs(t *testing.T) {
	for _, length := range []int{1, 2} {
		cutInto(t, length)
		for name, test := range map[string]func(*testing.T){"group": TestGroupNorm, "LRN": TestLRN} {
			if length == 2 && name != "group" || length == 1 && name == "group" || !testing.Short() { // it has two images
				t.Run(fmt.Sprint(name, length), test)
			}
		}
	}
}

// These slabs are large enough for their stores to pass the caches by, and the last is shorter.
func TestSlabsChangeNoResult(t *testing.T) {
	dev, err := hipgo.Open("cpu", hipgo.WithThreads(3))
	check(t, err)
	h, err := tensile.NewHandle(dev)
	check(t, err)
	defer h.Close()
	for _, lay := range []func(tensor.DType, ...int) tensor.Layout{tensor.Dense, ChannelsLast} {
		l, channels := lay(f32, 11, 16, 4, 32), tensor.Dense(f32, 16)
		for _, c := range []primitiveCase{
			newCase("group", NewGroupNorm, GroupNormDesc{X: l, Y: l, Groups: 4, Scale: channels, Bias: channels}, GroupNormArgs{}, nil),
			newCase("LRN", NewLRN, LRNDesc{X: l, Y: l, Size: 5, Alpha: 0.8, Beta: 0.75, K: 2}, LRNArgs{}, nil),
		} {
			b := bench{T: t, dev: dev, h: h}
			results := func(length int, dx string) map[string]tensor.Tensor {
				cutInto(t, length)
				tensors := map[string]tensor.Tensor{}
				for name, l := range c.layouts {
					values := newGrid(l.Shape()...)
					for i := range values.data {
						values.data[i] = math.Sin(float64(i * (i%7 + len(name))))
					}
					tensors[name] = b.put(l, values)
				}
				tensors["DX"] = tensors[dx]
				forward, backward := c.plan(b, tensors)
				check(t, forward())
				check(t, backward())
				return tensors
			}
			whole := results(0, "DX")
			for _, dx := range []string{"DX", "X", "DY"} {
				if c.name == "LRN" && dx != "DX" { // its window reads both
					continue
				}
				for name, got := range results(3, dx) {
					want := b.get(whole[name])
					for i, x := range b.get(got) {
						if (name != dx || dx == "DX") && !agrees(x, want[i], 1e-4) {
							t.Fatalf("%s of %v, with DX in %s: element %d of %s is %v, want %v", c.name, l, dx, i, name, x, want[i])
						}
					}
				}
			}
		}
	}
}

func TestLargeTensorsAreCut(t *testing.T) {
	for images, want := range map[int]bool{64: false, 1 << 16: true} {
		isCut := false
		observe := tensile.WithObserver(func(planned any) {
			if p, ok := planned.(problem.Map); ok && p.Outputs[0].Cold && p.Outputs[0].Layout.Dim(0) < images {
				isCut = true
			}
		})
		dev, err := hipgo.Open("cpu", hipgo.WithThreads(2))
		check(t, err)
		x := tensor.Dense(f32, images, 4, 256)
		plan, err := NewGroupNorm(dev, GroupNormDesc{X: x, Y: x, Groups: 2}, observe)
		check(t, err)
		if check(t, plan.backward.prepare()); isCut != want {
			t.Errorf("%v: cut is %v", x, isCut)
		}
	}
}
