// Contraction: a block computes one tile of C, or one part of its sums. STAGES
// tiles of A and B circle through shared memory, so that copies run ahead of the Core.

// The sums leave through shared memory too, a band of lines at a time. That adds
// up the slices, lets any Core share one short epilogue, and makes its accesses wide.
constexpr int LINES = STORE_ALONG_M ? TILE_N : TILE_M, LINE = STORE_ALONG_M ? TILE_M : TILE_N;
constexpr int BAND = LINES / BANDS;

union Shared {
  struct {
    TileA a[STAGES];
    TileB b[STAGES];
  } tiles;
  alignas(16) Sum sums[SLICES][BAND][LINE + SUMS_PADDING];
};
static_assert(sizeof(Shared) == SHARED_BYTES, "the launch must provide the shared memory");

struct Corner { Index m, n; };

// Tiles are numbered down the columns of a stripe of rows, so that the blocks which
// run together share most of what they read.
DEVICE Corner locate_tile(const Geometry& g, Index tile) {
  Index stripe = tile, column = g.stripe.take(stripe);
  const Index row = stripe == g.last_stripe ? g.last_stripe_height.take(column) : g.stripe_height.take(column);
  return {(stripe * g.stripe_height.size + row) * TILE_M, column * TILE_N};
}

// A bound is linear, so a tile reaches inside it only if one of its corners does.
DEVICE bool outside_bound(const Geometry& g, const Operands& o, const Offsets& origin, Corner corner) {
  bool outside = BOUNDED;
  UNROLL for (int i = 0; i < 4; i++) {
    const Index m = least(corner.m + i / 2 * (TILE_M - 1), g.m.length.size - 1);
    const Index n = least(corner.n + i % 2 * (TILE_N - 1), g.n.length.size - 1);
    outside = outside && !inside_bound(o, origin.plus(g.m.stride, m).plus(g.n.stride, n));
  }
  return outside;
}

DEVICE void accumulate(Core& core, Shared& shared, LoaderA& a, LoaderB& b, Index first_k, Index end_k) {
  auto& tiles = shared.tiles;
  if constexpr (LOOP == 1) {
    Index k = first_k;
    ROLLED for (int stage = 0; stage < STAGES - 1; stage++, k += TILE_K) {
      a.fetch(tiles.a[stage], k, end_k);
      b.fetch(tiles.b[stage], k, end_k);
      close_copy_group();
      a.deposit(tiles.a[stage]);
      b.deposit(tiles.b[stage]);
    }
    ROLLED for (int ready = 0, filling = STAGES - 1; k < end_k + (STAGES - 1) * TILE_K; k += TILE_K) {
      await_copy_groups<STAGES - 2>();
      __syncthreads();
      a.fetch(tiles.a[filling], k, end_k);
      b.fetch(tiles.b[filling], k, end_k);
      close_copy_group();
      core.multiply(tiles.a[ready], tiles.b[ready]);
      a.deposit(tiles.a[filling]);
      b.deposit(tiles.b[filling]);
      filling = ready;
      ready = ready + 1 == STAGES ? 0 : ready + 1;
    }
    await_copy_groups<0>();
    return;
  }
  // The first turns only fill the pipeline.
  int filling = 0, ready = 1;
  ROLLED for (Index k = first_k; k < end_k + (STAGES - 1) * TILE_K; k += TILE_K) {
    await_copy_groups<STAGES - 2>();
    __syncthreads();
    if (k < end_k) {
      a.fetch(tiles.a[filling], k, end_k);
      b.fetch(tiles.b[filling], k, end_k);
    }
    close_copy_group();
    if (k >= first_k + (STAGES - 1) * TILE_K) core.multiply(tiles.a[ready], tiles.b[ready]);
    if (k < end_k) {
      a.deposit(tiles.a[filling]);
      b.deposit(tiles.b[filling]);
    }
    filling = ready;
    ready = ready + 1 == STAGES ? 0 : ready + 1;
  }
}

