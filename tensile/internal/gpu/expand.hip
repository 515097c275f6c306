// Expand: a thread turns a row of words of a quantised B, for VECTOR columns, into plain elements.

struct Geometry {
  Divisor across;
  Index depth;
  Panels b;
};

KERNEL(THREADS) expand(const Geometry g OPERAND_PARAMETERS) {
  const Operands o = OPERAND_ARGUMENTS;
  Index row = block_index() * THREADS + threadIdx.x;
  const Index column = g.across.take(row) * VECTOR, first = row * WORD_LEVELS;
  await_earlier_kernels();
  if (first >= g.depth) return;
  const Run<1> run(g.b, o.operand1.base, row, column);
  UNROLL for (int k = 0; k < WORD_LEVELS; k++) {
    Pack<Stored0, VECTOR> x;
    UNROLL for (int c = 0; c < VECTOR; c++) x.at[c] = narrow<Stored0>(run.centred(k, c) * run.scale(c));
    if (first + k < g.depth) o.operand0.write(x, (first + k) * g.across.size * VECTOR + column, 1);
  }
}
