// Multiplies tiles on matrix cores. Each warp keeps PART_M × PART_N sums in
// registers, as 16 × 16 squares, over its slice of each tile's depth.
//
// The file before this one says how an architecture does a square:
//   DEPTH                  of one multiplication
//   Square                 a lane's share of the sums, in runs of SQUARE_RUN columns
//   square_row, _column    where each of those lies
//   load_fragment          a lane's share of 16 rows of a tile, DEPTH deep
//   multiply_square        adds the product of two fragments to a square
//   SIGNED_BYTES_ONLY      whether it lacks unsigned bytes

// Which of a tile's 16 rows a fragment's row i stands for; see mma.hip.
template <class Tile> constexpr bool INTERLEAVED = NVIDIA_ARCH && !Tile::K_MAJOR && sizeof(Stored1) == 1;
template <class Tile> DEVICE int tile_row(int i) { return INTERLEAVED<Tile> ? i % 8 * 2 + i / 8 : i; }

struct Core {
  static constexpr int RUN = INTERLEAVED<TileB> ? 1 : SQUARE_RUN, DOWN = PART_M / 16, ACROSS = PART_N / 16;
  static constexpr int WARPS_ACROSS = TILE_N / PART_N, WARPS = TILE_M / PART_M * WARPS_ACROSS;

  // An unsigned byte u goes to a signed instruction as u − 128. Then
  // Σ a·b = Σ a'·b' + 128·Σ b' + 128·Σ a' + 128²·depth, with the terms that apply.
  static constexpr bool SHIFT_A = SIGNED_BYTES_ONLY && SAME_TYPE<Stored1, u8>;
  static constexpr bool SHIFT_B = SIGNED_BYTES_ONLY && SAME_TYPE<Stored2, u8>;

  const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
  const int slice = warp / WARPS, top = warp % WARPS / WARPS_ACROSS * PART_M, left = warp % WARPS_ACROSS * PART_N;
  Square sums[DOWN][ACROSS] = {};
  Square sums_of_a[DOWN] = {}, sums_of_b[ACROSS] = {};
  u32 depth = 0;

  template <bool SHIFT> static DEVICE Fragment shifted(Fragment f) {
    UNROLL for (u32& word : f.at) word ^= SHIFT ? 0x80808080 : 0;
    return f;
  }

  DEVICE void multiply(TileA& tile_a, TileB& tile_b) {
    Fragment ones;
    UNROLL for (u32& word : ones.at) word = 0x01010101;
    UNROLL for (int step = 0; step < TILE_K / SLICES; step += DEPTH) {
      const int k = slice * (TILE_K / SLICES) + step;
      Fragment a[DOWN], b[ACROSS];
      UNROLL for (int i = 0; i < DOWN; i++) a[i] = shifted<SHIFT_A>(load_fragment<false>(tile_a, top + 16 * i, k, lane));
      UNROLL for (int j = 0; j < ACROSS; j++) b[j] = shifted<SHIFT_B>(load_fragment<true>(tile_b, left + 16 * j, k, lane));
      UNROLL for (int i = 0; i < DOWN; i++) {
        UNROLL for (int j = 0; j < ACROSS; j++) multiply_square(sums[i][j], a[i], b[j]);
      }
      if constexpr (SHIFT_B) {
        UNROLL for (int i = 0; i < DOWN; i++) multiply_square(sums_of_a[i], a[i], ones);
      }
      if constexpr (SHIFT_A) {
        UNROLL for (int j = 0; j < ACROSS; j++) multiply_square(sums_of_b[j], ones, b[j]);
      }
      depth += DEPTH;
    }
  }

  DEVICE Sum sum(int i, int j, int e) const {
    if constexpr (!SHIFT_A && !SHIFT_B) return sums[i][j].at[e];
    const u32 both = SHIFT_A && SHIFT_B ? 128 * depth : 0;
    return u32(sums[i][j].at[e]) + 128 * (u32(sums_of_a[i].at[e]) + u32(sums_of_b[j].at[e]) + both);
  }

  // Calls visit with the row, the first column and the sums of each run.
  template <class F> DEVICE void each_run(F visit) const {
    UNROLL for (int i = 0; i < DOWN; i++) {
      UNROLL for (int j = 0; j < ACROSS; j++) {
        UNROLL for (int first = 0; first < 256 / WARP; first += RUN) {
          Pack<Sum, RUN> run;
          UNROLL for (int e = 0; e < RUN; e++) run.at[e] = sum(i, j, first + e);
          const int row = tile_row<TileA>(square_row(lane, first)), column = tile_row<TileB>(square_column(lane, first));
          visit(top + 16 * i + row, left + 16 * j + column, run);
        }
      }
    }
  }
};
