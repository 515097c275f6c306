package hiptest_test

import (
	"slices"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
)

// The body of a test, which checks a copy on every device.
func ExampleEach() {
	_ = func(t *testing.T) {
		hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
			stream, want := hiptest.Stream(t, dev), []int32{1, 2, 3}
			dst := hiptest.Guarded(t, dev, 4*len(want))
			if err := stream.Copy(dst, hiptest.Upload(t, dev, want)); err != nil {
				t.Fatal(err)
			}
			if got := hiptest.Download[int32](t, stream, dst); !slices.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}
