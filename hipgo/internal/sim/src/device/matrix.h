// The matrix instructions, each on the architectures that have it.
namespace hipsim {

template <class In, class Out> Out multiply(Product product, In a, In b, Out sums, int line) {
  const In operands[] = {a, b};
  hipsim_state.multiply(product, operands, sizeof(In), &sums, line);
  return sums;
}

template <class T, int count> using Vector __attribute__((vector_size(count * sizeof(T)))) = T;

}  // namespace hipsim

// The last three arguments broadcast between blocks and lanes, which is not emulated.
#define HIPSIM_MFMA(name, element, In, Out)                                                                         \
  inline hipsim::Vector<Out, 4> __builtin_amdgcn_mfma_##name(In a, In b, hipsim::Vector<Out, 4> sums, int cbsz,     \
                                                             int abid, int blgp, HIPSIM_LINE) {                     \
    if (cbsz || abid || blgp) __builtin_trap();                                                                     \
    return hipsim::multiply({hipsim::mfma, hipsim::element, hipsim::element}, a, b, sums, line);                    \
  }
#define HIPSIM_WMMA(name, element, In)                                                                              \
  inline hipsim::Vector<float, 8> __builtin_amdgcn_wmma_##name(hipsim::Vector<In, 16> a, hipsim::Vector<In, 16> b,  \
                                                               hipsim::Vector<float, 8> sums, HIPSIM_LINE) {        \
    return hipsim::multiply({hipsim::wmma, hipsim::element, hipsim::element}, a, b, sums, line);                    \
  }

#if defined(__gfx90a__) || defined(__gfx942__)
typedef hipsim::Vector<_Float16, 4> hipsim_halves;
typedef hipsim::Vector<short, 4> hipsim_shorts;
HIPSIM_MFMA(f32_16x16x16f16, float16, hipsim_halves, float)
HIPSIM_MFMA(f32_16x16x16bf16_1k, bfloat16, hipsim_shorts, float)
#endif

#ifdef __gfx90a__
HIPSIM_MFMA(i32_16x16x16i8, int8, int, int)
#endif

#ifdef __gfx942__
typedef hipsim::Vector<float, 2> hipsim_floats;
HIPSIM_MFMA(f32_16x16x8_xf32, tf32, hipsim_floats, float)
HIPSIM_MFMA(i32_16x16x32_i8, int8, long, int)
#endif

#ifdef __gfx1100__
HIPSIM_WMMA(f32_16x16x16_f16_w32, float16, _Float16)
HIPSIM_WMMA(f32_16x16x16_bf16_w32, bfloat16, short)

inline hipsim::Vector<int, 8> __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(
    bool signedA, hipsim::Vector<int, 4> a, bool signedB, hipsim::Vector<int, 4> b, hipsim::Vector<int, 8> sums, bool clamp, HIPSIM_LINE) {
  using namespace hipsim;
  if (clamp) __builtin_trap();  // not emulated
  return multiply({wmma, signedA ? int8 : uint8, signedB ? int8 : uint8}, a, b, sums, line);
}
#endif
