package hipgo

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/shale-go/shale/hipgo/internal/host"
)

// Vendor is the kind of a device.
type Vendor uint8

// The kinds of device.
const (
	CPU Vendor = iota
	AMD
	NVIDIA
)

// String returns "CPU", "AMD" or "NVIDIA".
func (v Vendor) String() string {
	switch v {
	case CPU:
		return "CPU"
	case AMD:
		return "AMD"
	case NVIDIA:
		return "NVIDIA"
	}
	return fmt.Sprintf("Vendor(%d)", uint8(v))
}

// Features is a set of optional capabilities.
type Features uint64

// The capabilities that an architecture's name alone may not tell.
const (
	// VNNI is x86's 8-bit dot product: AVX512-VNNI on "avx512", AVX-VNNI on "avx2".
	VNNI Features = 1 << iota
	// DotProd is Arm's 8-bit dot product.
	DotProd
	// BF16 is bfloat16 arithmetic: AVX512-BF16, or a GPU's matrix instructions for it.
	BF16
	// MatrixCores is MFMA or WMMA on AMD, and mma.sync from sm_80 on NVIDIA.
	MatrixCores
	// TensorMaps is NVIDIA's tensor memory accelerator.
	TensorMaps
	// DependentLaunch lets a kernel start before the one ahead of it has ended.
	DependentLaunch
	// Simulated marks the GPU simulator, whose timings mean nothing.
	Simulated
	// Adders says that a CPU adds vectors of floats in other pipes than it multiplies them, as Zen 4 and 5 do on "avx512".
	Adders
)

var featureNames = []string{"vnni", "dotprod", "bf16", "matrix-cores", "tensor-maps", "dependent-launch", "simulated", "adders"}

// Has reports whether f holds all of want.
func (f Features) Has(want Features) bool { return f&want == want }

// String lists the features, separated by commas.
func (f Features) String() string {
	var names []string
	for bit, name := range featureNames {
		if f.Has(1 << bit) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ",")
}

// Target is all that choosing and generating a kernel needs to know of a
// device. It is comparable, so it can key a cache.
type Target struct {
	Vendor Vendor
	// Arch is "portable", "neon", "avx2" (with FMA and F16C), "avx512" (F, VL, BW and
	// DQ), or a GPU's architecture, such as "gfx942" or "sm_90a".
	Arch     string
	Features Features
	// Units counts the CPU's threads, or the GPU's multiprocessors.
	Units int
	// WarpSize is the number of lanes in a GPU's warp, and 0 on the CPU.
	WarpSize int
	// SharedMemory is the most that one GPU block can have, in bytes.
	SharedMemory int
	// L1, L2 and L3 are the sizes of one data cache of each level, in bytes.
	// On a GPU only L2 is set.
	L1, L2, L3 int
}

// IsGPU reports whether t describes a GPU, real or simulated.
func (t Target) IsGPU() bool { return t.Vendor != CPU }

var (
	amdArch    = regexp.MustCompile(`^(gfx(?:9|1\d)\d[0-9a-f])(?::(?:sramecc|xnack)[+-])*$`)
	nvidiaArch = regexp.MustCompile(`^sm_(\d{2,3})[af]?$`)
)

// TargetFor describes a typical device of an architecture, so that code can be
// generated for a machine that is not at hand.
func TargetFor(arch string) (Target, error) {
	if _, ok := host.ParseISA(arch); ok {
		caches := host.TypicalCaches
		return Target{Arch: arch, Units: 1, L1: caches[0], L2: caches[1], L3: caches[2]}, nil
	}
	if match := amdArch.FindStringSubmatch(arch); match != nil {
		return amdTarget(match[1]), nil // code built without ":xnack-" and the like runs in every mode
	}
	if match := nvidiaArch.FindStringSubmatch(arch); match != nil {
		capability, _ := strconv.Atoi(match[1])
		return nvidiaTarget(arch, capability), nil
	}
	return Target{}, fmt.Errorf("%w: architecture %q: want portable, neon, avx2, avx512, or a GPU's, such as gfx942 or sm_90a",
		ErrInvalid, arch)
}

func amdTarget(arch string) Target {
	t := Target{Vendor: AMD, Arch: arch, Units: 60, WarpSize: 64, SharedMemory: 64 << 10, L2: 4 << 20}
	if !strings.HasPrefix(arch, "gfx9") {
		t.Units, t.WarpSize, t.L2 = 48, 32, 6<<20
	}
	switch {
	case arch == "gfx90a":
		t.Units, t.L2, t.Features = 104, 8<<20, MatrixCores|BF16
	case strings.HasPrefix(arch, "gfx94"), strings.HasPrefix(arch, "gfx95"):
		t.Units, t.Features = 304, MatrixCores|BF16
	case strings.HasPrefix(arch, "gfx11"), strings.HasPrefix(arch, "gfx12"):
		t.Features = MatrixCores | BF16
	}
	return t
}

func nvidiaTarget(arch string, capability int) Target {
	t := Target{Vendor: NVIDIA, Arch: arch, Units: 40, WarpSize: 32, SharedMemory: 48 << 10, L2: 4 << 20}
	switch {
	case capability == 75:
		t.SharedMemory = 64 << 10
	case capability == 80:
		t.Units, t.SharedMemory, t.L2 = 108, 163<<10, 40<<20
	case capability >= 90 && capability < 120:
		t.Units, t.SharedMemory, t.L2 = 132, 227<<10, 50<<20
	case capability > 80:
		t.Units, t.SharedMemory, t.L2 = 82, 99<<10, 6<<20
	}
	if capability >= 80 {
		t.Features |= MatrixCores | BF16
	}
	if capability >= 90 {
		t.Features |= TensorMaps | DependentLaunch
	}
	return t
}
