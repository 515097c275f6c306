// Attention for a few queries, as in decoding: a block takes one query. Each LANES threads take
// some keys through a running softmax of their own, straight from memory, and the block merges those.

constexpr int GROUPS = THREADS / LANES, AHEAD = 8;  // keys that a group has in flight
typedef Pack<Sum, VECTOR> Part;                     // a thread's, of a query, a key or a value

// Returns a thread's chunk of a line, as it is stored. Past the line's end it reads the start.
template <int OPERAND, class O> DEVICE auto read_line(const O& operand, const Offsets& line, const Axis& along, int start) {
  if (start >= along.length.size) start = 0;
  const Index stride = along.stride.of[OPERAND];
  return operand.read(line.of[OPERAND] + start * stride, stride, least<Index>(along.length.size - start, VECTOR));
}

KERNEL(THREADS) attention_row(const Geometry g OPERAND_PARAMETERS) {
  __shared__ Part all_sums[GROUPS][LANES];
  __shared__ Sum peaks[GROUPS], totals[GROUPS];
  const Operands o = OPERAND_ARGUMENTS;
  Index block = block_index();
  const Index query = g.tiles.take(block), values = g.values.length.size;
  const int group = threadIdx.x / LANES, start = threadIdx.x % LANES * VECTOR;
  await_earlier_kernels();
  if (block >= g.batch.count) return;

  const Offsets row = g.batch.locate(block).plus(g.queries.stride, query);
  const Index first_key = Index(blockIdx.y) * g.part_keys, end_key = least(first_key + g.part_keys, g.seen(query));
  const auto q = read_line<1>(o.operand1, row, g.depth, start);
  Part sums = {};
  Sum peak = LOWEST, total = 0;
  ROLLED for (Index first = first_key; first < end_key; first += GROUPS * AHEAD) {
    Pack<Stored2, VECTOR> k[AHEAD];
    Pack<Stored3, VECTOR> v[AHEAD];
    Inputs x[AHEAD];
    UNROLL for (int i = 0; i < AHEAD; i++) {
      const Offsets at = row.plus(g.keys.stride, least(first + i * GROUPS + group, end_key - 1));
      k[i] = read_line<2>(o.operand2, at, g.depth, start);
      v[i] = read_line<3>(o.operand3, at, g.values, start);
      x[i] = load_inputs<INPUTS_READ>(o, at, at, 1).at[0];
    }
    Sum scores[AHEAD], highest = peak;
    UNROLL for (int i = 0; i < AHEAD; i++) {
      Sum product = 0;
      UNROLL for (int e = 0; e < VECTOR; e++) {
        if (start + e < g.depth.length.size) product = multiply_add(widen(q.at[e]), widen(k[i].at[e]), product);
      }
      UNROLL for (int mask = 1; mask < LANES; mask *= 2) product += exchange(product, mask);
      scores[i] = value0(x[i], Results{product});
      if (first + i * GROUPS + group < end_key) highest = higher(highest, scores[i]);
    }
    const Sum factor = op_decay(peak - highest);
    peak = highest, total *= factor;
    UNROLL for (Sum& sum : sums.at) sum *= factor;
    UNROLL for (int i = 0; i < AHEAD; i++) {
      if (first + i * GROUPS + group >= end_key) break;
      const Sum weight = op_decay(scores[i] - peak);
      total += weight;
      UNROLL for (int e = 0; e < VECTOR; e++) sums.at[e] = multiply_add(weight, widen(v[i].at[e]), sums.at[e]);
    }
  }
  all_sums[group][start / VECTOR] = sums;
  if (start == 0) peaks[group] = peak, totals[group] = total;
  __syncthreads();

  const int value = threadIdx.x;
  if (value >= values) return;
  Sum sum = total = 0;
  UNROLL for (Sum other : peaks) peak = higher(peak, other);
  UNROLL for (int i = 0; i < GROUPS; i++) {
    const Sum factor = op_decay(peaks[i] - peak);
    total = multiply_add(factor, totals[i], total);
    sum = multiply_add(factor, all_sums[i][value / VECTOR].at[value % VECTOR], sum);
  }
  // A part of the keys leaves its sums undivided, with its peak and total after them.
  Stored0* out = o.operand0.base + (row.of[0] + Index(blockIdx.y) * g.part_stride);
  out[value * g.values.stride.of[0]] = narrow<Stored0>(SPLIT ? sum : total == 0 ? 0 : sum / total);
  if (SPLIT && value == 0) out[values] = narrow<Stored0>(peak), out[values + 1] = narrow<Stored0>(total);
}
