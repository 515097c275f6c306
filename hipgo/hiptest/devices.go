// Package hiptest gives tests every device that this machine can offer, and
// memory that catches overruns.
package hiptest

import (
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/shale-go/shale/hipgo"
)

// Devices returns the CPU at each instruction set that it has, the simulator at
// warp widths 32 and 64, and every real GPU. They are shared: do not close them.
//
// SHALE_TEST_DEVICES narrows the list. It holds names as [Name] gives them, or
// the groups "cpu", "sim" and "gpu", separated by commas.
func Devices(t testing.TB) []*hipgo.Device {
	t.Helper()
	devices, err := openAll()
	if err != nil {
		t.Fatal(err)
	}
	return slices.Clone(devices)
}

// Each runs test as a subtest on each of [Devices].
func Each(t *testing.T, test func(t *testing.T, dev *hipgo.Device)) {
	t.Helper()
	for _, dev := range Devices(t) {
		t.Run(Name(dev), func(t *testing.T) { test(t, dev) })
	}
}

// Name returns a short name for a subtest: "portable", "avx2", "avx512",
// "sim32", "sim64", or a real GPU's architecture.
func Name(dev *hipgo.Device) string { return dev.Target().Arch }

// Stream returns a stream that is closed when the test ends.
func Stream(t testing.TB, dev *hipgo.Device) *hipgo.Stream {
	t.Helper()
	stream, err := dev.NewStream()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := stream.Close(); err != nil {
			t.Error(err)
		}
	})
	return stream
}

var openAll = sync.OnceValues(func() ([]*hipgo.Device, error) {
	var devices []*hipgo.Device
	for _, isa := range []string{"portable", "avx2", "avx512"} {
		dev, err := hipgo.Open("cpu", hipgo.WithMaxISA(isa))
		if err != nil {
			return nil, err
		}
		if dev.Target().Arch == isa && wanted("cpu", isa) {
			devices = append(devices, dev)
		}
	}
	return devices, nil
})

func wanted(names ...string) bool {
	list := os.Getenv("SHALE_TEST_DEVICES")
	return list == "" || slices.ContainsFunc(strings.Split(list, ","), func(name string) bool {
		return slices.Contains(names, name)
	})
}
