package hipgo_test

import (
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
)

// storeBox writes a box of 4 by 2 ones at column 4, row 2.
const storeBox = `
struct __align__(64) TensorMap { char bytes[128]; };
extern "C" __global__ void store(int value, const __grid_constant__ TensorMap map) {
  __shared__ __align__(128) int box[8];
  for (int i = 0; i < 8; i++) box[i] = value;
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
               :: "l"(&map), "r"(4), "r"(2), "r"((unsigned)__cvta_generic_to_shared(box)) : "memory");
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
}`

func TestTensorMap(t *testing.T) {
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		stream, x := hiptest.Stream(t, dev), hiptest.Guarded(t, dev, 3*8*4)
		tiling := hipgo.TensorMapDesc{Rank: 2, ElementSize: 4, Sizes: [5]int{8, 3}, Strides: [5]int{1: 32}, Box: [5]int{4, 2}}
		m, err := dev.NewTensorMap(x, tiling)
		if !dev.Target().Features.Has(hipgo.TensorMaps) {
			wantError(t, err, hipgo.ErrUnsupported)
			return
		}
		check(t, err)
		args := argsOf(1)
		args.TensorMap(m)
		check(t, stream.Launch(kernel(t, dev, storeBox, "store"), hipgo.Launch{}, args))
		wantValues(t, stream, x, append(make([]int32, 20), 1, 1, 1, 1)...)

		if n := hiptest.Allocations(func() { must(dev.NewTensorMap(x, tiling)) }); n != 0 {
			t.Errorf("%v allocations", n)
		}
		tiling.Sizes[1]++
		_, err = dev.NewTensorMap(x, tiling)
		wantError(t, err, hipgo.ErrInvalid, "does not fit")
	})
}
