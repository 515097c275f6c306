package tensile_test

import (
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// A stride of 2 has code of its own on the CPU, whose rows end in every part of a vector.
func TestCopyOfEveryOtherElement(t *testing.T) {
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		if dev.Target().IsGPU() {
			t.Skip("a GPU has one way for all strides")
		}
		h := newHandle(t, dev)
		for cols := 1; cols <= 50; cols++ {
			copyEvens[float32](t, h, cols)
			copyEvens[float64](t, h, cols)
		}
	})
}

func copyEvens[T float32 | float64](t *testing.T, h *tensile.Handle, cols int) {
	const rows = 3
	x, y := make([]T, rows*(2*cols-1)), make([]T, rows*(cols+1))
	for i := range x {
		x[i] = T(i + 1)
	}
	view := func(values []T, strides ...int) tensor.Tensor {
		whole := tensor.From(values)
		return tensor.View(whole.Span(), tensor.Strided(whole.DType(), []int{rows, cols}, strides))
	}
	must(t, tensile.Copy(h, view(y, cols+1, 1), view(x, 2*cols-1, 2)))
	must(t, h.Sync())
	for i, got := range y {
		var want T // in the gap after each row
		if row, col := i/(cols+1), i%(cols+1); col < cols {
			want = x[row*(2*cols-1)+2*col]
		}
		if got != want {
			t.Fatalf("%T, %d columns: element %d is %v, want %v", got, cols, i, got, want)
		}
	}
}
