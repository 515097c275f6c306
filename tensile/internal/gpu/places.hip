// Where a Contraction's tiles and elements lie. A and B are treated alike: each has
// rows (of M or of N) and a depth (K).

typedef Result0 Sum;

struct Slide {
  Divisor positions, taps;
  Index size, stride, dilation, before, image_stride;
};

struct Geometry {
  Loops<BATCH_RANK> batch;
  Axis m, n, k;
  Divisor tiles, stripe, stripe_height, last_stripe_height;  // see locate_tile
  Index last_stripe;
  Index part_depth, part_stride;  // of a split sum, and of its parts in C
  Divisor panel;                  // an unpacked B is one panel
  Index panel_stride, weights;    // the latter is how many elements of B to prefetch
  Divisor channels;
  Index channel_stride, image_stride;
  Slide slides[3];
};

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

// A packed B is weights, which come from main memory. The blocks together ask the cache for
// them while the kernel before still runs. Each has so many threads to spare for that.
DEVICE void prefetch_weights(const Geometry& g, const Operands& o, int thread, int threads) {
  constexpr int STEP = 64 / sizeof(Stored2), MOST_TURNS = 8;
  const i64 all = i64(gridDim.x) * gridDim.y * threads * STEP;
  i64 at = ((i64(blockIdx.y) * gridDim.x + blockIdx.x) * threads + thread) * STEP;
  ROLLED for (int turn = 0; turn < MOST_TURNS && at < g.weights; turn++, at += all) prefetch(o.operand2.base + at);
}

// An element lies at the sum of its row's Place and its depth's.
struct Place {
  Index offset;
  int position[3];  // in the image, for patches
};

struct MatrixA {
  static DEVICE Place row(const Geometry& g, Index m) { return {m * g.m.stride.of[1]}; }
  static DEVICE Place depth(const Geometry& g, Index k) { return {k * g.k.stride.of[1]}; }
  static DEVICE bool inside(const Geometry&, const Place&, const Place&) { return true; }
};

struct PanelsB {
  static DEVICE Place row(const Geometry& g, Index n) {
    const Index column = g.panel.take(n);
    return {n * g.panel_stride + column * g.n.stride.of[2]};
  }
  static DEVICE Place depth(const Geometry& g, Index k) { return {k * g.k.stride.of[2]}; }
  static DEVICE bool inside(const Geometry&, const Place&, const Place&) { return true; }
};

// A row is where a window starts, and a depth is a tap and a channel.
struct PatchesA {
  static DEVICE Place row(const Geometry& g, Index m) {
    Place p = {};
    UNROLL for (int i = SLIDES - 1; i >= 0; i--) {
      const Slide& s = g.slides[i];
      p.position[i] = s.positions.take(m) * s.stride - s.before;
      p.offset += p.position[i] * s.image_stride;
    }
    p.offset += m * g.image_stride;
    return p;
  }

  static DEVICE Place depth(const Geometry& g, Index k) {
    Place p = {g.channels.take(k) * g.channel_stride};
    UNROLL for (int i = SLIDES - 1; i >= 0; i--) {
      const Slide& s = g.slides[i];
      p.position[i] = (i == 0 ? k : s.taps.take(k)) * s.dilation;
      p.offset += p.position[i] * s.image_stride;
    }
    return p;
  }

  static DEVICE bool inside(const Geometry& g, const Place& row, const Place& depth) {
    bool all = true;
    UNROLL for (int i = 0; i < SLIDES; i++) all &= u32(row.position[i] + depth.position[i]) < u32(g.slides[i].size);
    return all;
  }
};

typedef Either<SLIDES != 0, PatchesA, MatrixA> ReaderA;
