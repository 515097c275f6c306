// NVIDIA's mma.sync for float64. A lane holds one depth of rows g and g + 8, where
// g is its number divided by four.

constexpr int DEPTH = 4, SQUARE_RUN = 2;
constexpr bool SIGNED_BYTES_ONLY = false;
typedef Pack<u32, 4> Fragment;
typedef Pack<f64, 8> Square;

DEVICE int square_row(int lane, int e) { return lane / 4 + e / 2 % 2 * 8; }
DEVICE int square_column(int lane, int e) { return lane % 4 * 2 + e % 2 + e / 4 * 8; }

template <bool IS_B, class Tile> DEVICE Fragment load_fragment(Tile& tile, int row, int k, int lane) {
  return bit_cast<Fragment>(Pack<f64, 2>{{*tile.at(row + lane / 4, k + lane % 4), *tile.at(row + lane / 4 + 8, k + lane % 4)}});
}

DEVICE void multiply_square(Square& square, const Fragment& a_words, const Fragment& b_words) {
  const auto a = bit_cast<Pack<f64, 2>>(a_words), b = bit_cast<Pack<f64, 2>>(b_words);
  UNROLL for (int half = 0; half < 2; half++) {
    f64* d = square.at + 4 * half;
#if NVIDIA_ARCH >= 900
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
        : "d"(a.at[0]), "d"(a.at[1]), "d"(b.at[half]));
#else
    UNROLL for (int i = 0; i < 2; i++) {
      asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
          : "+d"(d[2 * i]), "+d"(d[2 * i + 1])
          : "d"(a.at[i]), "d"(b.at[half]));
    }
#endif
  }
}
