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

DEVICE void accumulate(Core& core, Shared& shared, LoaderA& a, LoaderB& b, Index first_k, Index end_k) {
  // A copy past the end writes zeros. If it is cheap, that is better than a branch in the loop.
  constexpr bool CHEAP = ACCESS1 == WIDE && ACCESS2 == WIDE;
  auto& tiles = shared.tiles;
  auto fetch = [&](int stage, Index k) {
    if (CHEAP || k < end_k) {
      a.fetch(tiles.a[stage], k, end_k);
      b.fetch(tiles.b[stage], k, end_k);
    }
    close_copy_group();
  };
  auto deposit = [&](int stage, Index k) {
    if (CHEAP || k < end_k) {
      a.deposit(tiles.a[stage]);
      b.deposit(tiles.b[stage]);
    }
  };

  Index k = first_k;
  ROLLED for (int stage = 0; stage < STAGES - 1; stage++, k += TILE_K) {
    fetch(stage, k);
    deposit(stage, k);
  }
  ROLLED for (int ready = 0, filling = STAGES - 1; k < end_k + (STAGES - 1) * TILE_K; k += TILE_K) {
    await_copy_groups<STAGES - 2>();
    __syncthreads();
    fetch(filling, k);
    core.multiply(tiles.a[ready], tiles.b[ready]);
    deposit(filling, k);
    filling = ready;
    ready = ready + 1 == STAGES ? 0 : ready + 1;
  }
  await_copy_groups<0>();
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

DEVICE Pack<Sum, VECTOR> add_slices(const Shared& shared, int line, int start) {
  auto total = *(const Pack<Sum, VECTOR>*)&shared.sums[0][line][start];
  UNROLL for (int slice = 1; slice < SLICES; slice++) {
    const auto more = *(const Pack<Sum, VECTOR>*)&shared.sums[slice][line][start];
    UNROLL for (int e = 0; e < VECTOR; e++) total.at[e] = combine0(total.at[e], more.at[e]);
  }
  return total;
}

RESIDENT_KERNEL(THREADS, RESIDENT) contraction(const Geometry g OPERAND_PARAMETERS) {
  const Operands o = OPERAND_ARGUMENTS;
  DYNAMIC_SHARED(Shared, shared);
  prefetch_weights(g, o, threadIdx.x, THREADS);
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

  const Index top = STORE_ALONG_M ? corner.n : corner.m, left = STORE_ALONG_M ? corner.m : corner.n;
  ROLLED for (int band = 0; band < BANDS; band++) {
    __syncthreads();
    share_band(core, shared, band);
    __syncthreads();
    store_sums<BAND, LINE, THREADS>(g, o, origin, top + band * BAND, left, threadIdx.x,
                                    [&](int line, int start) { return add_slices(shared, line, start); });
  }
}
