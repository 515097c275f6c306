package hipgo

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/shale-go/shale/hipgo/internal/host"
)

// An Option changes how [Open] sets up a device.
type Option func(*settings)

type settings struct {
	threads int
	maxISA  string
	library string
	bundle  *Bundle
}

// WithThreads sets how many threads a CPU device's kernels may use. The default,
// which 0 also gives, is GOMAXPROCS; no more than that ever run at once.
func WithThreads(n int) Option { return func(s *settings) { s.threads = n } }

// WithMaxISA caps a CPU device's instruction set at "portable", "neon", "avx2" or
// "avx512". SHALE_MAX_ISA does the same, and the lower cap holds.
func WithMaxISA(name string) Option { return func(s *settings) { s.maxISA = name } }

// WithLibrary takes GPUs from the HIP runtime at path alone, in place of the
// system's drivers. SHALE_HIP_LIBRARY sets the default.
func WithLibrary(path string) Option { return func(s *settings) { s.library = path } }

func settingsOf(opts []Option) settings {
	s := settings{library: os.Getenv("SHALE_HIP_LIBRARY")}
	for _, apply := range opts {
		apply(&s)
	}
	return s
}

// Open opens the device of a name: "cpu", "gpu", "gpu:N" or "auto".
//
// Where no GPU can be used, "gpu" fails with [ErrNoGPU] and says what is
// missing. "auto" then gives the CPU, and warns if a GPU is there but unusable.
func Open(name string, opts ...Option) (*Device, error) {
	s := settingsOf(opts)
	d, err := open(name, s)
	if err != nil {
		return nil, err
	}
	return d.WithBundle(s.bundle), nil
}

func open(name string, s settings) (*Device, error) {
	cpu, err := openCPU(s)
	if err != nil {
		return nil, err
	}
	switch name {
	case "cpu":
		return cpu, nil
	case "auto":
		return cmp.Or(firstUsableGPU(s.library, s.bundle), cpu), nil
	case "gpu":
		return openGPU(0, s.library)
	}
	if number, ok := strings.CutPrefix(name, "gpu:"); ok {
		if index, err := strconv.Atoi(number); err == nil && index >= 0 {
			return openGPU(index, s.library)
		}
	}
	return nil, fmt.Errorf("%w: device %q: want auto, cpu, gpu or gpu:N", ErrInvalid, name)
}

// Host returns the shared default CPU device. Closing it does nothing.
func Host() *Device { return sharedHost() }

var sharedHost = sync.OnceValue(func() *Device {
	d, err := openCPU(settings{})
	if err != nil {
		Logger().Warn("using the portable kernels", "cause", err)
		d = newCPU(host.Portable, 0)
	}
	d.shared = true
	return d
})

// Devices lists the CPU, and then every GPU that a driver reports, as [Open]
// would give them. Having no GPU is not an error.
func Devices(opts ...Option) ([]Properties, error) {
	s := settingsOf(opts)
	cpu, err := openCPU(s)
	if err != nil {
		return nil, err
	}
	list := []Properties{cpu.properties}
	for _, c := range discover(s.library).cards {
		list = append(list, c.properties)
	}
	return list, nil
}

func openCPU(s settings) (*Device, error) {
	if s.threads < 0 || s.threads > host.MaxThreads {
		return nil, fmt.Errorf("%w: %d threads: want 1 to %d, or 0 for all", ErrInvalid, s.threads, host.MaxThreads)
	}
	isa := host.Detect().ISA
	for _, limit := range [][2]string{{"WithMaxISA", s.maxISA}, {"SHALE_MAX_ISA", os.Getenv("SHALE_MAX_ISA")}} {
		source, name := limit[0], limit[1]
		if name == "" {
			continue
		}
		most, ok := host.ParseISA(name)
		if !ok {
			return nil, fmt.Errorf("%w: %s is %q: want portable, neon, avx2 or avx512", ErrInvalid, source, name)
		}
		isa = isa.AtMost(most)
	}
	return newCPU(isa, s.threads), nil
}

func newCPU(isa host.ISA, threads int) *Device {
	processor := host.Detect()
	t := Target{
		Arch:  isa.String(),
		Units: cmp.Or(threads, min(runtime.GOMAXPROCS(0), host.MaxThreads)),
		L1:    processor.Caches[0], L2: processor.Caches[1], L3: processor.Caches[2],
	}
	if isa == host.AVX2 && processor.AVXVNNI || isa == host.AVX512 && processor.AVX512VNNI {
		t.Features |= VNNI
	}
	if isa == host.AVX512 && processor.Adders {
		t.Features |= Adders
	}
	if isa == host.NEON && processor.DotProd {
		t.Features |= DotProd
	}
	if isa == host.AVX512 && processor.AVX512BF16 {
		t.Features |= BF16
	}
	return &Device{properties: Properties{ID: "cpu", Name: processor.Name, Target: t, Memory: host.TotalMemory()}}
}