DEVICE void share_band(const Core& core, Shared& shared, int band) {
  core.each_run([&](int m, int n, const Pack<Sum, Core::RUN>& run) {
    auto& sums = shared.sums[core.slice];
    if constexpr (STORE_ALONG_M) {
      UNROLL for (int e = 0; e < Core::RUN; e++) {
        if (BANDS == 1 || (n + e) / BAND == band) sums[(n + e) % BAND][m] = run.at[e];
      }
    } else if (BANDS == 1 || m / BAND == band) {
      *(Pack<Sum, Core::RUN>*)&sums[m % BAND][n] = run;
    }
  });
}

DEVICE void store_band(const Geometry& g, const Operands& o, const Shared& shared, Offsets origin, Corner corner, int band) {
  constexpr int CHUNKS = LINE / VECTOR, STEP = THREADS / CHUNKS;
  constexpr int TOGETHER = least(4, (BAND + STEP - 1) / STEP);  // chunks whose inputs are in flight
  const Axis &down = STORE_ALONG_M ? g.n : g.m, &along = STORE_ALONG_M ? g.m : g.n;
  const int start = threadIdx.x % CHUNKS * VECTOR;
  const Index top = (STORE_ALONG_M ? corner.n : corner.m) + band * BAND;
  const Index left = (STORE_ALONG_M ? corner.m : corner.n) + start;
  const int lines = least<Index>(BAND, down.length.size - top), count = least<Index>(VECTOR, along.length.size - left);
  if (count <= 0) return;
  origin = origin.plus(along.stride, left);

  ROLLED for (int first = threadIdx.x / CHUNKS; first < lines; first += TOGETHER * STEP) {
    Chunk x[TOGETHER];
    UNROLL for (int i = 0; i < TOGETHER; i++) {
      x[i] = load_inputs<INPUTS_READ>(o, origin.plus(down.stride, top + least(first + i * STEP, lines - 1)), along.stride, count);
    }
    UNROLL for (int i = 0; i < TOGETHER; i++) {
      const int line = first + i * STEP;
      if (line >= lines) break;
      auto total = *(const Pack<Sum, VECTOR>*)&shared.sums[0][line][start];
      UNROLL for (int slice = 1; slice < SLICES; slice++) {
        const auto more = *(const Pack<Sum, VECTOR>*)&shared.sums[slice][line][start];
        UNROLL for (int e = 0; e < VECTOR; e++) total.at[e] = combine0(total.at[e], more.at[e]);
      }
      store_outputs(o, origin.plus(down.stride, top + line), along.stride, x[i], [&](int e) { return Results{total.at[e]}; }, count);
    }
  }
}

KERNEL(THREADS) contraction(const Geometry g OPERAND_PARAMETERS) {
  const Operands o = OPERAND_ARGUMENTS;
  DYNAMIC_SHARED(Shared, shared);
  Index batch = block_index();
  const Corner corner = locate_tile(g, g.tiles.take(batch));
  if (batch >= g.batch.count) return;
  Offsets origin = g.batch.locate(batch);
  if (outside_bound(g, o, origin, corner)) return;
  origin.of[0] += blockIdx.y * g.part_stride;
  const Index first_k = blockIdx.y * g.part_depth, end_k = least(first_k + g.part_depth, g.k.length.size);

  Core core;
  LoaderA a(g, o.operand1.base + origin.of[1], corner.m, g.m.length.size);
  LoaderB b(g, o.operand2.base + origin.of[2], corner.n, g.n.length.size);
  await_earlier_kernels();
  accumulate(core, shared, a, b, first_k, end_k);

  ROLLED for (int band = 0; band < BANDS; band++) {
    __syncthreads();
    share_band(core, shared, band);
    __syncthreads();
    store_band(g, o, shared, origin, corner, band);
  }
}
