// Contraction on Hopper. A block stays for tile after tile of C. Its first four warps
// fill a ring of stages, and each further four multiply PART_M rows; so the next
// tile's copies run under this one's epilogue.

constexpr int GROUP = 4 * WARP, CONSUMERS = TILE_M / PART_M;

// What the copy engine cannot take goes through a Loader.
constexpr bool ENGINE_A = MAPPED_A && ACCESS1 == WIDE, ENGINE_B = MAPPED_B && ACCESS2 == WIDE;
constexpr bool LOADERS = !ENGINE_A || !ENGINE_B;

struct Shared {
  TileA a[STAGES];
  TileB b[STAGES];
  Piece pieces[4 * CONSUMERS][PIECES];
  Barrier full[STAGES], empty[STAGES], filled[4 * CONSUMERS];
};
static_assert(sizeof(Shared) == SHARED_BYTES, "the launch must provide the shared memory");

struct Ring {
  u32 stage = 0, parity = 0;

  DEVICE void advance() {
    if (++stage == STAGES) stage = 0, parity ^= 1;
  }
};

// The boxes of one operand's tiles, for one job.
template <class Tile> struct Boxes {
  static constexpr int COUNT = Tile::K_MAJOR ? 1 : Tile::ROWS / 64;
  int row[COUNT], layer[COUNT];

  DEVICE void copy(const TensorMap& map, Tile& tile, Barrier& full, int k) const {
    UNROLL for (int i = 0; i < COUNT; i++) {
      map.copy_box(tile.at(64 * i, 0), full, Tile::K_MAJOR ? k : row[i], Tile::K_MAJOR ? row[i] : k, layer[i]);
    }
  }

  // The rows are pixels, or in a gradient of weights the depth is.
  DEVICE void unfold(const TensorMap& map, const Unfolding& unfolding, Tile& tile, Barrier& full, int k) const {
    UNROLL for (int i = 0; i < COUNT; i++) {
      int pixel[4], tap[4];
      unfolding.locate(Tile::K_MAJOR ? row[i] : k, Tile::K_MAJOR ? k : row[i], pixel, tap);
      map.copy_patches(tile.at(64 * i, 0), full, pixel, tap);
    }
  }
};

DEVICE void produce(const Plan& plan, const Operands& o, const Mapped& mapped_a, const Mapped& mapped_b, Shared& shared) {
  const Geometry& g = plan.geometry;
  // One thread cannot work out patches as fast as the engine copies them, so warps take turns.
  constexpr int STARTERS = LOADERS ? 1 : least(STAGES, 4);
  const int warp = LOADERS ? 0 : __shfl_sync(~0u, threadIdx.x / WARP, 0);
  const bool starts = LOADERS ? threadIdx.x == 0 : threadIdx.x % WARP == 0 && warp < STARTERS;
  if (!LOADERS && !starts) return;
  Ring ring;
  each_job(g, o, [&](const Job& job) {
    LoaderA a(g, o.operand1.base + job.origin.of[1], job.corner.m, g.m.length.size);
    LoaderB b(g, o.operand2.base + job.origin.of[2], job.corner.n, g.n.length.size);
    Boxes<TileA> boxes_a;
    Boxes<TileB> boxes_b;
    UNROLL for (int i = 0; i < boxes_a.COUNT; i++) {
      boxes_a.row[i] = job.corner.m + 64 * i;
      boxes_a.layer[i] = mapped_a.layer(job.origin.of[1]);
    }
    UNROLL for (int i = 0; i < boxes_b.COUNT; i++) {
      Index panel = job.corner.n + 64 * i;
      boxes_b.row[i] = g.panel_stride != 0 ? g.panel.take(panel) : panel;
      boxes_b.layer[i] = mapped_b.layer(job.origin.of[2]) + (g.panel_stride != 0 ? panel : 0);
    }

    await_earlier_kernels();  // as late as can be; after the first time it costs nothing
    ROLLED for (Index k = job.first_k; k < job.end_k; k += TILE_K, ring.advance()) {
      if (ring.stage % STARTERS != warp) continue;
      TileA& tile_a = shared.a[ring.stage];
      TileB& tile_b = shared.b[ring.stage];
      Barrier& full = shared.full[ring.stage];
      shared.empty[ring.stage].await(ring.parity ^ 1);
      if (starts) {
        full.arrive_expecting(ENGINE_A * sizeof(TileA) + ENGINE_B * sizeof(TileB));
        if constexpr (ENGINE_B) boxes_b.copy(mapped_b.map, tile_b, full, k);
        if constexpr (ENGINE_A && SLIDES == 0) boxes_a.copy(mapped_a.map, tile_a, full, k);
        if constexpr (ENGINE_A && SLIDES != 0) boxes_a.unfold(mapped_a.map, plan.unfolding, tile_a, full, k);
      }
      if constexpr (!ENGINE_A) a.fetch(tile_a, k, job.end_k), a.deposit(tile_a);
      if constexpr (!ENGINE_B) b.fetch(tile_b, k, job.end_k), b.deposit(tile_b);
      if constexpr (!LoaderA::ASYNC || !LoaderB::ASYNC) __threadfence_block();
      if constexpr (LOADERS) full.arrive_after_copies();
    }
  });
  close_copy_group();
  await_copy_groups<0>();
}

