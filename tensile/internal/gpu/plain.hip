// Multiplies tiles with plain arithmetic. Each thread keeps PART_M × PART_N sums
// in registers, over its slice of each tile's depth.

// The COUNT rows that a thread reads from a tile, 16 bytes at a time.
template <class Tile, int COUNT> struct Strip {
  static constexpr int WIDTH = Tile::K_MAJOR ? Tile::CHUNK : least(Tile::CHUNK, COUNT);
  static constexpr int RUN = Tile::K_MAJOR ? 1 : WIDTH;  // neighbouring rows
  static constexpr int OWNERS = Tile::ROWS / COUNT;
  Pack<Sum, WIDTH> held[COUNT / RUN];

  // The threads' runs are interleaved, so that a warp reads from all the banks.
  static DEVICE int row(int owner, int i) { return (i / RUN * OWNERS + owner) * RUN + i % RUN; }

  DEVICE void advance(Tile& tile, int owner, int first_k, int k) {
    if (Tile::K_MAJOR && k % WIDTH != 0) return;
    UNROLL for (int i = 0; i < COUNT; i += RUN) held[i / RUN] = *(const Pack<Sum, WIDTH>*)tile.at(row(owner, i), first_k + k);
  }

  DEVICE Sum get(int i, int k) const { return held[i / RUN].at[Tile::K_MAJOR ? k % WIDTH : i % RUN]; }
};

struct Core {
  typedef Strip<TileA, PART_M> StripA;
  typedef Strip<TileB, PART_N> StripB;
  static constexpr int RUN = StripB::RUN, DEPTH = TILE_K / SLICES, WORKERS = THREADS / SLICES;
  int slice, down, across;
  Sum sums[PART_M][PART_N] = {};

  // Each four lanes make a square, which shared memory serves at twice the rate of a line.
  DEVICE Core() {
    const int worker = threadIdx.x % WORKERS, square = worker / 4, squares_across = StripB::OWNERS / 2;
    slice = threadIdx.x / WORKERS;
    down = square / squares_across * 2 + worker / 2 % 2;
    across = square % squares_across * 2 + worker % 2;
  }

  DEVICE void multiply(TileA& tile_a, TileB& tile_b) {
    StripA a;
    StripB b;
    UNROLL for (int k = 0; k < DEPTH; k++) {
      a.advance(tile_a, down, slice * DEPTH, k);
      b.advance(tile_b, across, slice * DEPTH, k);
      UNROLL for (int i = 0; i < PART_M; i++) {
        UNROLL for (int n = 0; n < PART_N; n++) {
          const int j = i % 2 ? PART_N - 1 - n : n;  // back and forth, so that each product reuses an operand
          sums[i][j] = multiply_add(a.get(i, k), b.get(j, k), sums[i][j]);
        }
      }
    }
  }

  // Calls visit with the row, the first column and the sums of each run.
  template <class F> DEVICE void each_run(F visit) const {
    UNROLL for (int i = 0; i < PART_M; i++) {
      UNROLL for (int j = 0; j < PART_N; j += RUN) {
        Pack<Sum, RUN> run;
        UNROLL for (int e = 0; e < RUN; e++) run.at[e] = sums[i][j + e];
        visit(StripA::row(down, i), StripB::row(across, j), run);
      }
    }
  }
};
