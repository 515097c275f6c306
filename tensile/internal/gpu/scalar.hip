// The element types and the functions of package expr. Each gives what its Go
// form in package scalar gives.

struct b8 { u8 bits; };  // a bool in memory, where any byte but 0 is true
template <class R> struct alignas(sizeof(R)) Complex { R re, im; };
typedef Complex<f32> c64;
typedef Complex<f64> c128;

template <class A, class B> constexpr bool SAME_TYPE = false;
template <class A> constexpr bool SAME_TYPE<A, A> = true;
template <class T> constexpr bool IS_FLOAT = SAME_TYPE<T, f32> || SAME_TYPE<T, f64>;
template <class T> constexpr bool IS_COMPLEX = SAME_TYPE<T, c64> || SAME_TYPE<T, c128>;
template <bool FIRST, class A, class B> struct Choice { typedef A Type; };
template <class A, class B> struct Choice<false, A, B> { typedef B Type; };
template <bool FIRST, class A, class B> using Either = typename Choice<FIRST, A, B>::Type;

template <class T> DEVICE constexpr T least(T x, T y) { return x < y ? x : y; }

// widen turns a stored element into its compute type, and narrow turns it back.
template <class T> DEVICE T widen(T x) { return x; }
DEVICE bool widen(b8 x) { return x.bits != 0; }
DEVICE i32 widen(i8 x) { return x; }
DEVICE i32 widen(i16 x) { return x; }
DEVICE i32 widen(u8 x) { return x; }
DEVICE i32 widen(u16 x) { return x; }
DEVICE i64 widen(u32 x) { return x; }
DEVICE f32 widen(f16 x) { return from_half(x); }
DEVICE f32 widen(bf16 x) { return bit_cast<f32>(u32(x.bits) << 16); }

template <class T> using Compute = decltype(widen(T{}));

