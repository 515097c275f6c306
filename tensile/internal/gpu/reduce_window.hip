// ReduceWindow: a thread makes every pass over the taps of one chunk of the outputs.
// The last three slots count the chunk's position along each path.

struct Path { Axis image; Index before; };

struct Geometry {
  Loops<RANK> loops;
  Path paths[3];  // those that the problem lacks come last, with one tap
};

template <int A, int B> constexpr int GCD = GCD<B, A % B>;
template <int A> constexpr int GCD<A, 0> = A;

// Visits the taps of path P and those after it. A tap outside the image is visited
// too, at position 0, so that no branch comes between the loads.
template <int P, class F> DEVICE void each_tap(const Geometry& g, const Offsets& at, bool inside, F visit) {
  if constexpr (P == 3) {
    visit(at, inside);
  } else {
    constexpr int TAPS = P == 0 ? TAPS0 : P == 1 ? TAPS1 : TAPS2;
    constexpr int STRIDE = P == 0 ? STRIDE0 : P == 1 ? STRIDE1 : STRIDE2;
    constexpr int DILATION = P == 0 ? DILATION0 : P == 1 ? DILATION1 : DILATION2;
    // Of a transposed window's taps, one in every PERIOD lands on a position of the image.
    constexpr int PERIOD = TRANSPOSED ? STRIDE / GCD<STRIDE, DILATION> : 1;
    constexpr int STEP = TRANSPOSED ? -DILATION / GCD<STRIDE, DILATION> : DILATION;
    constexpr int COUNT = (TAPS + PERIOD - 1) / PERIOD, CANDIDATES = TAPS < PERIOD ? TAPS : PERIOD;

    const Path& path = g.paths[P];
    const Index position = at.of[SLOTS - 3 + P];
    Index first_tap = 0, start = position * STRIDE - path.before;
    if constexpr (TRANSPOSED) {
      first_tap = TAPS;
      for (int t = 0; t < CANDIDATES; t++) {
        if ((position + path.before - t * DILATION) % STRIDE == 0) first_tap = t;
      }
      start = (position + path.before - first_tap * DILATION) / STRIDE;
    }
    auto tap = [&](Index i) {
      const Index pixel = start + i * STEP;
      const bool here = first_tap + i * PERIOD < TAPS && pixel >= 0 && pixel < path.image.length.size;
      Offsets moved = at;
      UNROLL for (int j = 0; j < SLOTS; j++) {
        if (AT_TAP >> j & 1) moved.of[j] += (here ? pixel : 0) * path.image.stride.of[j];
      }
      each_tap<P + 1>(g, moved, inside && here, visit);
    };
    if constexpr (COUNT <= 7 && (P > 0 || i64(TAPS0) * TAPS1 <= 27 / TAPS2)) {
      UNROLL for (int i = 0; i < COUNT; i++) tap(i);
    } else {
      ROLLED for (Index i = 0; i < COUNT; i++) tap(i);
    }
  }
}

KERNEL(THREADS) reduce_window(const Geometry g OPERAND_PARAMETERS) {
  const Operands o = OPERAND_ARGUMENTS;
  const Index step = block_index() * THREADS + threadIdx.x;
  await_earlier_kernels();
  if (step >= g.loops.count) return;

  const Offsets at = g.loops.locate(step);
  const Offsets& stride = g.loops.element;
  Results r[VECTOR] = {};
#define PASS(i)                                                                                       \
  UNROLL for (Results& each : r) each.r##i = identity##i();                                           \
  if constexpr (!EMPTY_IMAGE) {                                                                       \
    each_tap<0>(g, at, true, [&](const Offsets& tap, bool inside) {                                   \
      const Chunk x = load_inputs<VALUE##i##_READS>(o, tap, stride);                                  \
      UNROLL for (int e = 0; e < VECTOR; e++) {                                                       \
        r[e].r##i = inside ? combine##i(r[e].r##i, value##i(x.at[e], r[e])) : r[e].r##i;              \
      }                                                                                               \
    });                                                                                               \
  }
  EACH_RESULT(PASS)
  store_outputs(o, at, stride, load_inputs<INPUTS_READ & ~AT_TAP>(o, at, stride), [&](int e) { return r[e]; });
}
