package tensor_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shale-go/shale/tensile/tensor"
)

func Example() {
	m := tensor.From([]float32{1, 2, 3, 4, 5, 6}, 2, 3)
	fmt.Println(m.Permute(1, 0).Layout)
	fmt.Println(tensor.Data[float32](m.Slice(0, 1, 1, 1)))
	fmt.Println(m.Reshape(4).Permute(0).Err())
	// Output:
	// float32[3 2] strides [1 3]
	// [4 5 6] <nil>
	// wrong shape: float32[2 3] has 6 elements, and [4] has 4
}

// indexAt returns the index of the nth element of shape, in row-major order.
func indexAt(n int, shape []int) []int {
	index := make([]int, len(shape))
	for axis, size := range slices.Backward(shape) {
		index[axis], n = n%size, n/size
	}
	return index
}

func byteAt(t *testing.T, x tensor.Tensor, index []int) byte {
	memory, err := x.Span().Bytes()
	if err != nil {
		t.Fatal(err)
	}
	place := x.Origin()
	for axis, i := range index {
		place += i * x.Stride(axis)
	}
	return memory[place]
}

// randomView returns a view of x, and the index in x of the view's nth element.
func randomView(r *rand.Rand, x tensor.Tensor) (tensor.Tensor, func(n int, index []int) []int) {
	axis := r.IntN(x.Rank())
	switch r.IntN(4) {
	case 0:
		order := r.Perm(x.Rank())
		return x.Permute(order...), func(_ int, index []int) []int {
			from := make([]int, len(index))
			for i, axis := range order {
				from[axis] = index[i]
			}
			return from
		}
	case 1:
		start, end, step := r.IntN(x.Dim(axis)), r.IntN(x.Dim(axis)), 1+r.IntN(2)
		if end < start {
			step = -step
		}
		return x.Slice(axis, start, (end-start)/step+1, step), func(_ int, index []int) []int {
			index[axis] = start + index[axis]*step
			return index
		}
	case 2:
		return x.Broadcast(append([]int{2}, x.Shape()...)...), func(_ int, index []int) []int { return index[1:] }
	}
	shape := []int{x.Len()}
	for range 3 {
		if factor := 1 + r.IntN(4); shape[0]%factor == 0 {
			shape = append(shape, factor)
			shape[0] /= factor
		}
	}
	view := x.Reshape(shape...)
	if !x.IsDense() && errors.Is(view.Err(), tensor.ErrShape) {
		view = x // it needs a copy
	}
	return view, func(n int, _ []int) []int { return indexAt(n, x.Shape()) }
}

func TestViewsKeepTheirElements(t *testing.T) {
	r, data := rand.New(rand.NewPCG(1, 2)), make([]uint8, 120)
	for i := range data {
		data[i] = uint8(i)
	}
	for range 1000 {
		x := tensor.From(data, 4, 1, 5, 6)
		for range 4 {
			view, source := randomView(r, x)
			if view.Err() != nil || view.Span().Len() != view.Extent() {
				t.Fatalf("a view of %v is %v, over %d bytes", x.Layout, view.Layout, view.Span().Len())
			}
			for n := range view.Len() {
				index := indexAt(n, view.Shape())
				if byteAt(t, view, index) != byteAt(t, x, source(n, index)) {
					t.Fatalf("%v, a view of %v, is wrong at element %d", view.Layout, x.Layout, n)
				}
			}
			x = view
		}
	}
}

func TestBadLayouts(t *testing.T) {
	const f32 = tensor.Float32
	m := tensor.New(f32, 2, 3)
	for name, l := range map[string]tensor.Layout{
		"negative size":       tensor.Dense(f32, -1),
		"too many axes":       tensor.Dense(f32, make([]int, tensor.MaxRank+1)...),
		"count overflows":     tensor.Dense(f32, 1<<30, 1<<30, 1<<30),
		"empty but vast":      tensor.Dense(f32, 0, math.MaxInt, math.MaxInt),
		"stride overflows":    tensor.Strided(f32, []int{2}, []int{math.MinInt}),
		"missing stride":      tensor.Strided(f32, []int{2}, nil),
		"short slice":         tensor.From(make([]int8, 5), 2, 3).Layout,
		"short span":          tensor.View(m.Span(), tensor.Dense(f32, 7)).Layout,
		"repeated axis":       m.Permute(0, 0).Layout,
		"missing axis":        m.Permute(0).Layout,
		"broadcast mismatch":  m.Broadcast(2, 4).Layout,
		"broadcast lower":     m.Broadcast(3).Layout,
		"reshape with a copy": m.Permute(1, 0).Reshape(6).Layout,
		"slice past the end":  m.Slice(1, 1, 3, 1).Layout,
		"slice before start":  m.Slice(1, 1, 3, -1).Layout,
		"step overflows":      m.Slice(1, 0, 3, math.MinInt).Layout,
		"carried error":       m.Slice(2, 0, 1, 1).Reshape(3).Broadcast(3).Layout,
	} {
		if !errors.Is(l.Err(), tensor.ErrShape) {
			t.Errorf("%s: got %v", name, l)
		}
	}
}

func TestDataRefuses(t *testing.T) {
	for _, v := range []tensor.Value{nil, tensor.Sequence{}, tensor.Tensor{}, tensor.New(tensor.Int32, 2)} {
		if _, err := tensor.Data[float32](v); !errors.Is(err, tensor.ErrDType) {
			t.Errorf("%v: got %v", v, err)
		}
	}
	if _, err := tensor.Data[float32](tensor.New(tensor.Float32, 2, 3).Permute(1, 0)); !errors.Is(err, tensor.ErrShape) {
		t.Errorf("a transposed tensor: got %v", err)
	}
}
