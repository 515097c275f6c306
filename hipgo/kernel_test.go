package hipgo_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
)

const kernels = `
#ifdef __HIP_PLATFORM_AMD__
#define SHUFFLE_XOR(x, mask) __shfl_xor(x, mask)
#else
#define SHUFFLE_XOR(x, mask) __shfl_xor_sync(~0u, x, mask)
#endif

extern "C" __global__ void nothing() {}

extern "C" __global__ void __launch_bounds__(128) add(int *x, int n, int amount) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] += amount;
}

struct Pair { short a; double b; };
extern "C" __global__ void scalars(double *out, int i, long long l, float f, Pair p, double d) {
  out[0] = i; out[1] = l; out[2] = f; out[3] = p.a; out[4] = p.b; out[5] = d;
}

extern "C" __global__ void place(int *out) {
  int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  int i = block * blockDim.x * blockDim.y * blockDim.z + thread;
  out[i] += i;
}

extern "C" __global__ void sum(int *total, const int *x) {
  __shared__ int partial[32];
  int value = x[blockIdx.x * blockDim.x + threadIdx.x];
  for (int mask = warpSize / 2; mask > 0; mask /= 2) value += SHUFFLE_XOR(value, mask);
  if (threadIdx.x % warpSize == 0) partial[threadIdx.x / warpSize] = value;
  __syncthreads();
  if (threadIdx.x < blockDim.x / warpSize) atomicAdd(total, partial[threadIdx.x]);
}

extern "C" __global__ void reverse(int *x, int n) {
  extern __shared__ int staged[];
  for (int i = threadIdx.x; i < n; i += blockDim.x) staged[i] = x[i];
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += blockDim.x) x[i] = staged[n - 1 - i];
}
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError checks an error's kind, and that it holds some words.
func wantError(t testing.TB, err, kind error, words ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Errorf("got %v, want %v", err, kind)
		return
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q does not mention %q", err, word)
		}
	}
}

func wantValues[T comparable](t testing.TB, stream *hipgo.Stream, span hipgo.Span, want ...T) {
	t.Helper()
	if got := hiptest.Download[T](t, stream, span); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func kernel(t testing.TB, dev *hipgo.Device, source, name string) *hipgo.Function {
	t.Helper()
	module, err := dev.Compile(source)
	check(t, err)
	t.Cleanup(func() { module.Close() })
	return must(module.Function(name))
}

func argsOf(values ...any) *hipgo.Args {
	var args hipgo.Args
	for _, value := range values {
		switch value := value.(type) {
		case hipgo.Span:
			args.Span(value)
		case int:
			args.Int32(int32(value))
		default:
			panic(fmt.Sprintf("an argument of type %T", value))
		}
	}
	return &args
}

func blocks(count, threads int) hipgo.Launch {
	return hipgo.Launch{Grid: [3]int{count}, Block: [3]int{threads}}
}

func counting(n int) []int32 {
	values := make([]int32, n)
	for i := range values {
		values[i] = int32(i)
	}
	return values
}

func TestArgumentsArrive(t *testing.T) {
	hiptest.EachGPU(t, func(t *testing.T, dev *hipgo.Device) {
		stream, out := hiptest.Stream(t, dev), hiptest.Guarded(t, dev, 6*8)
		pair := []struct {
			a int16
			b float64
		}{{-4, 5.5}}
		args := argsOf(out, -1)
		args.Int64(1 << 40)
		args.Float32(0.25)
		args.Bytes(must(hipgo.SpanOf(pair).Bytes()))
		args.Float64(1e300)
		check(t, stream.Launch(kernel(t, dev, kernels, "scalars"), hipgo.Launch{}, args))
		wantValues(t, stream, out, -1, 1<<40, 0.25, -4, 5.5, 1e300)
	})
}

func TestEveryThreadRunsOnce(t *testing.T) {
	hiptest.EachGPU(t, func(t *testing.T, dev *hipgo.Device) {
		const threads = 2 * 3 * 4 * 7 * 5 * 3
		stream, out := hiptest.Stream(t, dev), hiptest.Guarded(t, dev, threads*4)
		shape := hipgo.Launch{Grid: [3]int{2, 3, 4}, Block: [3]int{7, 5, 3}, Dependent: true}
		check(t, stream.Launch(kernel(t, dev, kernels, "place"), shape, argsOf(out)))
		wantValues(t, stream, out, counting(threads)...)
	})
}

func TestShufflesBarriersAndAtomics(t *testing.T) {
	hiptest.EachGPU(t, func(t *testing.T, dev *hipgo.Device) {
		const n = 3 * 1024
		stream, total := hiptest.Stream(t, dev), hiptest.Guarded(t, dev, 4)
		x := hiptest.Upload(t, dev, counting(n))
		check(t, stream.Launch(kernel(t, dev, kernels, "sum"), blocks(3, 1024), argsOf(total, x)))
		wantValues(t, stream, total, int32(n*(n-1)/2))
	})
}

func TestAllOfSharedMemory(t *testing.T) {
	hiptest.EachGPU(t, func(t *testing.T, dev *hipgo.Device) {
		shape := blocks(1, 256)
		shape.SharedMemory = dev.Target().SharedMemory
		want := counting(shape.SharedMemory / 4)
		stream, x := hiptest.Stream(t, dev), hiptest.Upload(t, dev, want)
		check(t, stream.Launch(kernel(t, dev, kernels, "reverse"), shape, argsOf(x, len(want))))
		slices.Reverse(want)
		wantValues(t, stream, x, want...)
	})
}

func TestKernelUsesPinnedMemory(t *testing.T) {
	hiptest.EachGPU(t, func(t *testing.T, dev *hipgo.Device) {
		stream, pinned := hiptest.Stream(t, dev), must(dev.AllocPinned(4))
		defer pinned.Close()
		seen := must(pinned.Span().Bytes())
		copy(seen, []byte{1, 0, 0, 0})
		check(t, stream.Launch(kernel(t, dev, kernels, "add"), blocks(1, 1), argsOf(pinned.Span(), 1, 2)))
		check(t, stream.Sync())
		if seen[0] != 3 {
			t.Errorf("the host sees %v", seen)
		}
	})
}

func TestLaunchIsChecked(t *testing.T) {
	hiptest.EachGPU(t, func(t *testing.T, dev *hipgo.Device) {
		stream, x := hiptest.Stream(t, dev), hiptest.Guarded(t, dev, 4)
		module := must(dev.Compile(kernels))
		add, one, good := must(module.Function("add")), blocks(1, 1), argsOf(x, 1, 1)
		closed := must(dev.Alloc(4))
		closed.Close()

		wantError(t, stream.Launch(add, one, argsOf(x, 1)), hipgo.ErrInvalid, "add", "2 arguments for 3")
		wantError(t, stream.Launch(add, one, nil), hipgo.ErrInvalid, "0 arguments")
		wantError(t, stream.Launch(add, one, argsOf(x, x, 1)), hipgo.ErrInvalid, "argument 1 has 8 bytes")
		wantError(t, stream.Launch(add, one, argsOf(closed.Span(), 1, 1)), hipgo.ErrClosed, "argument 0")
		wantError(t, stream.Launch(add, one, argsOf(hipgo.SpanOf([]int32{1}), 1, 1)), hipgo.ErrWrongDevice, "Go memory")
		wantError(t, stream.Launch(add, blocks(1, 129), good), hipgo.ErrInvalid, "allows 128")
		wantError(t, stream.Launch(add, blocks(-1, 1), good), hipgo.ErrInvalid)
		wantError(t, stream.Launch(add, hipgo.Launch{Grid: [3]int{1, 65536}}, good), hipgo.ErrInvalid)
		wantError(t, stream.Launch(add, hipgo.Launch{SharedMemory: 1 << 20}, good), hipgo.ErrInvalid, "shared")
		wantError(t, stream.Launch(nil, one, good), hipgo.ErrInvalid)
		wantError(t, hiptest.Stream(t, hipgo.Host()).Launch(add, one, good), hipgo.ErrWrongDevice)
		_, err := module.Function("absent")
		wantError(t, err, hipgo.ErrInvalid, "absent")

		check(t, stream.Launch(add, one, good))
		module.Close()
		wantError(t, stream.Launch(add, one, good), hipgo.ErrClosed)
		wantValues(t, stream, x, int32(1)) // the module outlived its work
	})
}

func TestLaunchAllocatesNothing(t *testing.T) {
	hiptest.EachGPU(t, func(t *testing.T, dev *hipgo.Device) {
		stream, x := hiptest.Stream(t, dev), hiptest.Guarded(t, dev, 4)
		add := kernel(t, dev, kernels, "add")
		var args hipgo.Args
		launch := func() error {
			args.Reset()
			args.Span(x)
			args.Int32(1)
			args.Int32(1)
			return stream.Launch(add, blocks(1, 1), &args)
		}
		graph := must(stream.Capture(launch))
		defer graph.Close()
		var launches int32
		allocations := hiptest.Allocations(func() {
			launches += 2
			check(t, launch())
			check(t, stream.Replay(graph))
			check(t, stream.Sync())
		})
		if allocations != 0 {
			t.Errorf("%v allocations", allocations)
		}
		wantValues(t, stream, x, launches)
	})
}

func BenchmarkLaunch(b *testing.B) {
	for _, dev := range hiptest.Devices(b) {
		if !dev.Target().IsGPU() {
			continue
		}
		stream, x := hiptest.Stream(b, dev), hiptest.Guarded(b, dev, 4)
		add, args := kernel(b, dev, kernels, "add"), argsOf(x, 1, 1)
		launch := func() error { return stream.Launch(add, blocks(1, 1), args) }
		graph := must(stream.Capture(launch))
		defer graph.Close()
		for _, way := range []struct {
			name string
			run  func() error
		}{
			{"launch", launch},
			{"replay", func() error { return stream.Replay(graph) }},
			{"launch+sync", func() error { return errors.Join(launch(), stream.Sync()) }},
		} {
			b.Run(hiptest.Name(dev)+"/"+way.name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if err := way.run(); err != nil {
						b.Fatal(err)
					}
				}
				check(b, stream.Sync())
			})
		}
	}
}
