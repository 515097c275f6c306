// Scatter: a thread has one element of the updates. Updates that COMBINE come
// sorted by index, and the first thread of an index applies all of its updates in
// their order. So there are no atomics, and results repeat to the bit.

struct Geometry {
  Loops<2> updates;
  Index size, stride;  // of the output's rows
};

KERNEL(THREADS) scatter(const Geometry g, Fault* faults, const i64 name, const i64* order OPERAND_PARAMETERS) {
  const Operands o = OPERAND_ARGUMENTS;
  const Axis rows = g.updates.axes[0], columns = g.updates.axes[1];
  Index turn = block_index() * THREADS + threadIdx.x;
  await_earlier_kernels();
  if (turn >= g.updates.count) return;

  const Index column = columns.length.take(turn);
  auto row_at = [&](Index i) { return COMBINE ? Index(order[i]) : i; };
  auto index_at = [&](Index i) { return o.operand2.base[row_at(i) * rows.stride.of[2]]; };
  auto update_at = [&](Index i) { return o.operand1.base[row_at(i) * rows.stride.of[1] + column * columns.stride.of[1]]; };
  const i64 index = index_at(turn);
  if (u64(index) >= u64(g.size)) return report(faults, 0, name, index, g.size);

  Stored0& out = o.operand0.base[Index(index) * g.stride + column * columns.stride.of[0]];
  if constexpr (!COMBINE) out = update_at(turn);
#define APPLY(i)                                                          \
  if (turn > 0 && index_at(turn - 1) == index) return;                    \
  Stored0 total = out;                                                    \
  for (; turn < rows.length.size && index_at(turn) == index; turn++) {    \
    total = narrow<Stored0>(combine0(widen(total), widen(update_at(turn)))); \
  }                                                                       \
  out = total;
  EACH_RESULT(APPLY)
}
