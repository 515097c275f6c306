// NVIDIA's mma.sync, from sm_80 on. A square is two 16 × 8 multiplications, each
// 32 bytes deep.

constexpr int DEPTH = 32 / sizeof(Stored1), SQUARE_RUN = 2;
constexpr bool SIGNED_BYTES_ONLY = false;
typedef Pack<u32, 4> Fragment;
typedef Pack<Sum, 8> Square;

DEVICE int square_row(int lane, int e) { return lane / 4 + e / 2 % 2 * 8; }
DEVICE int square_column(int lane, int e) { return lane % 4 * 2 + e % 2 + e / 4 * 8; }

// Each register holds a quarter: 8 rows, 16 bytes deep, four lanes to a row.
// A's quarters go down the rows first, and B's along the depth.
template <bool IS_B, class Tile> DEVICE Fragment load_fragment(Tile& tile, int row, int k, int lane) {
  auto quarter_row = [=](int quarter) { return row + (IS_B ? quarter / 2 : quarter % 2) * 8; };
  auto quarter_k = [=](int quarter) { return k + (IS_B ? quarter % 2 : quarter / 2) * (DEPTH / 2); };
  Fragment f;
#define LOAD_MATRICES(how, line)                                               \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(f.at[0]), "=r"(f.at[1]), "=r"(f.at[2]), "=r"(f.at[3])     \
               : "r"(u32(__cvta_generic_to_shared(line)))                      \
               : "memory")
  if constexpr (Tile::K_MAJOR) {
    LOAD_MATRICES("", tile.at(quarter_row(lane / 8) + lane % 8, quarter_k(lane / 8)));
  } else if constexpr (sizeof(Stored1) == 4) {
    UNROLL for (int q = 0; q < 4; q++) f.at[q] = *(const u32*)tile.at(quarter_row(q) + lane / 4, quarter_k(q) + lane % 4);
  } else if constexpr (sizeof(Stored1) == 2) {
    LOAD_MATRICES(".trans", tile.at(quarter_row(lane / 8), quarter_k(lane / 8) + lane % 8));
  } else {
    // ldmatrix transposes only pairs of bytes. Two matrices give a lane four depths of
    // two neighbouring rows, so the even rows stand for the first eight, and the odd for the rest.
    LOAD_MATRICES(".trans", tile.at(row, k + lane / 16 * 16 + lane % 8 / 2 * 4 + lane / 8 % 2 * 2 + lane % 2));
    const Fragment pairs = f;
    UNROLL for (int q = 0; q < 4; q++) {
      const int first = quarter_k(q) == k ? 0 : 2;
      f.at[q] = __byte_perm(pairs.at[first], pairs.at[first + 1], quarter_row(q) == row ? 0x6420 : 0x7531);
    }
  }
  if constexpr (sizeof(Stored1) == 4) {  // the instruction would truncate
    UNROLL for (u32& word : f.at) asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(word) : "f"(bit_cast<f32>(word)));
  }
  return f;
}

template <class T> DEVICE void multiply_square(Pack<T, 8>& square, const Fragment& a, const Fragment& b) {
  UNROLL for (int half = 0; half < 2; half++) {
    T* d = square.at + 4 * half;
#define MMA(A, B, shape, types, sum)                                                                 \
  if constexpr (SAME_TYPE<Stored1, A> && SAME_TYPE<Stored2, B>)                                      \
  asm("mma.sync.aligned." shape ".row.col." types " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : sum(d[0]), sum(d[1]), sum(d[2]), sum(d[3])                                                   \
      : "r"(a.at[0]), "r"(a.at[1]), "r"(a.at[2]), "r"(a.at[3]), "r"(b.at[2 * half]), "r"(b.at[2 * half + 1]))
    MMA(f32, f32, "m16n8k8", "f32.tf32.tf32.f32", "+f");
    MMA(f16, f16, "m16n8k16", "f32.f16.f16.f32", "+f");
    MMA(bf16, bf16, "m16n8k16", "f32.bf16.bf16.f32", "+f");
    MMA(i8, i8, "m16n8k32", "s32.s8.s8.s32", "+r");
    MMA(i8, u8, "m16n8k32", "s32.s8.u8.s32", "+r");
    MMA(u8, i8, "m16n8k32", "s32.u8.s8.s32", "+r");
    MMA(u8, u8, "m16n8k32", "s32.u8.u8.s32", "+r");
  }
}
