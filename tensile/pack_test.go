package tensile_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

func TestUnpackUndoesPack(t *testing.T) {
	for _, shape := range [][]int{{5, 131}, {8, 64}, {2, 3, 7, 70}, {2, 67, 99}} {
		unpacks[float32](t, shape)
		unpacks[int8](t, shape) // which may be grouped along the depth
	}
}

func unpacks[T float32 | int8](t *testing.T, shape []int) {
	want := make([]T, tensor.Dense(f32, shape...).Len())
	for i := range want {
		want[i] = T(i % 127)
	}
	packed, err := tensile.Pack(nil, tensor.From(want, shape...))
	if err != nil {
		t.Fatal(err)
	}
	defer packed.Close()
	got := make([]T, len(want))
	if err := packed.Unpack(nil, tensor.From(got, shape...)); err != nil || !slices.Equal(got, want) {
		t.Errorf("%T%v did not come back: %v", got, shape, err)
	}
	if err := packed.Unpack(nil, tensor.From(got, len(got))); !errors.Is(err, tensor.ErrShape) {
		t.Errorf("another shape gave %v", err)
	}
}
