// An Attention's products on matrix cores. Each warp has queries of its own, and
// keeps their scores and sums as 16 × 16 squares; matrix.hip says what describes those.

struct Core {
  static constexpr int DOWN = TILE_M / (THREADS / WARP) / 16, RUN = SQUARE_RUN;
  // A lane's share of a square. Its runs go down the rows, and then across.
  static constexpr int SQUARE_ROWS = RUN == 1 ? 8 : 4 / RUN, SQUARE_COLUMNS = 256 / WARP / SQUARE_ROWS;
  static constexpr int ROWS = DOWN * SQUARE_ROWS, KEYS = TILE_N / 16 * SQUARE_COLUMNS, VALUES = VALUE_WIDTH / 16 * SQUARE_COLUMNS;

  const int lane = threadIdx.x % WARP, top = threadIdx.x / WARP * DOWN * 16;
  Square scores[DOWN][TILE_N / 16], sums[DOWN][VALUE_WIDTH / 16] = {};

  static DEVICE int element(int i, int j) { return (j % SQUARE_COLUMNS / RUN * SQUARE_ROWS + i % SQUARE_ROWS) * RUN + j % RUN; }
  DEVICE int row(int i) const { return top + i / SQUARE_ROWS * 16 + square_row(lane, element(i, 0)); }
  DEVICE int key(int j) const { return j / SQUARE_COLUMNS * 16 + square_column(lane, element(0, j)); }
  DEVICE int value(int j) const { return key(j); }
  DEVICE Sum& score(int i, int j) { return scores[i / SQUARE_ROWS][j / SQUARE_COLUMNS].at[element(i, j)]; }
  DEVICE Sum& sum(int i, int j) { return sums[i / SQUARE_ROWS][j / SQUARE_COLUMNS].at[element(i, j)]; }
  static DEVICE bool shares_rows(int lane_mask) { return square_row(lane_mask, 0) == 0; }

  DEVICE void clear_scores() {
    UNROLL for (int i = 0; i < DOWN; i++) {
      UNROLL for (Square& square : scores[i]) square = {};
    }
  }

  // Adds a·b to each square, where b is a tile from depth k on.
  template <int ACROSS, class Tile> DEVICE void multiply(Square (&squares)[DOWN][ACROSS], const Fragment (&a)[DOWN], Tile& b, int k) const {
    UNROLL for (int j = 0; j < ACROSS; j++) {
      const Fragment fragment = load_fragment<true>(b, 16 * j, k, lane);
      UNROLL for (int i = 0; i < DOWN; i++) multiply_square(squares[i][j], a[i], fragment);
    }
  }

  DEVICE void multiply_keys(Shared& shared) {
    UNROLL for (int depth = 0; depth < DEPTH_WIDTH; depth += DEPTH) {
      Fragment q[DOWN];
      UNROLL for (int i = 0; i < DOWN; i++) q[i] = load_fragment<false>(shared.q, top + 16 * i, depth, lane);
      multiply(scores, q, shared.k, depth);
    }
  }

  // Where a lane has as much of a fragment as of a square, it has the same part.
  static constexpr bool WEIGHTS_IN_REGISTERS = 2 * sizeof(Fragment) == sizeof(Square);

  DEVICE Fragment weights(Shared& shared, int i, int j) const {
    if constexpr (!WEIGHTS_IN_REGISTERS) return load_fragment<false>(shared.weights, top + 16 * i, 16 * j, lane);
    Fragment f;
    UNROLL for (int e = 0; e < 128 / WARP; e++) f.at[e] = narrow_pair<Stored1>(scores[i][j].at[2 * e], scores[i][j].at[2 * e + 1]);
    return f;
  }

  DEVICE void multiply_values(Shared& shared) {
    if constexpr (!WEIGHTS_IN_REGISTERS) {
      UNROLL for (int i = 0; i < ROWS; i++) {
        UNROLL for (int j = 0; j < KEYS; j++) *shared.weights.at(row(i), key(j)) = narrow<Stored1>(score(i, j));
      }
      __syncthreads();
    }
    UNROLL for (int j = 0; j < TILE_N / 16; j++) {
      Fragment p[DOWN];
      UNROLL for (int i = 0; i < DOWN; i++) p[i] = weights(shared, i, j);
      multiply(sums, p, shared.v, 16 * j);
    }
  }
};
