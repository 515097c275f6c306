// AMD's WMMA, on RDNA 3, with 32 lanes. A lane holds the whole depth of a row,
// and the two halves of the warp hold the same.

constexpr int DEPTH = 16, WORDS = DEPTH * sizeof(Stored1) / 4, SQUARE_RUN = 1;
constexpr bool SIGNED_BYTES_ONLY = false;
typedef Pack<u32, WORDS> Fragment;
typedef Pack<Sum, 8> Square;

DEVICE int square_row(int lane, int e) { return 2 * e + lane / 16; }
DEVICE int square_column(int lane, int) { return lane % 16; }

template <bool IS_B, class Tile> DEVICE Fragment load_fragment(Tile& tile, int row, int k, int lane) {
  return read_depths<WORDS>(tile, row + lane % 16, k);
}

template <class S, class F> DEVICE void multiply_square(S& square, const F& a, const F& b) {
  typedef _Float16 Halves __attribute__((vector_size(32)));
  typedef i16 Shorts __attribute__((vector_size(32)));
  typedef i32 Bytes __attribute__((vector_size(16)));
  typedef f32 Floats __attribute__((vector_size(32)));
  typedef i32 Integers __attribute__((vector_size(32)));
#define WMMA(name, ...) square = bit_cast<S>(__builtin_amdgcn_wmma_##name##_w32(__VA_ARGS__))
  if constexpr (SAME_TYPE<Stored1, f16>) {
    WMMA(f32_16x16x16_f16, bit_cast<Halves>(a), bit_cast<Halves>(b), bit_cast<Floats>(square));
  } else if constexpr (SAME_TYPE<Stored1, bf16>) {
    WMMA(f32_16x16x16_bf16, bit_cast<Shorts>(a), bit_cast<Shorts>(b), bit_cast<Floats>(square));
  } else {
    constexpr bool SIGNED_A = SAME_TYPE<Stored1, i8>, SIGNED_B = SAME_TYPE<Stored2, i8>, SATURATE = false;
    WMMA(i32_16x16x16_iu8, SIGNED_A, bit_cast<Bytes>(a), SIGNED_B, bit_cast<Bytes>(b), bit_cast<Integers>(square), SATURATE);
  }
}
