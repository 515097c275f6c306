// Triangular: a block takes COLUMNS columns of B, and each thread one row of them. It goes
// along A a panel of STEP columns at a time. The rows that a panel multiplies are shared,
// and solved for by a thread to each column; then those below add them to their sums.

typedef Stored0 Number;
constexpr int STEP = sizeof(Number) == 16 ? 8 : 16;

struct Geometry {
  Loops<RANK> batch;
  Axis rows, depth, columns;
  Divisor panels;
};

struct Shared {
  Pack<Number, COLUMNS> x[STEP];
  Number panel[STEP][MAX_ROWS + 1];  // the padding serves a thread that writes along the depth
};

template <class T> DEVICE T coefficient(T a) {
  if constexpr (CONJUGATE_A) a.im = -a.im;
  return a;
}

template <class O> DEVICE Number scaled(const O& o, Number x) {
  if constexpr (SLOTS > 2) return o.operand2.value * x;
  else return x;
}

// A thread's share of the next panel. Neighbouring threads read neighbouring memory.
struct Loader {
  const Geometry& g;
  const Number* a;
  Number fetched[STEP];

  DEVICE int row(int i) const { return ALONG_DEPTH ? (i * blockDim.x + threadIdx.x) / STEP : threadIdx.x; }
  DEVICE int depth(int i) const { return ALONG_DEPTH ? threadIdx.x % STEP : i; }

  DEVICE void fetch(int start) {
    UNROLL for (int i = 0; i < STEP; i++) {
      const int k = start + depth(i);
      const bool exists = k + UNIT_DIAGONAL <= row(i) && row(i) < g.rows.length.size;
      fetched[i] = exists ? a[row(i) * g.rows.stride.of[1] + k * g.depth.stride.of[1]] : Number{};
    }
  }

  DEVICE void deposit(Shared& shared) const {
    UNROLL for (int i = 0; i < STEP; i++) shared.panel[depth(i)][row(i)] = coefficient(fetched[i]);
  }
};

// Solves one column of the shared rows. Those past the end may become anything.
DEVICE void substitute(Shared& shared, int start, int column) {
  Number x[STEP], sums[STEP] = {};
  UNROLL for (int k = 0; k < STEP; k++) x[k] = shared.x[k].at[column];
  UNROLL for (int k = 0; k < STEP; k++) {
    x[k] = x[k] - sums[k];
    if constexpr (!UNIT_DIAGONAL) x[k] = op_div(x[k], shared.panel[k][start + k]);
    UNROLL for (int i = k + 1; i < STEP; i++) sums[i] = multiply_add(shared.panel[k][start + i], x[k], sums[i]);
  }
  UNROLL for (int k = 0; k < STEP; k++) shared.x[k].at[column] = x[k];
}

KERNEL(MAX_ROWS) triangular(const Geometry g OPERAND_PARAMETERS) {
  const Operands o = OPERAND_ARGUMENTS;
  __shared__ Shared shared;
  Index batch = block_index();
  const Index first = g.panels.take(batch) * COLUMNS;
  if (batch >= g.batch.count) return;
  const int n = g.rows.length.size, row = threadIdx.x, width = least<Index>(COLUMNS, g.columns.length.size - first);
  const Offsets origin = g.batch.locate(batch);
  // Threads and columns past the end read the last again, and store nothing.
  Number* b = o.operand0.base + origin.plus(g.rows.stride, least(row, n - 1)).plus(g.columns.stride, first).of[0];
  const Index b_step = g.columns.stride.of[0];
  Loader a{g, o.operand1.base + origin.of[1]};
  await_earlier_kernels();

  a.fetch(0);
  Pack<Number, COLUMNS> x, sums = {};
  UNROLL for (int c = 0; c < COLUMNS; c++) x.at[c] = b[least(c, width - 1) * b_step];

  ROLLED for (int start = 0; start < n; start += STEP) {
    const bool multiplied = row / STEP * STEP == start;
    a.deposit(shared);
    UNROLL for (int c = 0; c < COLUMNS; c++) {
      if (multiplied) shared.x[row - start].at[c] = SOLVE ? scaled(o, x.at[c]) - sums.at[c] : x.at[c];
    }
    __syncthreads();
    a.fetch(start + STEP);
    if constexpr (SOLVE) {
      if (multiplied && row - start < COLUMNS) substitute(shared, start, row - start);
      __syncthreads();
      if (multiplied) x = shared.x[row - start];
    }
    if (row >= start + (SOLVE ? STEP : 0)) {
      UNROLL for (int k = 0; k < STEP; k++) {
        if (!SOLVE && start + k + UNIT_DIAGONAL > row) break;  // or an infinity there would spread upwards
        const Number factor = shared.panel[k][row];
        const auto known = shared.x[k];
        UNROLL for (int c = 0; c < COLUMNS; c++) sums.at[c] = multiply_add(factor, known.at[c], sums.at[c]);
      }
    }
    __syncthreads();
  }

  UNROLL for (int c = 0; c < COLUMNS; c++) {
    if constexpr (!SOLVE) x.at[c] = scaled(o, UNIT_DIAGONAL ? sums.at[c] + x.at[c] : sums.at[c]);
    if (row < n && c < width) b[c * b_step] = x.at[c];
  }
}
