// An Attention's products in plain arithmetic. Sixteen neighbouring threads share
// their queries, and pass the weights to each other through shared memory.

struct Core {
  static constexpr int ACROSS = 16, DOWN = THREADS / ACROSS, CHUNK = TileQ::CHUNK;
  static constexpr int ROWS = TILE_M / DOWN, KEYS = TILE_N / ACROSS, VALUES = VALUE_WIDTH / ACROSS;
  static constexpr int RUN = least(VALUES & -VALUES, CHUNK);
  typedef Pack<Sum, CHUNK> Chunk;

  const int down = threadIdx.x / ACROSS, across = threadIdx.x % ACROSS;
  Sum scores[ROWS][KEYS], sums[ROWS][VALUES] = {};

  // The threads' shares are interleaved, so that a warp reads from all the banks.
  DEVICE int row(int i) const { return i * DOWN + down; }
  DEVICE int key(int j) const { return j * ACROSS + across; }
  DEVICE int value(int j) const { return (j / RUN * ACROSS + across) * RUN + j % RUN; }
  DEVICE Sum& score(int i, int j) { return scores[i][j]; }
  DEVICE Sum& sum(int i, int j) { return sums[i][j]; }
  static DEVICE bool shares_rows(int lane_mask) { return lane_mask < ACROSS; }

  DEVICE void clear_scores() {
    UNROLL for (int i = 0; i < ROWS * KEYS; i++) scores[i / KEYS][i % KEYS] = 0;
  }

  DEVICE void multiply_keys(Shared& shared) {
    _Pragma("unroll 4") for (int depth = 0; depth < DEPTH_WIDTH; depth += CHUNK) {
      Chunk k[KEYS];
      UNROLL for (int j = 0; j < KEYS; j++) k[j] = *(const Chunk*)shared.k.at(key(j), depth);
      UNROLL for (int i = 0; i < ROWS; i++) {
        const Chunk q = *(const Chunk*)shared.q.at(row(i), depth);
        UNROLL for (int e = 0; e < CHUNK; e++) {
          UNROLL for (int j = 0; j < KEYS; j++) scores[i][j] += q.at[e] * k[j].at[e];
        }
      }
    }
  }

  DEVICE void multiply_values(Shared& shared) {
    UNROLL for (int i = 0; i < ROWS; i++) {
      UNROLL for (int j = 0; j < KEYS; j++) *shared.weights.at(row(i), key(j)) = scores[i][j];
    }
    __syncthreads();
    _Pragma("unroll 2") for (int first = 0; first < TILE_N; first += CHUNK) {
      Chunk weights[ROWS];
      UNROLL for (int i = 0; i < ROWS; i++) weights[i] = *(const Chunk*)shared.weights.at(row(i), first);
      UNROLL for (int e = 0; e < CHUNK; e++) {
        UNROLL for (int j = 0; j < VALUES; j += RUN) {
          const auto v = *(const Pack<Sum, RUN>*)shared.v.at(value(j), first + e);
          UNROLL for (int i = 0; i < ROWS * RUN; i++) sums[i / RUN][j + i % RUN] += weights[i / RUN].at[e] * v.at[i % RUN];
        }
      }
    }
  }
};
