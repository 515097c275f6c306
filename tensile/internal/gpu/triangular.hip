// Triangular: a block takes COLUMNS columns of B, and each thread one row of them.
// Row by row, a thread shares what A multiplies, and those below add it to their sums.

typedef Stored0 Number;
constexpr int AHEAD = 8;  // elements of its row of A that a thread loads together

struct Geometry {
  Loops<RANK> batch;
  Axis rows, depth, columns;
  Divisor panels;
};

template <class T> DEVICE T coefficient(T a) {
  if constexpr (CONJUGATE_A) a.im = -a.im;
  return a;
}

template <class O> DEVICE Number scaled(const O& o, Number x) {
  if constexpr (SLOTS > 2) return o.operand2.value * x;
  else return x;
}

KERNEL(MAX_ROWS) triangular(const Geometry g OPERAND_PARAMETERS) {
  const Operands o = OPERAND_ARGUMENTS;
  __shared__ Number shared[MAX_ROWS][COLUMNS];
  Index batch = block_index();
  const Index first = g.panels.take(batch) * COLUMNS;
  if (batch >= g.batch.count) return;
  const int n = g.rows.length.size, row = threadIdx.x, width = least<Index>(COLUMNS, g.columns.length.size - first);
  // Threads and columns past the end read the last again, and store nothing.
  const Offsets at = g.batch.locate(batch).plus(g.rows.stride, least(row, n - 1)).plus(g.columns.stride, first);
  Number* b = o.operand0.base + at.of[0];
  const Number* a = o.operand1.base + at.of[1];
  const Index b_step = g.columns.stride.of[0], a_step = g.depth.stride.of[1];
  await_earlier_kernels();

  const Number diagonal = UNIT_DIAGONAL ? Number{} : coefficient(a[least(row, n - 1) * a_step]);
  Number x[COLUMNS], sums[COLUMNS] = {};
  UNROLL for (int c = 0; c < COLUMNS; c++) x[c] = shared[row][c] = b[least(c, width - 1) * b_step];
  __syncthreads();

  ROLLED for (int start = 0; start < n; start += AHEAD) {
    Number factors[AHEAD];
    UNROLL for (int i = 0; i < AHEAD; i++) factors[i] = start + i < least(row, n - 1) ? coefficient(a[(start + i) * a_step]) : Number{};
    UNROLL for (int i = 0; i < AHEAD; i++) {
      const int k = start + i;
      if (k >= n) break;
      if constexpr (SOLVE) {
        if (row == k) {
          UNROLL for (int c = 0; c < COLUMNS; c++) {
            x[c] = scaled(o, x[c]) - sums[c];
            if constexpr (!UNIT_DIAGONAL) x[c] = op_div(x[c], diagonal);
            shared[k][c] = x[c];
          }
        }
        __syncthreads();
      }
      if (row <= k) continue;
      UNROLL for (int c = 0; c < COLUMNS; c++) sums[c] = multiply_add(factors[i], shared[k][c], sums[c]);
    }
  }

  UNROLL for (int c = 0; c < COLUMNS; c++) {
    if constexpr (!SOLVE) x[c] = scaled(o, UNIT_DIAGONAL ? sums[c] + x[c] : multiply_add(diagonal, x[c], sums[c]));
    if (row < n && c < width) b[c * b_step] = x[c];
  }
}
