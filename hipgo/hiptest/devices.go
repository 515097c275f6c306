// Package hiptest gives tests every device that this machine can offer, and
// memory that catches overruns.
package hiptest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/shale-go/shale/hipgo"
)

// Devices returns the CPU at each instruction set that it has, the simulator at
// warp widths 32 and 64, and every real GPU. They are shared: do not close them.
//
// SHALE_TEST_DEVICES narrows the list. It holds names as [Name] gives them, or
// the groups "cpu", "sim" and "gpu", separated by commas. The simulator is built
// on first use, and left out if there is no cgo or no C++ compiler.
func Devices(t testing.TB) []*hipgo.Device {
	t.Helper()
	devices, err := openAll()
	check(t, err)
	return slices.Clone(devices)
}

// Each runs test as a subtest on each of [Devices].
func Each(t *testing.T, test func(t *testing.T, dev *hipgo.Device)) {
	t.Helper()
	for _, dev := range Devices(t) {
		t.Run(Name(dev), func(t *testing.T) { test(t, dev) })
	}
}

// EachGPU is like [Each], for the simulated and real GPUs alone.
func EachGPU(t *testing.T, test func(t *testing.T, dev *hipgo.Device)) {
	t.Helper()
	devices, err := openAll()
	check(t, err)
	for _, dev := range devices {
		if dev.Target().IsGPU() {
			t.Run(Name(dev), func(t *testing.T) { test(t, dev) })
		}
	}
}

// Name returns a short name for a subtest: "portable", "neon", "avx2", "avx512",
// "sim32", "sim64", or a real GPU's architecture.
func Name(dev *hipgo.Device) string {
	t := dev.Target()
	if t.Features.Has(hipgo.Simulated) {
		return fmt.Sprintf("sim%d", t.WarpSize)
	}
	return t.Arch
}

// Simulator returns a simulated "gfx942", "gfx1100", "gfx90a" or "gfx906". It
// skips the test if [Devices] has no simulator.
func Simulator(t testing.TB, arch string) *hipgo.Device {
	t.Helper()
	devices, err := openSimulated()
	check(t, err)
	if len(devices) == 0 {
		t.Skip("no simulator")
	}
	index := slices.IndexFunc(devices, func(dev *hipgo.Device) bool { return dev.Target().Arch == arch })
	if index < 0 {
		t.Fatalf("the simulator has no %s", arch)
	}
	return devices[index]
}

// SimulatorLibrary returns the simulator's path, to set SHALE_HIP_LIBRARY for
// another process. It skips the test if [Devices] has no simulator.
func SimulatorLibrary(t testing.TB) string {
	t.Helper()
	Simulator(t, "gfx942")
	path, _ := simulatorLibrary()
	return path
}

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
