// Device mathematics, on the host's libm.
#define HIPSIM_UNARY(name)                                              \
  extern "C" float name##f(float) noexcept;                             \
  extern "C" double name(double) noexcept;                              \
  inline float name(float x) { return name##f(x); }
#define HIPSIM_BINARY(name)                                             \
  extern "C" float name##f(float, float) noexcept;                      \
  extern "C" double name(double, double) noexcept;                      \
  inline float name(float x, float y) { return name##f(x, y); }

HIPSIM_UNARY(fabs) HIPSIM_UNARY(sqrt) HIPSIM_UNARY(cbrt)
HIPSIM_UNARY(floor) HIPSIM_UNARY(ceil) HIPSIM_UNARY(trunc)
HIPSIM_UNARY(round) HIPSIM_UNARY(rint) HIPSIM_UNARY(nearbyint)
HIPSIM_UNARY(exp) HIPSIM_UNARY(exp2) HIPSIM_UNARY(exp10) HIPSIM_UNARY(expm1)
HIPSIM_UNARY(log) HIPSIM_UNARY(log2) HIPSIM_UNARY(log10) HIPSIM_UNARY(log1p)
HIPSIM_UNARY(sin) HIPSIM_UNARY(cos) HIPSIM_UNARY(tan)
HIPSIM_UNARY(asin) HIPSIM_UNARY(acos) HIPSIM_UNARY(atan)
HIPSIM_UNARY(sinh) HIPSIM_UNARY(cosh) HIPSIM_UNARY(tanh)
HIPSIM_UNARY(asinh) HIPSIM_UNARY(acosh) HIPSIM_UNARY(atanh)
HIPSIM_UNARY(erf) HIPSIM_UNARY(erfc) HIPSIM_UNARY(tgamma) HIPSIM_UNARY(lgamma)
HIPSIM_BINARY(pow) HIPSIM_BINARY(atan2) HIPSIM_BINARY(hypot)
HIPSIM_BINARY(fmin) HIPSIM_BINARY(fmax) HIPSIM_BINARY(fmod) HIPSIM_BINARY(remainder)
HIPSIM_BINARY(copysign) HIPSIM_BINARY(nextafter)

extern "C" {
float fmaf(float, float, float) noexcept;
double fma(double, double, double) noexcept;
float ldexpf(float, int) noexcept;
double ldexp(double, int) noexcept;
float frexpf(float, int *) noexcept;
double frexp(double, int *) noexcept;
void sincosf(float, float *, float *) noexcept;
void sincos(double, double *, double *) noexcept;
}

inline float fma(float x, float y, float z) { return fmaf(x, y, z); }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline float rsqrt(float x) { return rsqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }

inline float __expf(float x) { return expf(x); }
inline float __logf(float x) { return logf(x); }
inline float __log2f(float x) { return log2f(x); }
inline float __sinf(float x) { return sinf(x); }
inline float __cosf(float x) { return cosf(x); }
inline float __powf(float x, float y) { return powf(x, y); }
inline float __fdividef(float x, float y) { return x / y; }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fadd_rn(float x, float y) { return x + y; }
inline float __fmul_rn(float x, float y) { return x * y; }
inline float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
inline float __builtin_amdgcn_rcpf(float x) { return 1 / x; }
inline float __builtin_amdgcn_exp2f(float x) { return exp2f(x); }

template <class T> bool isnan(T x) { return __builtin_isnan(x); }
template <class T> bool isinf(T x) { return __builtin_isinf(x); }
template <class T> bool isfinite(T x) { return __builtin_isfinite(x); }
template <class T> bool signbit(T x) { return __builtin_signbit(x); }
template <class T> T abs(T x) { return x <= 0 ? 0 - x : x; }
// Like fmin and fmax, these pass over a NaN.
template <class A, class B> auto min(A a, B b) -> decltype(a + b) { return a < b || b != b ? a : b; }
template <class A, class B> auto max(A a, B b) -> decltype(a + b) { return a > b || b != b ? a : b; }

inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline int __float2int_rn(float x) { return rintf(x); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(unsigned x) { return __builtin_ffs(x); }
inline int __ffsll(unsigned long long x) { return __builtin_ffsll(x); }
inline int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(unsigned long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __umulhi(unsigned x, unsigned y) { return static_cast<unsigned long long>(x) * y >> 32; }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return static_cast<unsigned __int128>(x) * y >> 64;
}
template <class T> T __ldg(const T *address) { return *address; }
