package hipgo

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shale-go/shale/hipgo/internal/driver"
)

// card is a GPU that a driver reports. It is opened on first use, once.
type card struct {
	properties Properties
	open       func() (*gpu, error)
}

// inventory is what the drivers have to offer.
type inventory struct {
	cards   []card
	missing string // why there are no more
}

var (
	inventories sync.Map // from a library's path, or "", to a func() inventory
	// simulator compiles for Simulated targets, once one has been seen.
	simulator atomic.Pointer[driver.Compiler]
)

func discover(library string) inventory {
	once, _ := inventories.LoadOrStore(library, sync.OnceValue(func() inventory { return takeInventory(library) }))
	return once.(func() inventory)()
}

func takeInventory(library string) inventory {
	var found inventory
	devices, err := driver.HIP(library)
	if err != nil {
		found.missing = fmt.Sprintf("; AMD (ROCm 6 or 7): %v", err)
	}
	if library == "" {
		more, err := driver.CUDA()
		if err != nil {
			found.missing += fmt.Sprintf("; NVIDIA (a driver for CUDA 12 or later): %v", err)
		}
		devices = append(devices, more...)
	}
	for index, device := range devices {
		if device.Simulator != nil {
			simulator.Store(&device.Simulator)
		}
		properties := Properties{ID: fmt.Sprintf("gpu:%d", index), Name: device.Name, Target: targetOf(device.Info), Memory: device.Memory}
		open := sync.OnceValues(func() (*gpu, error) { return newGPU(device) })
		found.cards = append(found.cards, card{properties, open})
	}
	return found
}

func targetOf(info driver.Info) Target {
	t, _ := TargetFor(info.Arch) // for its features; an unknown chip has none
	t.Vendor, t.Arch = AMD, info.Arch
	if info.NVIDIA {
		t.Vendor = NVIDIA
	}
	if info.Simulator != nil {
		t.Features |= Simulated
	}
	t.Units, t.WarpSize, t.SharedMemory, t.L2 = info.Units, info.WarpSize, info.SharedMemory, info.L2
	return t
}

func openGPU(index int, library string) (*Device, error) {
	found := discover(library)
	if index >= len(found.cards) {
		return nil, fmt.Errorf("%w: there is no gpu:%d (%d found)%s", ErrNoGPU, index, len(found.cards), found.missing)
	}
	c := found.cards[index]
	g, err := c.open()
	if err != nil {
		return nil, fmt.Errorf("%w: %s (%s) cannot be opened: %w", ErrNoGPU, c.properties.ID, c.properties.Name, err)
	}
	d := &Device{properties: c.properties, gpu: g}
	Logger().Debug("opened a GPU", "device", d)
	return d, nil
}

// warnedOf holds each library whose GPUs were found unusable.
var warnedOf sync.Map

// firstUsableGPU returns a GPU that opens and has a compiler or the bundle's code, or else nil.
func firstUsableGPU(library string, bundle *Bundle) *Device {
	cards := len(discover(library).cards)
	var cause error
	for index := range max(cards, 1) {
		d, err := openGPU(index, library)
		if err == nil && !bundle.runsOn(d.Target()) {
			_, err = compilerFor(d.Target())
		}
		if err == nil {
			return d
		}
		cause = cmp.Or(cause, err)
	}
	if cards > 0 || library != "" || kernelHasGPUDriver() {
		if _, warned := warnedOf.LoadOrStore(library, true); !warned {
			Logger().Warn("a GPU is present but unusable; using the CPU", "cause", cause)
		}
	}
	return nil
}

func kernelHasGPUDriver() bool {
	return slices.ContainsFunc([]string{"/dev/kfd", "/dev/nvidiactl"}, func(node string) bool {
		_, err := os.Stat(node)
		return err == nil
	})
}
