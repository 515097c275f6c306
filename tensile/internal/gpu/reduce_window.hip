// ReduceWindow: a thread makes every pass over the taps of one chunk of the outputs.
// The last three slots count the chunk's position along each path.
//
// A chunk may lie along a path: the RUN, which is otherwise -1. Its elements then share
// taps, which the thread reads once, in aligned pieces of PIECE pixels.

struct Path { Axis image; Index before; };

struct Geometry {
  Loops<RANK> loops;
  Path paths[3];  // those that the problem lacks come last, with one tap
};

template <int A, int B> constexpr int GCD = GCD<B, A % B>;
template <int A> constexpr int GCD<A, 0> = A;

template <int P> constexpr int TAPS_OF = P == 0 ? TAPS0 : P == 1 ? TAPS1 : TAPS2;
template <int P> constexpr int STRIDE_OF = P == 0 ? STRIDE0 : P == 1 ? STRIDE1 : STRIDE2;
template <int P> constexpr int DILATION_OF = P == 0 ? DILATION0 : P == 1 ? DILATION1 : DILATION2;

// Moves the operands that are read at the tap to a pixel along a path.
DEVICE Offsets at_pixel(Offsets at, const Path& path, Index pixel) {
  UNROLL for (int j = 0; j < SLOTS; j++) {
    if (AT_TAP >> j & 1) at.of[j] += pixel * path.image.stride.of[j];
  }
  return at;
}

// Visits the taps of path P and those after it, but for the RUN. A tap outside the image is visited too,
// at position 0, so that no branch comes between the loads.
template <int P, class F> DEVICE void each_tap(const Geometry& g, const Offsets& at, bool inside, F visit) {
  if constexpr (P == 3) {
    visit(at, inside);
  } else if constexpr (P == RUN) {
    each_tap<P + 1>(g, at, inside, visit);
  } else {
    constexpr int TAPS = TAPS_OF<P>, STRIDE = STRIDE_OF<P>, DILATION = DILATION_OF<P>;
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
      each_tap<P + 1>(g, at_pixel(at, path, here ? pixel : 0), inside && here, visit);
    };
    if constexpr (COUNT <= 7 && (P > 0 || i64(TAPS0) * TAPS1 <= 27 / TAPS2)) {
      UNROLL for (int i = 0; i < COUNT; i++) tap(i);
    } else {
      ROLLED for (Index i = 0; i < COUNT; i++) tap(i);
    }
  }
}

DEVICE constexpr int floor_div(int x, int y) { return (x < 0 ? x - y + 1 : x) / y; }

// Calls visit with an element's number, its inputs at a tap, and whether that is inside, for each
// element of a chunk and each of its taps along the RUN. It takes the others' taps as at has them.
template <u32 READS, class F> DEVICE void each_element(const Geometry& g, const Operands& o, const Offsets& at, bool inside, F visit) {
  if constexpr (RUN < 0) {
    const Chunk x = load_inputs<READS>(o, at, g.loops.element);
    UNROLL for (int e = 0; e < VECTOR; e++) visit(e, x.at[e], inside);
  } else {
    constexpr int P = RUN < 0 ? 0 : RUN, STRIDE = STRIDE_OF<P>, DILATION = DILATION_OF<P>, REACH = (TAPS_OF<P> - 1) * DILATION;
    // The pixels that the chunk reaches, counted from the origin.
    constexpr int LOW = TRANSPOSED ? -floor_div(REACH - RUN_PAD, STRIDE) : -RUN_PAD;
    constexpr int HIGH = TRANSPOSED ? (VECTOR - 1 + RUN_PAD) / STRIDE : (VECTOR - 1) * STRIDE + REACH - RUN_PAD;
    const Path& path = g.paths[P];
    const Index position = at.of[SLOTS - 3 + P], origin = TRANSPOSED ? position / STRIDE : position * STRIDE;
    const Chunk own = load_inputs<READS & ~AT_TAP>(o, at, g.loops.element);
    UNROLL for (int first = floor_div(LOW, PIECE) * PIECE; first <= HIGH; first += PIECE) {
      const bool here = origin + first >= 0 && origin + first < path.image.length.size;
      const Chunk piece = load_inputs<READS & AT_TAP, PIECE>(o, at_pixel(at, path, here ? origin + first : 0), path.image.stride);
      UNROLL for (int i = 0; i < PIECE * VECTOR; i++) {
        const int e = i % VECTOR, pixel = first + i / VECTOR;
        const int reach = RUN_PAD + (TRANSPOSED ? e - pixel * STRIDE : pixel - e * STRIDE);
        if (reach < 0 || reach > REACH || reach % DILATION != 0) continue;
        Inputs x = own.at[e];
#define FROM_PIECE(j) if constexpr (AT_TAP >> j & 1) x.x##j = piece.at[i / VECTOR].x##j;
        EACH_INPUT(FROM_PIECE)
        visit(e, x, inside && here);
      }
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
      each_element<VALUE##i##_READS>(g, o, tap, inside, [&](int e, const Inputs& x, bool counts) {    \
        r[e].r##i = counts ? combine##i(r[e].r##i, value##i(x, r[e])) : r[e].r##i;                    \
      });                                                                                             \
    });                                                                                               \
  }
  EACH_RESULT(PASS)
  store_outputs(o, at, stride, load_inputs<INPUTS_READ & ~AT_TAP>(o, at, stride), [&](int e) { return r[e]; });
}
