package sim_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
)

const source = `
#define KERNEL(name) extern "C" __global__ void name(int *x)
#define LANE (threadIdx.x % warpSize)

KERNEL(skipsBarrier) { if (threadIdx.x < 16) __syncthreads(); }
KERNEL(splitBarrier) {
  if (threadIdx.x < 64) __syncthreads();
  else __syncthreads();
}
KERNEL(splitShuffle) {
  if (LANE < 16) x[0] = __shfl(1, 0);
  __syncthreads();
}
KERNEL(writesPastEnd) { x[threadIdx.x + 1] = 0; }
KERNEL(readsPastEnd) { x[0] = x[threadIdx.x + 1]; }
KERNEL(pastDynamicShared) { extern __shared__ int s[]; s[threadIdx.x + 1] = 0; }
KERNEL(pastStaticShared) { __shared__ int s[127]; s[threadIdx.x] = 0; }
KERNEL(misaligned) { x[0] = reinterpret_cast<int4 *>(x + 1)->x; }
KERNEL(traps) { __builtin_trap(); }

KERNEL(lacksBarrier) {
  __shared__ int s[128];
  s[threadIdx.x] = 1;
  x[threadIdx.x] = s[127];
}
KERNEL(up) { x[threadIdx.x] = __shfl_up((int)threadIdx.x, 1); }
KERNEL(down) { x[threadIdx.x] = __shfl_down((int)threadIdx.x, 3, 8); }
KERNEL(broadcast) { x[threadIdx.x] = __shfl((double)threadIdx.x, 5, 16); }
KERNEL(votes) { if (LANE < 30) x[threadIdx.x] = __popcll(__ballot(LANE % 2)); }
KERNEL(gathers) {
  auto all = hipsim::gather(make_int2(1, LANE));
  for (int lane = 0; lane < warpSize; lane++) x[threadIdx.x] += all[lane].x + all[lane].y;
}
KERNEL(halves) { x[threadIdx.x] = (float)(_Float16)(2048.0f + threadIdx.x) + sqrtf(expf(x[threadIdx.x])); }

extern __shared__ __align__(16) int outside[];
template <class T> __device__ T *viaTemplate() { extern __shared__ T typed[]; return typed; }
namespace nested::twice { extern "C" {
extern __shared__ int scoped[];
__global__ __launch_bounds__(64 * 2, 1) void spellings(int *x) {
  alignas(16) static __shared__ int a[2], b;
  __shared__ alignas(16) int c;
  a[1] = b = c = sizeof "} __shared__ '";
  outside[threadIdx.x] = threadIdx.x;
  __syncthreads();
  x[threadIdx.x] = viaTemplate<int>()[127 - threadIdx.x] + ((int *)outside)[0] + scoped[1] - 1 + a[1] - b + c - 1'5;
}
}}
`

const threads = 128

// each gives a test a way to run one block of a kernel on each warp width.
func each(t *testing.T, test func(t *testing.T, width int, run func(name string) ([]int32, error))) {
	for _, arch := range []string{"gfx942", "gfx1100"} {
		t.Run(arch, func(t *testing.T) {
			dev := hiptest.Simulator(t, arch)
			module, err := dev.Compile(source)
			if err != nil {
				t.Fatal(err)
			}
			stream := hiptest.Stream(t, dev)
			test(t, dev.Target().WarpSize, func(name string) ([]int32, error) {
				x := hiptest.Guarded(t, dev, 4*threads)
				var args hipgo.Args
				args.Span(x)
				f, err := module.Function(name)
				shape := hipgo.Launch{Block: [3]int{threads}, SharedMemory: 4 * threads}
				err = errors.Join(err, stream.Launch(f, shape, &args), stream.Sync())
				return hiptest.Download[int32](t, stream, x), err
			})
		})
	}
}

func TestFaultsAreErrors(t *testing.T) {
	each(t, func(t *testing.T, _ int, run func(string) ([]int32, error)) {
		for name, words := range map[string]string{
			"skipsBarrier":      "divergent barrier: thread 0 waits at line 5, and thread 16 has returned",
			"splitBarrier":      "thread 64 waits at line 8",
			"splitShuffle":      "divergent warp operation",
			"writesPastEnd":     "thread (127, 0, 0)",
			"readsPastEnd":      "outside any buffer",
			"pastDynamicShared": "outside any buffer",
			"pastStaticShared":  "outside its array",
			"misaligned":        "misaligned",
			"traps":             "trap",
		} {
			_, err := run(name)
			if !errors.Is(err, hipgo.ErrDriver) || !strings.Contains(err.Error(), name) || !strings.Contains(err.Error(), words) {
				t.Errorf("%s: got %v, want %q", name, err, words)
			}
		}
	})
}

func TestMissingBarrierShows(t *testing.T) {
	each(t, func(t *testing.T, _ int, run func(string) ([]int32, error)) {
		for range 2 { // the second run must not see what the first left
			if got, err := run("lacksBarrier"); err != nil || !slices.Contains(got, -1) {
				t.Errorf("got %v, %v", got, err)
			}
		}
	})
}

func TestLanguage(t *testing.T) {
	each(t, func(t *testing.T, width int, run func(string) ([]int32, error)) {
		for name, want := range map[string]func(i int) int{
			"up":        func(i int) int { return i - min(i%width, 1) },
			"down":      func(i int) int { return i + 3*(1-i%8/5) },
			"broadcast": func(i int) int { return i/16*16 + 5 },
			"votes":     func(i int) int { return 15 * (1 - min(i%width/30, 1)) },
			"gathers":   func(int) int { return width * (width + 1) / 2 },
			"halves":    func(i int) int { return 2049 + 2*int(math.RoundToEven(float64(i)/2)) },
			"spellings": func(i int) int { return 127 - i },
		} {
			got, err := run(name)
			for i, value := range got {
				if err != nil || int(value) != want(i) {
					t.Fatalf("%s: thread %d gave %d, want %d: %v", name, i, value, want(i), err)
				}
			}
		}
	})
}

func TestGoStillGetsItsOwnFaults(t *testing.T) {
	each(t, func(t *testing.T, _ int, run func(string) ([]int32, error)) {
		if _, err := run("up"); err != nil {
			t.Fatal(err)
		}
		defer func() {
			if recover() == nil {
				t.Error("no panic")
			}
		}()
		t.Log(*nowhere)
	})
}

var nowhere *int
