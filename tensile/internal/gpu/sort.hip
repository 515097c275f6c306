// Sort: a merge sort of positions, in which a launch merges FAN sorted runs into
// one. A thread has one element, and finds its place by a binary search in each
// of the other runs. Only the first count elements of any run are kept.

struct Geometry {
  Loops<RANK> rows;
  Axis along;
  Index count;
};

typedef Compute<Stored1> Key;

DEVICE bool smaller(Key a, Key b) { return a < b || (b != b && a == a); }

DEVICE bool precedes(Key a, Index a_position, Key b, Index b_position) {
  if (smaller(a, b)) return !DESCENDING;
  if (smaller(b, a)) return DESCENDING;
  return a_position < b_position;
}

KERNEL(THREADS) sort(const Geometry g, const Index* from, Index* to, const i64 run_length OPERAND_PARAMETERS) {
  const Operands o = OPERAND_ARGUMENTS;
  const Index length = g.along.length.size, run = run_length;
  Index row = block_index() * THREADS + threadIdx.x;
  const Index slot = g.along.length.take(row), rank = slot % run;
  await_earlier_kernels();
  if (row >= g.rows.count || rank >= g.count) return;

  const Offsets at = g.rows.locate(row);
  auto position_at = [&](Index i) { return run == 1 ? i : from[row * length + i]; };
  auto key_at = [&](Index position) { return widen(o.operand1.base[at.of[1] + position * g.along.stride.of[1]]); };
  const Index position = position_at(slot), first = slot - slot % (run * FAN), end = least(first + run * FAN, length);
  const Key key = key_at(position);

  Index place = rank;
  for (Index start = first; start < end && place < g.count; start += run) {
    if (start == slot - rank) continue;
    Index low = 0, high = least(least(run, g.count), end - start);
    while (low < high) {
      const Index middle = (low + high) / 2, other = position_at(start + middle);
      if (precedes(key_at(other), other, key, position)) low = middle + 1;
      else high = middle;
    }
    place += low;
  }
  if (place >= g.count) return;
  if (run * FAN < length) to[row * length + first + place] = position;
  else o.operand0.base[at.of[0] + place * g.along.stride.of[0]] = position;
}
