// Contraction on Hopper. A block stays for tile after tile of C. Its first four warps
// fill a ring of stages, and each further four multiply PART_M rows; so the next
// tile's copies run under this one's epilogue.

constexpr int GROUP = 4 * WARP, CONSUMERS = TILE_M / PART_M;

// The copy engine takes an aligned matrix. Patches and the rest go through a Loader.
constexpr bool ENGINE_A = MAPPED_A && ACCESS1 == WIDE, ENGINE_B = MAPPED_B && ACCESS2 == WIDE;
constexpr bool LOADERS = !ENGINE_A || !ENGINE_B;

// A warp turns its sums into rows through one of these, 16 × 64 at a time.
struct Piece {
  alignas(16) Sum sums[16 * 64];

  // The permutation keeps both the writes and the reads on different banks.
  DEVICE Sum* at(int row, int column) { return sums + row * 64 + (column ^ column / 32 * 4 ^ row % 4 * 8); }
};

struct Shared {
  TileA a[STAGES];
  TileB b[STAGES];
  Piece pieces[4 * CONSUMERS];
  Barrier full[STAGES], empty[STAGES];
};
static_assert(sizeof(Shared) == SHARED_BYTES, "the launch must provide the shared memory");

struct Ring {
  u32 stage = 0, parity = 0;

  DEVICE void advance() {
    if (++stage == STAGES) stage = 0, parity ^= 1;
  }
};

struct Job {
  Corner corner;
  Offsets origin;
  Index first_k, end_k;
};

template <class F> DEVICE void each_job(const Geometry& g, const Operands& o, F visit) {
  const Index first_k = blockIdx.y * g.part_depth, end_k = least(first_k + g.part_depth, g.k.length.size);
  ROLLED for (Index tile = blockIdx.x; tile < g.batch.count * g.tiles.size; tile += gridDim.x) {
    Index batch = tile;
    const Corner corner = locate_tile(g, g.tiles.take(batch));
    const Offsets origin = g.batch.locate(batch);
    if (!outside_bound(g, o, origin, corner)) visit(Job{corner, origin, first_k, end_k});
  }
}

// A map's third dimension has a layer for each matrix of the batch, or each panel.
struct LayerStrides { Index a, b; };

// The boxes of one operand's tiles, for one job.
template <class Tile> struct Boxes {
  static constexpr int COUNT = Tile::K_MAJOR ? 1 : Tile::ROWS / 64;
  int row[COUNT], layer[COUNT];

  DEVICE void copy(const TensorMap& map, Tile& tile, Barrier& full, int k) const {
    UNROLL for (int i = 0; i < COUNT; i++) {
      map.copy_box(tile.at(64 * i, 0), full, Tile::K_MAJOR ? k : row[i], Tile::K_MAJOR ? row[i] : k, layer[i]);
    }
  }
};

