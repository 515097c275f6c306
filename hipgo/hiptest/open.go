package hiptest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/internal/driver"
	"github.com/shale-go/shale/hipgo/internal/sim"
)

const selection = "SHALE_TEST_DEVICES"

func wanted(names ...string) bool {
	list := os.Getenv(selection)
	return list == "" || slices.ContainsFunc(strings.Split(list, ","), func(name string) bool {
		return slices.Contains(names, name)
	})
}

var openAll = sync.OnceValues(func() ([]*hipgo.Device, error) {
	forcedSide() // go test caches results by the variables that tests read, and does not see init
	cpus, cpuErr := openCPUs()
	simulated, simErr := openSimulated()
	gpus, gpuErr := openGPUs(hipgo.WithLibrary(""))
	if err := errors.Join(cpuErr, simErr, gpuErr); err != nil {
		return nil, err
	}
	var devices []*hipgo.Device
	add := func(group string, members []*hipgo.Device) {
		for _, dev := range members {
			if wanted(group, Name(dev)) {
				devices = append(devices, dev)
			}
		}
	}
	add("cpu", cpus)
	add("sim", simulated[:min(2, len(simulated))]) // one of each warp width
	add("gpu", gpus)
	if len(devices) == 0 {
		return nil, fmt.Errorf("%s=%s names no device of this machine", selection, os.Getenv(selection))
	}
	return devices, nil
})

func openCPUs() ([]*hipgo.Device, error) {
	var devices []*hipgo.Device
	for _, isa := range []string{"portable", "neon", "avx2", "avx512"} {
		dev, err := hipgo.Open("cpu", hipgo.WithMaxISA(isa))
		if err != nil {
			return nil, err
		}
		if dev.Target().Arch == isa {
			devices = append(devices, dev)
		}
	}
	return devices, nil
}

func openGPUs(library hipgo.Option) ([]*hipgo.Device, error) {
	list, err := hipgo.Devices(library)
	if err != nil {
		return nil, err
	}
	var devices []*hipgo.Device
	for _, properties := range list[1:] {
		dev, err := hipgo.Open(properties.ID, library)
		if err != nil {
			return nil, err
		}
		devices = append(devices, dev)
	}
	return devices, nil
}

var openSimulated = sync.OnceValues(func() ([]*hipgo.Device, error) {
	if !driver.Available || !wanted("sim", "sim32", "sim64") {
		return nil, nil
	}
	path, err := simulatorLibrary()
	if errors.Is(err, sim.ErrUnavailable) {
		hipgo.Logger().Warn("testing without the simulator", "cause", err)
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if _, err := hipgo.Open("gpu", hipgo.WithLibrary(path)); err != nil {
		return nil, err
	}
	return openGPUs(hipgo.WithLibrary(path))
})

var simulatorLibrary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("SHALE_HIP_LIBRARY"); path != "" {
		return path, nil
	}
	path, err := sim.Cached()
	if err == nil || errors.Is(err, sim.ErrUnavailable) {
		return path, err
	}
	// The cache cannot be written, which must cost only time.
	folder, err := os.MkdirTemp("", "hiptest")
	if err != nil {
		return "", err
	}
	path = filepath.Join(folder, "libhipsim.so")
	return path, sim.Build(path)
})
