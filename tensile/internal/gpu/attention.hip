// Attention: a block takes TILE_M queries through the keys, TILE_N at a time, and
// keeps a running softmax. It computes VALUE_WIDTH of each query's values.
//
// The file before this one has the Core, which multiplies. A thread owns ROWS
// queries, and of each some KEYS scores and VALUES sums, the latter in runs of RUN.

// Combines x over the threads that share its rows.
template <class F> DEVICE Sum across_row(Sum x, F combine) {
  UNROLL for (int mask = 1; mask < WARP; mask *= 2) {
    if (Core::shares_rows(mask)) x = combine(x, exchange(x, mask));
  }
  return x;
}

// Turns the products into scores. Only a tile at the edge has keys that some query does not see.
DEVICE void score(Core& core, const Geometry& g, const Operands& o, const Offsets& head, Index first_query, Index first_key) {
  const Index queries = g.queries.length.size, keys = g.keys.length.size;
  Offsets down = g.queries.stride;
  UNROLL for (int i = 0; i < SLOTS; i++) {
    if (SAME_FOR_QUERIES >> i & 1) down.of[i] = 0;  // known now, so that the rows share one load
  }
  UNROLL for (int i = 0; i < Core::ROWS; i++) {
    const Offsets row = head.plus(down, least(first_query + core.row(i), queries - 1));
    UNROLL for (int j = 0; j < Core::KEYS; j++) {
      const Offsets at = row.plus(g.keys.stride, least(first_key + core.key(j), keys - 1));
      core.score(i, j) = value0(load_inputs<INPUTS_READ>(o, at, at).at[0], Results{core.score(i, j)});
    }
  }
  if (first_key + TILE_N <= g.seen(first_query)) return;
  UNROLL for (int i = 0; i < Core::ROWS; i++) {
    const Index seen = g.seen(first_query + core.row(i)) - first_key;
    UNROLL for (int j = 0; j < Core::KEYS; j++) {
      if (core.key(j) >= seen) core.score(i, j) = identity0();
    }
  }
}

struct Softmax {
  Sum peaks[Core::ROWS], totals[Core::ROWS] = {};  // a total is this thread's share

  DEVICE Softmax() {
    UNROLL for (Sum& peak : peaks) peak = LOWEST;
  }

  // Turns the scores into weights, and scales the earlier sums down to the new peak.
  DEVICE void weigh(Core& core) {
    UNROLL for (int i = 0; i < Core::ROWS; i++) {
      Sum peak = peaks[i];
      UNROLL for (int j = 0; j < Core::KEYS; j++) peak = higher(peak, core.score(i, j));
      peak = across_row(peak, [](Sum x, Sum y) { return higher(x, y); });
      const Sum factor = op_decay(peaks[i] - peak);
      peaks[i] = peak;
      totals[i] *= factor;
      UNROLL for (int j = 0; j < Core::VALUES; j++) core.sum(i, j) *= factor;
      UNROLL for (int j = 0; j < Core::KEYS; j++) totals[i] += core.score(i, j) = op_decay(core.score(i, j) - peak);
    }
  }
};

// Stores row i. A part of the keys leaves its sums undivided, with its peak and total after them.
DEVICE void store(Core& core, int i, Sum peak, Sum total, const Geometry& g, Stored0* row, Index first_value) {
  const Index values = g.values.length.size;
  const Sum scale = SPLIT ? 1 : total == 0 ? 0 : 1 / total;
  UNROLL for (int j = 0; j < Core::VALUES; j += Core::RUN) {
    const Index value = first_value + core.value(j);
    Pack<Stored0, Core::RUN> run;
    UNROLL for (int e = 0; e < Core::RUN; e++) {
      run.at[e] = narrow<Stored0>(core.sum(i, j + e) * scale);
      if (ACCESS0 != WIDE && value + e < values) row[(value + e) * g.values.stride.of[0]] = run.at[e];
    }
    if (ACCESS0 == WIDE && value < values) *(Pack<Stored0, Core::RUN>*)(row + value) = run;
  }
  if (SPLIT && first_value + core.value(0) == 0) {
    row[values] = narrow<Stored0>(peak);
    row[values + 1] = narrow<Stored0>(total);
  }
}

KERNEL(THREADS) attention(const Geometry g OPERAND_PARAMETERS) {
  DYNAMIC_SHARED(Shared, shared);
  const Operands o = OPERAND_ARGUMENTS;
  Index block = block_index();
  const Index first_value = g.slabs.take(block) * VALUE_WIDTH;
  const Index first_query = (g.tiles.size - 1 - g.tiles.take(block)) * TILE_M;  // causal order's longest go first
  await_earlier_kernels();
  if (block >= g.batch.count) return;

  const Offsets head = g.batch.locate(block);
  const Index queries = g.queries.length.size, first_key = Index(blockIdx.y) * g.part_keys;
  const Index end_key = least(first_key + g.part_keys, g.seen(first_query + TILE_M - 1));
  Loader<1, Stored1, TileQ, ACCESS1> q{o.operand1.base + head.of[1], g.queries, g.depth};
  Loader<2, Stored2, TileK, ACCESS2> k{o.operand2.base + head.of[2], g.keys, g.depth};
  Loader<3, Stored3, TileV, ACCESS3> v{o.operand3.base + head.of[3], g.keys, g.values};
  Core core;
  Softmax softmax;

  // V arrives while the block multiplies by K, and the next K while it multiplies by V.
  if (first_key < end_key) k.fetch(shared.k, first_key, 0);
  for (Index key = first_key; key < end_key; key += TILE_N) {
    if (DEEP || key == first_key) q.load(shared.q, first_query, 0);
    k.deposit(shared.k);
    await_tiles();
    v.fetch(shared.v, key, first_value);
    core.clear_scores();
    core.multiply_keys(shared);
    for (Index depth = DEPTH_WIDTH; DEEP && depth < g.depth.length.size; depth += DEPTH_WIDTH) {
      __syncthreads();
      q.load(shared.q, first_query, depth);
      k.load(shared.k, key, depth);
      await_tiles();
      core.multiply_keys(shared);
    }
    score(core, g, o, head, first_query, key);
    v.deposit(shared.v);
    await_tiles();
    if (key + TILE_N < end_key) k.fetch(shared.k, key + TILE_N, 0);
    softmax.weigh(core);
    core.multiply_values(shared);
  }

  Stored0* out = o.operand0.base + (head.of[0] + Index(blockIdx.y) * g.part_stride);
  UNROLL for (int i = 0; i < Core::ROWS; i++) {
    const Sum total = across_row(softmax.totals[i], [](Sum x, Sum y) { return x + y; });
    const Index query = first_query + core.row(i);
    if (query < queries) store(core, i, softmax.peaks[i], total, g, out + query * g.queries.stride.of[0], first_value);
  }
}
