// What differs between AMD and NVIDIA. Neither compiler needs a header for this.

#define DEVICE __device__ __forceinline__
#define KERNEL(threads) extern "C" __global__ __launch_bounds__(threads) void
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

#define DYNAMIC_SHARED(T, name)                        \
  extern __shared__ Pack<u32, 4> dynamic_shared_memory[]; \
  T& name = *(T*)dynamic_shared_memory

#ifdef __CUDACC_RTC__
#define NVIDIA_ARCH __CUDA_ARCH__
// Limits a kernel's registers so that a multiprocessor holds that many blocks.
#define RESIDENT_KERNEL(threads, blocks) extern "C" __global__ __launch_bounds__(threads, blocks) void
#else
#define NVIDIA_ARCH 0
#define RESIDENT_KERNEL(threads, blocks) KERNEL(threads)
#endif

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;
struct f16 { u16 bits; };
struct bf16 { u16 bits; };

template <class To, class From> DEVICE To bit_cast(const From& x) {
  static_assert(sizeof(To) == sizeof(From), "a bit cast keeps the size");
  To y;
  memcpy(&y, &x, sizeof y);
  return y;
}

// A Pack is read or written with the widest instructions that its size allows.
template <class T, int N> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Pack { T at[N]; };

#if NVIDIA_ARCH

DEVICE f32 from_half(f16 h) {
  f32 x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(h.bits));
  return x;
}

DEVICE f16 to_half(f32 x) {
  f16 h;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h.bits) : "f"(x));
  return h;
}

DEVICE f32 quick_exp2(f32 x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

DEVICE u32 exchange_word(u32 x, int mask) { return __shfl_xor_sync(~0u, x, mask); }

// A sum that the compiler may not merge with the product before it.
DEVICE f32 add_unfused(f32 x, f32 y) { return __fadd_rn(x, y); }
DEVICE f64 add_unfused(f64 x, f64 y) { return __dadd_rn(x, y); }

#else

DEVICE f32 from_half(f16 h) { return f32(bit_cast<_Float16>(h)); }
DEVICE f16 to_half(f32 x) { return bit_cast<f16>(_Float16(x)); }
DEVICE f32 quick_exp2(f32 x) { return __builtin_amdgcn_exp2f(x); }
DEVICE u32 exchange_word(u32 x, int mask) { return __shfl_xor(x, mask); }

template <class T> DEVICE T add_unfused(T x, T y) {
#pragma clang fp contract(off)
  return x + y;
}

#endif

// Returns the x of the lane whose number differs from this one's by mask.
template <class T> DEVICE T exchange(T x, int mask) {
  if constexpr (sizeof(T) < 4) {
    return T(exchange_word(x, mask));
  } else {
    auto words = bit_cast<Pack<u32, sizeof(T) / 4>>(x);
    UNROLL for (u32& word : words.at) word = exchange_word(word, mask);
    return bit_cast<T>(words);
  }
}

// A kernel may start while the one ahead of it still runs. Each calls this before
// it touches global memory, and so lets the next one start too.
DEVICE void await_earlier_kernels() {
#if NVIDIA_ARCH >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Asks the cache that all blocks share for some memory. Unlike a load, it may come before that wait.
DEVICE void prefetch(const void* global) {
#if NVIDIA_ARCH >= 900
  asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
#endif
}

// Copies from global to shared memory that pass no register, and finish in the
// order of their groups.
constexpr bool HAS_ASYNC_COPY = NVIDIA_ARCH >= 800;

// Starts to copy 16 bytes, or to write 16 zeros if the source is not valid.
DEVICE void copy_async(void* shared, const void* global, bool valid) {
#if NVIDIA_ARCH >= 800
  u32 to = __cvta_generic_to_shared(shared);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(global), "r"(valid ? 16 : 0));
#endif
}

DEVICE void close_copy_group() {
#if NVIDIA_ARCH >= 800
  asm volatile("cp.async.commit_group;");
#endif
}

// Waits until at most PENDING of this thread's groups are unfinished.
template <int PENDING> DEVICE void await_copy_groups() {
#if NVIDIA_ARCH >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}
