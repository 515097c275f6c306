// AMD's MFMA, on CDNA 2 and later, with 64 lanes. Sixteen lanes cover the rows,
// and the four such groups share out the depth.

#ifdef __gfx90a__
constexpr int WORDS = sizeof(Stored1) == 1 ? 1 : 2;
#else
constexpr int WORDS = 2;
#endif

constexpr int DEPTH = 4 * WORDS * 4 / sizeof(Stored1), SQUARE_RUN = 4;
constexpr bool SIGNED_BYTES_ONLY = true;
typedef Pack<u32, WORDS> Fragment;
typedef Pack<Sum, 4> Square;

// The instruction gives a lane four rows of one column. With its operands
// exchanged, those are four columns of one row, which can be stored together.
DEVICE int square_row(int lane, int) { return lane % 16; }
DEVICE int square_column(int lane, int e) { return lane / 16 * 4 + e; }

template <bool IS_B, class Tile> DEVICE Fragment load_fragment(Tile& tile, int row, int k, int lane) {
  return read_depths<WORDS>(tile, row + lane % 16, k + lane / 16 * (DEPTH / 4));
}

template <class S, class F> DEVICE void multiply_square(S& square, const F& a, const F& b) {
  typedef _Float16 Halves __attribute__((vector_size(8)));
  typedef i16 Shorts __attribute__((vector_size(8)));
  typedef f32 Floats __attribute__((vector_size(16)));
  typedef f32 Pair __attribute__((vector_size(8)));
  typedef i32 Integers __attribute__((vector_size(16)));
#define MFMA(name, In, Out) \
  square = bit_cast<S>(__builtin_amdgcn_mfma_##name(bit_cast<In>(b), bit_cast<In>(a), bit_cast<Out>(square), 0, 0, 0))
  if constexpr (SAME_TYPE<Stored1, f16>) MFMA(f32_16x16x16f16, Halves, Floats);
  else if constexpr (SAME_TYPE<Stored1, bf16>) MFMA(f32_16x16x16bf16_1k, Shorts, Floats);
#ifdef __gfx90a__
  else MFMA(i32_16x16x16i8, i32, Integers);
#else
  else if constexpr (SAME_TYPE<Stored1, f32>) MFMA(f32_16x16x8_xf32, Pair, Floats);
  else MFMA(i32_16x16x32_i8, long, Integers);
#endif
}
