// Levels: a block multiplies ROWS rows of A by COLUMNS columns of a quantised B. Its
// threads lie ACROSS the columns, and the rest take turns along k, WORDS rows of words each.

constexpr int ACROSS = COLUMNS / VECTOR, SLICES = THREADS / ACROSS, DEPTH = WORDS * WORD_LEVELS;

struct Geometry {
  Loops<BATCH_RANK> batch;
  Axis m, n, k;
  Divisor down, across;
  Panels b;
};

typedef Pack<f32, VECTOR> Sums;

// Returns a chunk of a row of A, with zeros past its end.
DEVICE Sums chunk_of_a(const Geometry& g, const Operands& o, Index row, Index k) {
  const Index stride = g.k.stride.of[1], left = RAGGED ? g.k.length.size - k : VECTOR;
  if (left <= 0) return {};
  Sums x = o.operand1.load(row + k * stride, stride, least<Index>(left, VECTOR));
  UNROLL for (int e = 0; e < VECTOR; e++) x.at[e] = e < left ? x.at[e] : 0;
  return x;
}

DEVICE void add_run(Sums (&totals)[ROWS], const Geometry& g, const Operands& o, const Index (&rows)[ROWS], const Run<WORDS>& run, Index first) {
  Sums sums[ROWS] = {};
  UNROLL for (int k = 0; k < DEPTH; k += VECTOR) {
    UNROLL for (int r = 0; r < ROWS; r++) {
      const Sums x = chunk_of_a(g, o, rows[r], first + k);
      UNROLL for (int e = 0; e < VECTOR; e++) {
        UNROLL for (int c = 0; c < VECTOR; c++) sums[r].at[c] += x.at[e] * run.centred(k + e, c);
      }
    }
  }
  UNROLL for (int r = 0; r < ROWS; r++) {
    UNROLL for (int c = 0; c < VECTOR; c++) totals[r].at[c] += sums[r].at[c] * run.scale(c);
  }
}

KERNEL(THREADS) levels(const Geometry g OPERAND_PARAMETERS) {
  const Operands o = OPERAND_ARGUMENTS;
  __shared__ Sums parts[THREADS / WARP][ROWS][ACROSS];
  Index batch = block_index();
  const Index top = g.down.take(batch) * ROWS;  // so blocks that read the same words run together
  const int chunk = threadIdx.x % ACROSS;
  const Index column = g.across.take(batch) * COLUMNS + chunk * VECTOR;
  await_earlier_kernels();
  if (batch >= g.batch.count) return;
  const Offsets origin = g.batch.locate(batch);
  Index rows[ROWS];
  UNROLL for (int r = 0; r < ROWS; r++) rows[r] = origin.of[1] + least(top + r, g.m.length.size - 1) * g.m.stride.of[1];

  Sums totals[ROWS] = {};
  Index k = threadIdx.x / ACROSS * DEPTH;
  if (k < g.k.length.size) {
    Run<WORDS> next(g.b, o.operand2.base, k / WORD_LEVELS, column);
    ROLLED for (; k < g.k.length.size; k += SLICES * DEPTH) {
      const Run<WORDS> run = next;
      if (const Index later = k + SLICES * DEPTH; later < g.k.length.size) next = Run<WORDS>(g.b, o.operand2.base, later / WORD_LEVELS, column);
      add_run(totals, g, o, rows, run, k);
    }
  }

  UNROLL for (int r = 0; r < ROWS; r++) {
    UNROLL for (int mask = ACROSS; mask < WARP; mask *= 2) {
      UNROLL for (f32& total : totals[r].at) total += exchange(total, mask);
    }
    if (threadIdx.x % WARP < ACROSS) parts[threadIdx.x / WARP][r][chunk] = totals[r];
  }
  __syncthreads();
  const int r = threadIdx.x / ACROSS, count = least<Index>(VECTOR, g.n.length.size - column);
  if (r >= ROWS || top + r >= g.m.length.size || count <= 0) return;
  const Offsets at = origin.plus(g.m.stride, top + r).plus(g.n.stride, column);
  const Chunk inputs = load_inputs<INPUTS_READ>(o, at, g.n.stride, count);
  Sums total = {};
  UNROLL for (int warp = 0; warp < THREADS / WARP; warp++) {
    UNROLL for (int c = 0; c < VECTOR; c++) total.at[c] += parts[warp][r][chunk].at[c];
  }
  store_outputs(o, at, g.n.stride, inputs, [&](int e) { return Results{total.at[e]}; }, count);
}
