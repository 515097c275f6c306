package hipgo

import "fmt"

func openGPU(int, settings) (*Device, error) {
	return nil, fmt.Errorf("%w: this build has no GPU driver", ErrNoGPU)
}

func firstUsableGPU(settings) *Device { return nil }

func listGPUs() ([]Properties, error) { return nil, nil }