DEVICE void consume(const Geometry& g, const Operands& o, const Mapped& out, const Mapped& in, Shared& shared) {
  const int warp = __shfl_sync(~0u, threadIdx.x / WARP - 4, 0), top = warp / 4 * PART_M;  // the shuffle shows it to be uniform
  auto release = [&](u32 stage) {
    if (threadIdx.x % WARP == 0) shared.empty[stage].arrive();
  };
  Writer writer{g, o, out, in, shared.pieces[warp], shared.filled[warp], top + warp % 4 * 16};
  Ring ring;
  bool first_job = true;
  each_job(g, o, [&](const Job& job) {
    // The last job's stores need a little time to leave the pieces.
    const Index claim_k = first_job ? -1 : job.first_k + least<Index>(2, (job.end_k - job.first_k - 1) / TILE_K) * TILE_K;
    await_earlier_kernels();
    if (FROM_PIECE != 0 && first_job) writer.claim(job, 0);
    first_job = false;
    writer.load_columns(job);
    Core core;
    u32 previous = 0;
    ROLLED for (Index k = job.first_k; k < job.end_k; k += TILE_K, ring.advance()) {
      shared.full[ring.stage].await(ring.parity);
      if constexpr (LOADERS) publish_shared_memory();
      core.start(shared.a[ring.stage], shared.b[ring.stage], top, k == job.first_k);
      core.await_all_but_last();
      if (k != job.first_k) release(previous);
      if (FROM_PIECE != 0 && k == claim_k) writer.claim(job, 0);
      previous = ring.stage;
    }
    core.await_all();
    release(previous);
    writer.store(job, core);
    // After the loop, this would make the compiler disregard the consumers' extra registers.
    if (job.last) await_stored_boxes();
  });
}

// The producer hands the consumers the registers that it does not need.
constexpr int EVEN_REGISTERS = 65536 / RESIDENT / THREADS / 8 * 8, PRODUCER_REGISTERS = LOADERS ? 72 : CONSUMERS == 3 ? 32 : 40;
constexpr int CONSUMER_REGISTERS = least((EVEN_REGISTERS * (CONSUMERS + 1) - PRODUCER_REGISTERS) / CONSUMERS / 8 * 8, 232);

RESIDENT_KERNEL(THREADS, RESIDENT)
hopper(const __grid_constant__ Plan plan, const __grid_constant__ TensorMap map_c, const __grid_constant__ TensorMap map_a,
       const __grid_constant__ TensorMap map_b, const __grid_constant__ TensorMap map_in OPERAND_PARAMETERS) {
  const Operands o = OPERAND_ARGUMENTS;
  extern __shared__ Shared dynamic[];
  Shared& shared = dynamic[0];
  if (threadIdx.x == 0) {
    if (shared_address(&shared) % alignof(Shared) != 0) __trap();
    if constexpr (ENGINE_A) map_a.prefetch();
    if constexpr (ENGINE_B) map_b.prefetch();
    if constexpr (ENGINE_C) map_c.prefetch();
    if constexpr (FROM_PIECE != 0) map_in.prefetch();
    for (Barrier& full : shared.full) full.start(1 + LOADERS * GROUP);
    for (Barrier& empty : shared.empty) empty.start(4 * CONSUMERS);
    for (Barrier& filled : shared.filled) filled.start(1);
    publish_shared_memory();
  }
  __syncthreads();
  if (threadIdx.x < GROUP) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(PRODUCER_REGISTERS));
    produce(plan, o, {map_a, plan.layer_strides[1]}, {map_b, plan.layer_strides[2]}, shared);
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(CONSUMER_REGISTERS));
    prefetch_weights(plan.geometry, o, threadIdx.x - GROUP, THREADS - GROUP);
    if constexpr (BOUNDED) await_earlier_kernels();  // a block may have no job, and must not end before they do
    consume(plan.geometry, o, {map_c, plan.layer_strides[0]}, {map_in, plan.layer_strides[3]}, shared);
  }
}
