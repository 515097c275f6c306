package hipgo_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/hipgo/internal/codeobject"
)

// compileOrSkip skips the test where a vendor's compiler is not installed, unless
// SHALE_TEST_COMPILERS is set.
func compileOrSkip(t *testing.T, arch, source string) ([]byte, error) {
	code, err := hipgo.Compile(must(hipgo.TargetFor(arch)), source)
	if errors.Is(err, hipgo.ErrNoCompiler) && os.Getenv("SHALE_TEST_COMPILERS") == "" {
		t.Skip(err)
	}
	return code, err
}

func TestCompileWithoutAGPU(t *testing.T) {
	t.Setenv("SHALE_CACHE_DIR", t.TempDir())
	t.Run("in parallel", func(t *testing.T) {
		for _, arch := range []string{"gfx906", "gfx942", "gfx1100", "sm_75", "sm_90a"} {
			t.Run(arch, func(t *testing.T) {
				t.Parallel()
				code, err := compileOrSkip(t, arch, kernels)
				check(t, err)
				parameters := must(codeobject.Inspect(code))
				if got := parameters["scalars"]; !slices.Equal(got, []int{8, 4, 8, 4, 16, 8}) {
					t.Errorf("the metadata gives parameters of %v bytes", got)
				}
				if _, err := codeobject.Inspect(code[:len(code)-1]); err == nil {
					t.Error("a truncated code object passed")
				}
			})
		}
	})
}

func TestUnknownArchitectureIsAnError(t *testing.T) {
	for _, arch := range []string{"gfx999", "gfx1999", "sm_11", "sm_999"} {
		t.Run(arch, func(t *testing.T) {
			_, err := compileOrSkip(t, arch, kernels)
			wantError(t, err, hipgo.ErrUnsupported, arch)
		})
	}
	_, err := hipgo.TargetFor("voodoo2")
	wantError(t, err, hipgo.ErrInvalid, "voodoo2")
	_, err = hipgo.Compile(hipgo.Host().Target(), kernels)
	wantError(t, err, hipgo.ErrUnsupported)
}

func TestCompileErrorsCarryTheLog(t *testing.T) {
	const broken = "extern \"C\" __global__ void f() {\n  misspelt();\n}"
	hiptest.EachGPU(t, func(t *testing.T, dev *hipgo.Device) {
		_, err := dev.Compile(broken)
		wantError(t, err, hipgo.ErrCompile, "misspelt", "kernel.hip")
		_, err = dev.Compile(kernels, "--offload-arch=gfx999")
		wantError(t, err, hipgo.ErrInvalid)
		code := must(hipgo.Compile(dev.Target(), kernels))
		for _, bad := range [][]byte{nil, code[:len(code)/2]} {
			_, err = dev.Load(bad)
			wantError(t, err, hipgo.ErrInvalid)
		}
		_, err = dev.Load([]byte("this is no code object at all"))
		wantError(t, err, hipgo.ErrDriver)
	})
	for _, arch := range []string{"gfx942", "sm_80"} {
		t.Run(arch, func(t *testing.T) {
			_, err := compileOrSkip(t, arch, broken)
			wantError(t, err, hipgo.ErrCompile, "misspelt")
		})
	}
}

func TestOptionsAreInTheKey(t *testing.T) {
	hiptest.EachGPU(t, func(t *testing.T, dev *hipgo.Device) {
		stream, x := hiptest.Stream(t, dev), hiptest.Guarded(t, dev, 4)
		for value := range int32(2) {
			module := must(dev.Compile(`extern "C" __global__ void set(int *x) { *x = VALUE; }`, fmt.Sprintf("-DVALUE=%d", value)))
			check(t, errors.Join(stream.Launch(must(module.Function("set")), hipgo.Launch{}, argsOf(x)), module.Close()))
			wantValues(t, stream, x, value)
		}
	})
}

const convolve = `extern "C" __global__ void convolve(int *y, const int *x, const int *w) {
  int sum = 0;
  for (int i = 0; i < 9; i++) sum += x[(threadIdx.y + i / 3) * 4 + threadIdx.x + i % 3] * w[i];
  y[threadIdx.y * 2 + threadIdx.x] = sum;
}`

// TestNines is also the process that TestCacheInTrouble starts.
func TestNines(t *testing.T) {
	hiptest.EachGPU(t, func(t *testing.T, dev *hipgo.Device) {
		stream, y := hiptest.Stream(t, dev), hiptest.Guarded(t, dev, 4*4)
		ones := hiptest.Upload(t, dev, slices.Repeat([]int32{1}, 16))
		for range 2 {
			f := kernel(t, dev, convolve, "convolve")
			check(t, stream.Launch(f, hipgo.Launch{Block: [3]int{2, 2}}, argsOf(y, ones, ones)))
			wantValues[int32](t, stream, y, 9, 9, 9, 9)
		}
	})
}

func TestCacheInTrouble(t *testing.T) {
	library := hiptest.SimulatorLibrary(t)
	// run returns how often a new process compiled and warned.
	run := func(environment ...string) [2]int {
		cmd := exec.Command(must(os.Executable()), "-test.run=^TestNines$")
		cmd.Env = append(environment, "PATH="+os.Getenv("PATH"), "SHALE_LOG=debug", "SHALE_TEST_DEVICES=sim32", "SHALE_HIP_LIBRARY="+library)
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Errorf("%v: %v\n%s", environment, err, output)
		}
		return [2]int{strings.Count(string(output), "compiled a code object"), strings.Count(string(output), "level=WARN")}
	}
	expect := func(situation string, got [2]int, compiles, warnings int) {
		if got != [2]int{compiles, warnings} {
			t.Errorf("%s: %d compiles and %d warnings, want %d and %d", situation, got[0], got[1], compiles, warnings)
		}
	}

	folder := filepath.Join(t.TempDir(), "new")
	setting := "SHALE_CACHE_DIR=" + folder
	var racers sync.WaitGroup
	for range 8 {
		racers.Go(func() {
			if got := run(setting); got[0] > 1 || got[1] > 0 {
				t.Errorf("one of eight: %d compiles and %d warnings", got[0], got[1])
			}
		})
	}
	racers.Wait()
	expect("a second process", run(setting), 0, 0)

	entries := must(filepath.Glob(filepath.Join(folder, "kernels", "*")))
	if len(entries) != 1 {
		t.Fatalf("the cache holds %v", entries)
	}
	check(t, os.Truncate(entries[0], must(os.Stat(entries[0])).Size()/2))
	expect("an entry cut in half", run(setting), 1, 0)
	expect("the mended entry", run(setting), 0, 0)
	// Not even root can make a folder under a file.
	expect("a folder that cannot be written", run("SHALE_CACHE_DIR="+entries[0]), 2, 1)
	expect("no HOME", run(), 2, 1)
}