template <class T> DEVICE T narrow(Compute<T> x) {
  if constexpr (SAME_TYPE<T, b8>) {
    return {x};
  } else if constexpr (SAME_TYPE<T, f16>) {
    return to_half(x);
  } else if constexpr (SAME_TYPE<T, bf16>) {
    u32 bits = bit_cast<u32>(x);
    return {u16(x != x ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
  } else {
    return T(x);
  }
}

// Narrows two floats to a half type, as one word.
template <class T> DEVICE u32 narrow_pair(f32 low, f32 high) {
#if NVIDIA_ARCH >= 800
  u32 pair;
  if constexpr (SAME_TYPE<T, f16>) asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  else asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
#else
  return narrow<T>(low).bits | u32(narrow<T>(high).bits) << 16;
#endif
}

// Converts between compute types.
template <class To, class From> DEVICE To convert(From x) {
  if constexpr (IS_COMPLEX<To>) {
    typedef decltype(To::re) Real;
    if constexpr (IS_COMPLEX<From>) return {Real(x.re), Real(x.im)};
    else return {Real(x), 0};
  } else if constexpr (IS_FLOAT<From> && !IS_FLOAT<To> && !SAME_TYPE<To, bool>) {
    constexpr To HIGH = SAME_TYPE<To, u64> ? ~0ull : ~0ull >> (65 - 8 * sizeof(To));
    constexpr To LOW = ~HIGH;
    return x != x ? 0 : x <= From(LOW) ? LOW : x >= From(HIGH) ? HIGH : To(x);
  } else {
    return To(x);
  }
}

// Rounds x to the stored type T, and returns it in T's compute type.
template <class T, class From> DEVICE Compute<T> cast(From x) { return widen(narrow<T>(convert<Compute<T>>(x))); }

// C++ leaves signed overflow undefined, so sums and products are taken of these.
template <class T> DEVICE T wrapping(T x) { return x; }
DEVICE u32 wrapping(i32 x) { return x; }
DEVICE u64 wrapping(i64 x) { return x; }

template <class R> DEVICE Complex<R> op_complex(R re, R im) { return {re, im}; }
template <class R> DEVICE Complex<R> operator-(Complex<R> x) { return {-x.re, -x.im}; }
template <class R> DEVICE Complex<R> operator+(Complex<R> x, Complex<R> y) { return {x.re + y.re, x.im + y.im}; }
template <class R> DEVICE Complex<R> operator-(Complex<R> x, Complex<R> y) { return {x.re - y.re, x.im - y.im}; }
template <class R> DEVICE bool operator==(Complex<R> x, Complex<R> y) { return x.re == y.re && x.im == y.im; }
template <class R> DEVICE Complex<R> operator*(Complex<R> x, Complex<R> y) {
  return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}

template <class R> DEVICE Complex<R> add_unfused(Complex<R> x, Complex<R> y) {
  return {add_unfused(x.re, y.re), add_unfused(x.im, y.im)};
}

template <class T> DEVICE T multiply_add(T x, T y, T sum) { return wrapping(x) * wrapping(y) + wrapping(sum); }
template <class R> DEVICE Complex<R> multiply_add(Complex<R> x, Complex<R> y, Complex<R> sum) {
  return {sum.re + x.re * y.re - x.im * y.im, sum.im + x.re * y.im + x.im * y.re};
}

template <class T> DEVICE T op_min(T x, T y) { return x < y || x != x ? x : y; }
template <class T> DEVICE T op_max(T x, T y) { return x > y || x != x ? x : y; }

#if NVIDIA_ARCH >= 800  // epilogues are full of these, and here each is one instruction
DEVICE f32 op_min(f32 x, f32 y) { asm("min.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y)); return x; }
DEVICE f32 op_max(f32 x, f32 y) { asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y)); return x; }
template <> DEVICE i32 convert<i32, f32>(f32 x) { return __float2int_rz(x); }
template <> DEVICE bf16 narrow<bf16>(f32 x) { bf16 y; asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(y.bits) : "f"(x)); return y; }
#endif

// Rounds x to even, adds ZERO, and keeps the sum from LOW to HIGH. As in any conversion, NaN gives 0.
template <int ZERO, int LOW, int HIGH> DEVICE i32 quantise(f32 x) {
#if NVIDIA_ARCH
  const i32 rounded = __float2int_rn(x);
#else
  const i32 rounded = convert<i32>(rintf(x));
#endif
  const i32 level = op_min(op_max(rounded, LOW - ZERO), HIGH - ZERO) + ZERO;
  return (ZERO != 0 || LOW > 0 || HIGH < 0) && x != x ? 0 : level;
}

DEVICE bool op_not(bool x) { return !x; }

// The templates serve integers, and the overloads after them floats.
template <class T> DEVICE bool is_minus_one(T x) { return x < 0 && x == T(-1); }
template <class T> DEVICE T op_not(T x) { return ~x; }
template <class T> DEVICE T op_abs(T x) { return x < 0 ? T(0 - wrapping(x)) : x; }
template <class T> DEVICE T op_div(T x, T y) { return y == 0 ? 0 : is_minus_one(y) ? T(0 - wrapping(x)) : x / y; }
template <class T> DEVICE T op_rem(T x, T y) { return y == 0 || is_minus_one(y) ? 0 : x % y; }
template <class T> DEVICE T op_shl(T x, T y) { return u64(y) < 8 * sizeof(T) ? T(wrapping(x) << y) : 0; }
template <class T> DEVICE T op_shr(T x, T y) { return u64(y) < 8 * sizeof(T) ? x >> y : x < 0 ? T(-1) : 0; }

template <class T> DEVICE T op_pow(T x, T y) {
  if (y < 0) return x == 1 || is_minus_one(x) ? (y & 1 ? x : 1) : 0;
  auto power = wrapping(T(1));
  for (auto square = wrapping(x); y > 0; square *= square, y >>= 1) {
    if (y & 1) power *= square;
  }
  return power;
}

#define UNARY(op, function)                      \
  DEVICE f32 op(f32 x) { return function##f(x); } \
  DEVICE f64 op(f64 x) { return function(x); }
#define BINARY(op, function)                               \
  DEVICE f32 op(f32 x, f32 y) { return function##f(x, y); } \
  DEVICE f64 op(f64 x, f64 y) { return function(x, y); }

UNARY(op_abs, fabs) UNARY(op_floor, floor) UNARY(op_ceil, ceil) UNARY(op_rint, rint) UNARY(op_sqrt, sqrt)
UNARY(op_exp, exp) UNARY(op_expm1, expm1) UNARY(op_log, log) UNARY(op_log1p, log1p) UNARY(op_erf, erf)
UNARY(op_sin, sin) UNARY(op_cos, cos) UNARY(op_tan, tan)
UNARY(op_asin, asin) UNARY(op_acos, acos) UNARY(op_atan, atan)
UNARY(op_sinh, sinh) UNARY(op_cosh, cosh) UNARY(op_tanh, tanh)
UNARY(op_asinh, asinh) UNARY(op_acosh, acosh) UNARY(op_atanh, atanh)
BINARY(op_rem, fmod) BINARY(op_pow, pow)

DEVICE f32 op_decay(f32 x) { return quick_exp2(x * 1.44269504f); }
DEVICE f64 op_decay(f64 x) { return exp(x); }

// GELU's 1 + erf(x), as close as that sum would be, in half the instructions. The polynomial
// is a fit of −log₂(erfc t) / t that keeps the absolute error of erfc under 6e-8.
DEVICE f32 erf_plus_one(f32 x) {
  const f32 t = fabsf(x);
  const f32 coefficients[] = {-4.45505109e-4f, 1.48943393e-3f, 7.74641288e-4f, -2.82536913e-2f, 0.148481622f, 0.918416381f, 1.62790859f};
  f32 rate = 4.53582688e-5f;
  UNROLL for (f32 c : coefficients) rate = fmaf(rate, t, c);
  const f32 tail = quick_exp2(-t * rate);
  return x < 0 ? tail : 2 - tail;
}

DEVICE f32 op_div(f32 x, f32 y) { return x / y; }
DEVICE f64 op_div(f64 x, f64 y) { return x / y; }

// Smith's division, which squares nothing, with C's rules for zeros and infinities.
DEVICE c128 op_div(c128 x, c128 y) {
  bool flat = fabs(y.re) >= fabs(y.im);
  f64 slope = flat ? y.im / y.re : y.re / y.im;
  f64 scale = flat ? y.re + slope * y.im : y.im + slope * y.re;
  c128 q = flat ? c128{x.re + x.im * slope, x.im - x.re * slope} : c128{x.re * slope + x.im, x.im * slope - x.re};
  q = {q.re / scale, q.im / scale};
  if (q.re == q.re || q.im == q.im) return q;

  const f64 infinity = bit_cast<f64>(0x7ffull << 52);
  auto finite = [=](c128 z) { return fabs(z.re) < infinity && fabs(z.im) < infinity; };
  auto infinite = [=](c128 z) { return fabs(z.re) == infinity || fabs(z.im) == infinity; };
  auto direction = [=](c128 z) {
    return c128{copysign(f64(fabs(z.re) == infinity), z.re), copysign(f64(fabs(z.im) == infinity), z.im)};
  };
  auto scaled = [](f64 by, c128 z) { return c128{by * z.re, by * z.im}; };
  if (y == c128{0, 0}) return scaled(copysign(infinity, y.re), x);
  if (infinite(x) && finite(y)) return scaled(infinity, direction(x) * c128{y.re, -y.im});
  if (infinite(y) && finite(x)) return scaled(0, x * direction(c128{y.re, -y.im}));
  return q;
}

DEVICE c64 op_div(c64 x, c64 y) { return convert<c64>(op_div(convert<c128>(x), convert<c128>(y))); }

// Where an operand's values come from, and how it is walked along a chunk: the
// few neighbouring elements that one thread handles together.
enum Source { MEMORY, SCALAR, POSITION, BOUND };
enum Access {
  STRIDED,  // any stride
  SAME,     // stride 0
  UNIT,     // stride 1
  WIDE,     // stride 1, and every chunk is whole and aligned
};
