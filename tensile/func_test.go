package tensile_test

import (
	"slices"
	"testing"
	"unsafe"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func raw(x ...float32) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(&x[0])), 4*len(x)) }

func TestFunc(t *testing.T) {
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		plan := func(p problem.Problem) *tensile.Kernel {
			k, err := tensile.Plan(dev, p)
			must(t, err)
			return k
		}
		scaling := func(l tensor.Layout) *tensile.Kernel {
			return plan(problem.Map{
				Outputs: []problem.Output{{Layout: l, Value: expr.Mul(expr.Arg(0, f32), expr.Arg(1, f32))}},
				Inputs:  []problem.Input{{Layout: l}, {Layout: dense(f32), Source: problem.Scalar}},
			})
		}
		if dev.Target().IsGPU() || dev.Target().Arch == "portable" {
			if !simulated(dev) && scaling(dense(f32, 4)).Func(0, 0, 1) != nil {
				t.Error("there is a Func without machine code")
			}
			return
		}
		k := scaling(dense(f32, 4))
		if k.Func(0, 0) != nil || k.Func(0, -1, 1) != nil {
			t.Error("an order that does not fit gives a Func")
		}
		h, err := tensile.NewHandle(dev)
		must(t, err)
		f, x, two := k.Func(1, 1, 0), []float32{1, 2, 3, 4}, raw(2)
		gaps := scaling(tensor.Strided(f32, []int{2, 1}, []int{3, 1})).Func(1, 1, 0)
		rows := scaling(tensor.Strided(f32, []int{2, 2}, []int{3, 1})).Func(1, 1, 0)
		if gaps != nil || rows.CallFirst(h, 1, two, raw(make([]float32, 5)...)) {
			t.Error("a vector with gaps, or a matrix, is taken for a row")
		}
		if f.Call(h, two) || f.Call(h, two[:3], raw(x...)) || f.Call(h, two, raw(x[:3]...)) ||
			f.CallFirst(h, 0, two, raw(x...)) || f.CallFirst(h, 5, two, raw(x...)) || f.CallFirst(h, 3, two, raw(x[:2]...)) || f.CallFirst(h, 3, two) {
			t.Error("a bad call is taken")
		}
		if !f.Call(h, two, raw(x...)) || !f.CallFirst(nil, 3, two, raw(x[:3]...)) || !slices.Equal(x, []float32{4, 8, 12, 8}) {
			t.Errorf("scaling gives %v", x)
		}
		square, c := dense(f32, 2, 2), make([]float32, 4)
		product := plan(problem.Contraction{C: square, A: square, B: square}).Func(1, 0, 0)
		if product.Call(h, raw(x[:3]...), raw(c...)) || product.Call(h, raw(x...), raw(c[:3]...)) || product.CallFirst(h, 1, raw(x...), raw(c...)) {
			t.Error("a bad product is taken")
		}
		if !product.Call(h, raw(x...), raw(c...)) || !slices.Equal(c, []float32{112, 96, 144, 160}) {
			t.Errorf("the product is %v", c)
		}
		thin := plan(problem.Contraction{C: dense(f32, 3, 3), A: dense(f32, 3, 16), B: transposed(dense(f32, 16, 3))}).Func(1, 0, 0)
		ones, sums := slices.Repeat([]float32{1}, 48), make([]float32, 9)
		if thin == nil || !thin.Call(h, raw(ones...), raw(sums...)) || slices.Min(sums) != 16 || slices.Max(sums) != 16 {
			t.Errorf("an odd number of dot products gives %v", sums)
		}
		if must(t, h.Close()); f.Call(h, two, raw(x...)) || f.CallFirst(h, 1, two, raw(x...)) {
			t.Error("a closed handle runs")
		}
	})
}
