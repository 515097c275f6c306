package hipgo

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shale-go/shale/hipgo/internal/cache"
	"github.com/shale-go/shale/hipgo/internal/driver"
)

var (
	loadHIPRTC = sync.OnceValues(driver.HIPRTC)
	loadNVRTC  = sync.OnceValues(driver.NVRTC)

	codeCache   = cache.Cache{Name: "kernels", Limit: 256 << 20}
	warnOfCache sync.Once
)

// CacheDir returns the folder of all shale's caches and databases:
// SHALE_CACHE_DIR, or "shale" in the user's cache folder. It may not exist yet.
func CacheDir() (string, error) { return cache.Root() }

// Compile turns HIP source into a code object for a GPU target, with hiprtc or
// NVRTC. It needs no GPU, and is safe from any goroutine. The language is C++17
// unless an option says otherwise.
//
// Results are kept on disk, under [CacheDir]. The key covers the source and the
// options, but not files that the source includes.
func Compile(t Target, source string, options ...string) ([]byte, error) {
	compiler, err := compilerFor(t)
	if err != nil {
		return nil, err
	}
	if options, err = completeOptions(source, options); err != nil {
		return nil, err
	}
	key := cache.Key(append([]string{compiler.Identity(), t.Arch, source}, options...)...)
	if code := codeCache.Get(key); code != nil {
		Logger().Debug("found a code object in the cache", "arch", t.Arch, "key", key)
		return code, nil
	}
	start := time.Now()
	code, log, err := compiler.Compile(t.Arch, source, options)
	if err != nil {
		log = cmp.Or(log, "It left no log. hiprtc fails so when TMPDIR cannot be written.")
		return nil, fmt.Errorf("%w: for %s: %w\n%s", ErrCompile, t.Arch, err, log)
	}
	Logger().Debug("compiled a code object", "arch", t.Arch, "key", key, "took", time.Since(start), "log", log)
	if err := codeCache.Put(key, code); err != nil {
		warnOfCache.Do(func() {
			Logger().Warn("compiled kernels cannot be kept; set SHALE_CACHE_DIR to a writable folder", "cause", err)
		})
	}
	return code, nil
}

// Compile compiles source for d, as the function [Compile] does, and loads it.
// It needs no compiler if d has a [Bundle] that holds the code.
func (d *Device) Compile(source string, options ...string) (*Module, error) {
	if err := d.needGPU("Compile"); err != nil {
		return nil, err
	}
	if d.recorder != nil {
		return d.recorder.note(source, options), nil
	}
	var refused error
	if code := d.bundle.find(d.Target(), source, options); code != nil {
		module, err := d.Load(code)
		if !errors.Is(err, ErrDriver) { // a driver can be too old for another machine's compiler
			return module, err
		}
		refused = err
	}
	code, err := Compile(d.Target(), source, options...)
	if refused != nil && err != nil {
		return nil, errors.Join(refused, err)
	}
	if d.bundle != nil && errors.Is(err, ErrNoCompiler) {
		return nil, fmt.Errorf("%s: %w", d.bundle.whyNot(d.Target()), err)
	}
	if err != nil {
		return nil, err
	}
	return d.Load(code)
}

// compilerFor returns a compiler that knows t's architecture.
func compilerFor(t Target) (driver.Compiler, error) {
	var compiler driver.Compiler
	var err error
	var name string
	switch {
	case t.Features.Has(Simulated):
		name = "the simulator and its C++ compiler"
		compiler, err = loadSimulator()
	case t.Vendor == AMD:
		name = "ROCm's hiprtc"
		compiler, err = loadHIPRTC()
	case t.Vendor == NVIDIA:
		name = "CUDA's NVRTC"
		compiler, err = loadNVRTC()
	default:
		return nil, fmt.Errorf("%w: Compile needs a GPU's target, not %q", ErrUnsupported, t.Arch)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %s needs %s: %w", ErrNoCompiler, t.Arch, name, err)
	}
	if known := compiler.Architectures(); !slices.Contains(known, t.Arch) {
		return nil, fmt.Errorf("%w: this version of %s does not know %q, only %s", ErrUnsupported, name, t.Arch, strings.Join(known, " "))
	}
	return compiler, nil
}

func loadSimulator() (driver.Compiler, error) {
	if library := os.Getenv("SHALE_HIP_LIBRARY"); library != "" {
		discover(library)
	}
	if compiler := simulator.Load(); compiler != nil {
		_, err := exec.LookPath(cmp.Or(os.Getenv("CXX"), "g++"))
		return *compiler, err
	}
	return nil, fmt.Errorf("SHALE_HIP_LIBRARY does not name it")
}

// completeOptions checks the options, and adds the default language.
func completeOptions(source string, options []string) ([]string, error) {
	if source == "" || strings.Contains(source, "\x00") {
		return nil, fmt.Errorf("%w: the source is empty or holds a zero byte", ErrInvalid)
	}
	language := []string{"-std=c++17"}
	for _, option := range options {
		name, _, _ := strings.Cut(strings.TrimLeft(option, "-"), "=")
		switch name {
		case "std":
			language = nil
		case "offload-arch", "gpu-architecture", "arch", "mcpu":
			return nil, fmt.Errorf("%w: option %q: the Target sets the architecture", ErrInvalid, option)
		}
	}
	return append(language, options...), nil
}
