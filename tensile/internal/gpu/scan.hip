// Scan: LANES threads share a row, and each has a stretch of it. A thread totals
// its stretch, learns the total of those before it, and walks the stretch again.

struct Geometry {
  Loops<RANK> rows;
  Axis along;
  Index stretch;
};

KERNEL(THREADS) scan(const Geometry g OPERAND_PARAMETERS) {
  const Operands o = OPERAND_ARGUMENTS;
  const int lane = threadIdx.x % LANES;
  const Index wanted = block_index() * (THREADS / LANES) + threadIdx.x / LANES;
  const Offsets row = g.rows.locate(least(wanted, g.rows.count - 1));
  // Threads past the last row have nothing to do, but must reach the barriers.
  const Index first = lane * g.stretch, end = wanted < g.rows.count ? least(first + g.stretch, g.along.length.size) : 0;
  auto x = [&](Index i) { return widen(o.operand1.base[row.of[1] + i * g.along.stride.of[1]]); };
  await_earlier_kernels();

  Result0 total = identity0();
  if constexpr (LANES > 1) {
    __shared__ Result0 totals[THREADS];
    for (Index i = first; i < end; i++) total = combine0(total, x(i));
    for (int reach = 1; reach < LANES; reach *= 2) {
      totals[threadIdx.x] = total;
      __syncthreads();
      if (lane >= reach) total = combine0(totals[threadIdx.x - reach], total);
      __syncthreads();
    }
    totals[threadIdx.x] = total;
    __syncthreads();
    total = identity0();
    if (lane > 0) total = totals[threadIdx.x - 1];
  }
  for (Index i = first; i < end; i++) {
    total = combine0(total, x(i));
    o.operand0.base[row.of[0] + i * g.along.stride.of[0]] = narrow<Stored0>(total);
  }
}