DEVICE void produce(const Geometry& g, const Operands& o, const TensorMap& map_a, const TensorMap& map_b,
                    LayerStrides strides, Shared& shared) {
  if (!LOADERS && threadIdx.x != 0) return;
  Ring ring;
  each_job(g, o, [&](const Job& job) {
    LoaderA a(g, o.operand1.base + job.origin.of[1], job.corner.m, g.m.length.size);
    LoaderB b(g, o.operand2.base + job.origin.of[2], job.corner.n, g.n.length.size);
    Boxes<TileA> boxes_a;
    Boxes<TileB> boxes_b;
    UNROLL for (int i = 0; i < boxes_a.COUNT; i++) {
      boxes_a.row[i] = job.corner.m + 64 * i;
      boxes_a.layer[i] = job.origin.of[1] / strides.a;
    }
    UNROLL for (int i = 0; i < boxes_b.COUNT; i++) {
      Index panel = job.corner.n + 64 * i;
      boxes_b.row[i] = g.panel_stride != 0 ? g.panel.take(panel) : panel;
      boxes_b.layer[i] = job.origin.of[2] / strides.b + (g.panel_stride != 0 ? panel : 0);
    }

    ROLLED for (Index k = job.first_k; k < job.end_k; k += TILE_K, ring.advance()) {
      TileA& tile_a = shared.a[ring.stage];
      TileB& tile_b = shared.b[ring.stage];
      Barrier& full = shared.full[ring.stage];
      shared.empty[ring.stage].await(ring.parity ^ 1);
      if (threadIdx.x == 0) {
        full.arrive_expecting(ENGINE_A * sizeof(TileA) + ENGINE_B * sizeof(TileB));
        if constexpr (ENGINE_A) boxes_a.copy(map_a, tile_a, full, k);
        if constexpr (ENGINE_B) boxes_b.copy(map_b, tile_b, full, k);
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

DEVICE void store_part(const Geometry& g, const Operands& o, const Job& job, const Core& core, Piece& piece, int top) {
  constexpr int ACROSS = TILE_N / 64;
  const int lane = threadIdx.x % WARP;
  ROLLED for (int turn = 0; turn < Core::DOWN * ACROSS; turn++) {
    __syncwarp();
    UNROLL for (int i = 0; i < Core::DOWN * ACROSS; i++) {  // registers cannot be indexed at run time
      if (i != turn) continue;
      const Sum* sums = core.sums[i / ACROSS] + i % ACROSS * 32;
      UNROLL for (int e = 0; e < 32; e += 2) {
        *(Pack<Sum, 2>*)piece.at(lane / 4 + e % 4 * 4, e / 4 * 8 + lane % 4 * 2) = {{sums[e], sums[e + 1]}};
      }
    }
    __syncwarp();
    const Index m = job.corner.m + top + turn / ACROSS * 64, n = job.corner.n + turn % ACROSS * 64;
    store_sums<16, 64, WARP>(g, o, job.origin, m, n, lane, [&](int row, int column) {
      Pack<Pack<Sum, 4>, VECTOR / 4> sums;
      UNROLL for (int i = 0; i < VECTOR / 4; i++) sums.at[i] = *(const Pack<Sum, 4>*)piece.at(row, column + 4 * i);
      return bit_cast<Pack<Sum, VECTOR>>(sums);
    });
  }
}

DEVICE void consume(const Geometry& g, const Operands& o, Shared& shared) {
  const int warp = __shfl_sync(~0u, threadIdx.x / WARP - 4, 0), top = warp / 4 * PART_M;  // the shuffle shows it to be uniform
  auto release = [&](u32 stage) {
    if (threadIdx.x % WARP == 0) shared.empty[stage].arrive();
  };
  Ring ring;
  each_job(g, o, [&](const Job& job) {
    Core core;
    u32 previous = 0;
    ROLLED for (Index k = job.first_k; k < job.end_k; k += TILE_K, ring.advance()) {
      shared.full[ring.stage].await(ring.parity);
      if constexpr (LOADERS) publish_shared_memory();
      core.start(shared.a[ring.stage], shared.b[ring.stage], top, k == job.first_k);
      core.await_all_but_last();
      if (k != job.first_k) release(previous);
      previous = ring.stage;
    }
    core.await_all();
    release(previous);
    Job part = job;
    part.origin.of[0] += blockIdx.y * g.part_stride;
    store_part(g, o, part, core, shared.pieces[warp], top + warp % 4 * 16);
  });
}

// The producer hands the consumers the registers that it does not need.
constexpr int EVEN_REGISTERS = 65536 / RESIDENT / THREADS / 8 * 8, PRODUCER_REGISTERS = LOADERS ? 72 : 40;
constexpr int CONSUMER_REGISTERS = least((EVEN_REGISTERS * (CONSUMERS + 1) - PRODUCER_REGISTERS) / CONSUMERS / 8 * 8, 232);

RESIDENT_KERNEL(THREADS, RESIDENT)
hopper(const Geometry g, const __grid_constant__ TensorMap map_a, const __grid_constant__ TensorMap map_b,
       const LayerStrides strides OPERAND_PARAMETERS) {
  const Operands o = OPERAND_ARGUMENTS;
  extern __shared__ Shared dynamic[];
  Shared& shared = dynamic[0];
  if (threadIdx.x == 0) {
    if (shared_address(&shared) % alignof(Shared) != 0) __trap();
    if constexpr (ENGINE_A) map_a.prefetch();
    if constexpr (ENGINE_B) map_b.prefetch();
    for (Barrier& full : shared.full) full.start(1 + LOADERS * GROUP);
    for (Barrier& empty : shared.empty) empty.start(4 * CONSUMERS);
    publish_shared_memory();
  }
  __syncthreads();
  await_earlier_kernels();
  if (threadIdx.x < GROUP) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(PRODUCER_REGISTERS));
    produce(g, o, map_a, map_b, strides, shared);
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(CONSUMER_REGISTERS));
    consume(g, o, shared);
  }
}
