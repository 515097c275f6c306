// HIP's language, as hiprtc gives it. No standard header is included: parsing
// one would cost more than compiling a kernel.
#define __HIP__ 1
#define __HIPCC__ 1
#define __HIPCC_RTC__ 1
#define __HIP_PLATFORM_AMD__
#define __HIP_DEVICE_COMPILE__ 1
#define __AMDGCN__ 1
#define __AMDGPU__ 1
#define __AMDGCN_WAVEFRONT_SIZE __AMDGCN_WAVEFRONT_SIZE__
#define HIP_VERSION_MAJOR 6
#define __HIP_SIMULATOR__ 1

// __global__, __shared__ and __launch_bounds__ are left for rewrite.h.
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(n) __attribute__((aligned(n)))

typedef unsigned long size_t;
typedef long ptrdiff_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;

extern "C" {
__attribute__((visibility("default"))) extern const char hipsim_architecture[] = HIPSIM_ARCHITECTURE;
__attribute__((visibility("default"))) thread_local char hipsim_shared_anchor;
__attribute__((visibility("default"))) hipsim::State hipsim_state;
int printf(const char *, ...);
void *memcpy(void *, const void *, size_t);
void *memset(void *, int, size_t);
}

#define threadIdx (static_cast<const hipsim::Index &>(hipsim_state.thread))
#define blockIdx (static_cast<const hipsim::Index &>(hipsim_state.block))
#define blockDim (static_cast<const hipsim::Index &>(hipsim_state.blockSize))
#define gridDim (static_cast<const hipsim::Index &>(hipsim_state.gridSize))
#ifdef __AMDGCN_WAVEFRONT_SIZE__
constexpr int warpSize = __AMDGCN_WAVEFRONT_SIZE__;
#endif

#define HIPSIM_VECTORS(T, name)                                      \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                 \
  struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; };           \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }         \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
HIPSIM_VECTORS(float, float)
HIPSIM_VECTORS(double, double)
HIPSIM_VECTORS(int, int)
HIPSIM_VECTORS(unsigned, uint)

namespace hipsim {

// The start of every extern __shared__ array.
struct DynamicShared {
  template <class T> operator T &() const { return *reinterpret_cast<T *>(hipsim_state.dynamicShared); }
};

// Stands in for an array outside any function, which is declared too early to
// be bound to an address.
template <class T> struct DynamicArray {
  operator T *() const { return reinterpret_cast<T *>(hipsim_state.dynamicShared); }
  template <class U> explicit operator U *() const { return reinterpret_cast<U *>(hipsim_state.dynamicShared); }
};

template <class T> T load(const void *from) {
  struct Raw { unsigned char bytes[sizeof(T)]; };
  return __builtin_bit_cast(T, *static_cast<const Raw *>(from));
}

template <class... Parameters> struct Caller;
template <> struct Caller<> {
  template <class F, class... Loaded> static void call(F kernel, void **, const Loaded &...loaded) { kernel(loaded...); }
};
template <class First, class... Rest> struct Caller<First, Rest...> {
  template <class F, class... Loaded> static void call(F kernel, void **arguments, const Loaded &...loaded) {
    Caller<Rest...>::call(kernel, arguments + 1, loaded..., load<First>(*arguments));
  }
};

template <auto kernel> struct Entry;
template <class... Parameters, void (*kernel)(Parameters...)> struct Entry<kernel> {
  static void call(void **arguments) { Caller<Parameters...>::call(kernel, arguments); }
  static constexpr int sizes[] = {sizeof(Parameters)..., 0};
};

constexpr int firstBound(int threads = 1024, int = 0) { return threads; }

}  // namespace hipsim
