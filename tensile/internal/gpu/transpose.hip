// A Map whose TURNED inputs are contiguous down the output's columns. A block
// reads a square of each by columns into shared memory, and computes it by rows,
// so that both sides are coalesced.

struct Geometry {
  Loops<RANK> planes;
  Divisor across, down;  // squares in a plane
  Axis rows, columns;
};

KERNEL(THREADS) transpose(const Geometry g OPERAND_PARAMETERS) {
  const Operands o = OPERAND_ARGUMENTS;
  constexpr int STEP = THREADS / SIDE;
  // The odd pitch spreads a column over all the banks.
#define SQUARE(i) __shared__ Compute<Stored##i> square##i[TURNED >> i & 1 ? SIDE * (SIDE + 1) : 1];
  EACH_INPUT(SQUARE)

  Index block = block_index();
  const Index left = g.across.take(block) * SIDE, top = g.down.take(block) * SIDE;
  const int fast = threadIdx.x % SIDE, slow = threadIdx.x / SIDE;
  await_earlier_kernels();
  if (block >= g.planes.count) return;
  const Offsets plane = g.planes.locate(block);
  const Index last_row = g.rows.length.size - 1, last_column = g.columns.length.size - 1;
  auto locate = [&](int row, int column) {
    return plane.plus(g.rows.stride, least(top + row, last_row)).plus(g.columns.stride, least(left + column, last_column));
  };

  UNROLL for (int i = 0; i < SIDE / STEP; i++) {
    const int row = fast, column = slow + i * STEP;
    const Chunk x = load_inputs<TURNED>(o, locate(row, column), {});
#define PUT(i) if constexpr (TURNED >> i & 1) square##i[row * (SIDE + 1) + column] = x.at[0].x##i;
    EACH_INPUT(PUT)
  }
  __syncthreads();
  UNROLL for (int i = 0; i < SIDE / STEP; i++) {
    const int row = slow + i * STEP, column = fast;
    if (top + row > last_row || left + column > last_column) continue;
    const Offsets at = locate(row, column);
    Chunk x = load_inputs<INPUTS_READ & ~TURNED>(o, at, {});
#define GET(i) if constexpr (TURNED >> i & 1) x.at[0].x##i = square##i[row * (SIDE + 1) + column];
    EACH_INPUT(GET)
    store_outputs(o, at, {}, x, [](int) { return Results{}; });
  }
}
