// Reduce: LANES threads share a row, and each takes STAGES chunks of it at a time.
// A RESIDENT row needs only one such turn, and its HELD inputs stay in registers for every pass.
// STEADY inputs are the same all along a row, and are read once.
//
// Neighbouring threads, and the elements of a chunk, lie along one row, or in
// neighbouring rows if the kernel runs ACROSS them: whichever is contiguous.
//
// A pass whose bit is set in JOINED makes a round with the one before it: they read the row together.
// EARLY outputs need no result, and the only round stores them as it goes.
//
// A SPLIT row is shared by several blocks, whose parts take the turns in rotation. Then a launch
// does just one phase: a round, whose partial results later launches combine; then the
// whole outputs; then those with an element for each row.
//
// A kernel with TOTALS has fewer slots than rows. A slot's threads take one resident row after
// another, and add up each one's terms in registers. They leave those sums in a row of each total.
//
// Passes read from the last row's end to the first row's start. So they begin with
// what the kernel before left in the cache, and leave there what the next reading begins with.

struct Geometry {
  Loops<OUTER_RANK> rows;
  Loops<INNER_RANK> chunks;
  Index parts, slots;

  DEVICE const Offsets& element() const { return ACROSS ? rows.element : chunks.element; }
};

constexpr int ROWS = THREADS / LANES;      // in a block, counting as one those that a chunk spans
constexpr int SPAN = ACROSS ? VECTOR : 1;  // rows in a chunk
typedef Results Spanned[SPAN];

// Sets of operands, a bit for each.
#define IF_WHOLE(i) | (~(ROW_OUTPUTS | EARLY | TOTALS) & 1 << i)
#define READ_BY_WHOLE(i) | (ROW_OUTPUTS >> i & 1 ? 0 : OUTPUT##i##_READS)
#define READ_BY_ROW(i) | (ROW_OUTPUTS >> i & 1 ? OUTPUT##i##_READS : 0)
constexpr u32 WHOLE_OUTPUTS = 0 EACH_OUTPUT(IF_WHOLE);
constexpr u32 WHOLE_INPUTS = 0 EACH_OUTPUT(READ_BY_WHOLE), ROW_INPUTS = 0 EACH_OUTPUT(READ_BY_ROW);
constexpr bool RESIDENT = HELD != 0;

// Gives every lane of a row the combination of all their values, in a fixed order.
// Groups of SHUFFLED lanes lie in one warp.
template <class T, class F> DEVICE Pack<T, SPAN> combine_lanes(Pack<T, SPAN> x, int row, int lane, F combine) {
  constexpr int GROUPS = LANES / SHUFFLED;
  auto add = [&](const Pack<T, SPAN>& y) { UNROLL for (int e = 0; e < SPAN; e++) x.at[e] = combine(x.at[e], y.at[e]); };
  UNROLL for (int mask = SHUFFLED / 2; mask > 0; mask /= 2) {
    Pack<T, SPAN> other;
    UNROLL for (int e = 0; e < SPAN; e++) other.at[e] = exchange(x.at[e], ACROSS ? mask * ROWS : mask);
    add(other);
  }
  if constexpr (GROUPS > 1) {
    __shared__ Pack<T, SPAN> shared[GROUPS][ROWS];
    if (lane % SHUFFLED == 0) shared[lane / SHUFFLED][row] = x;
    __syncthreads();
    x = shared[0][row];
    for (int i = 1; i < GROUPS; i++) add(shared[i][row]);
  }
  return x;
}

// One thread's sums of the TOTALS' terms.
#define AS_SUMS(i) Pack<Compute<Stored##i>, VECTOR> of##i[STAGES];
struct Sums { EACH_OUTPUT(AS_SUMS) };

// One thread's share of a row.
struct Share {
  const Geometry& g;
  const Operands& o;
  Offsets row;
  Index first;
  bool real;
  Chunk steady, held[STAGES];

  // Past the end it finds the last chunk again, so that no branch comes between the loads.
  template <bool BACKWARD> DEVICE Offsets locate(Index chunk) const {
    chunk = least(chunk, g.chunks.count - 1);
    return g.chunks.locate(BACKWARD ? g.chunks.count - 1 - chunk : chunk, row);
  }

  template <u32 READS, bool BACKWARD> DEVICE void load(Index from) {
    UNROLL for (int i = 0; i < STAGES; i++) {
      held[i] = load_inputs<READS & ~STEADY>(o, locate<BACKWARD>(from + i * LANES), g.element(), VECTOR, steady);
    }
  }

  // Calls visit with each chunk's inputs, offsets and stage.
  template <u32 READS, bool BACKWARD, class F> DEVICE void each(F visit) {
    ROLLED for (Index from = first; from < g.chunks.count; from += STAGES * LANES * (SPLIT ? g.parts : 1)) {
      if constexpr (!RESIDENT) load<READS, BACKWARD>(from);
      UNROLL for (int i = 0; i < STAGES; i++) {
        if (from + i * LANES >= g.chunks.count) break;
        const Offsets at = locate<BACKWARD>(from + i * LANES);
        if constexpr (RESIDENT) visit(load_inputs<READS & ~(HELD | STEADY)>(o, at, g.element(), VECTOR, held[i]), at, i);
        else visit(held[i], at, i);
      }
      if constexpr (RESIDENT) break;
    }
  }

  // Makes the passes whose bits are set in ROUND, in one reading, and leaves this thread's totals in r.
  template <u32 ROUND> DEVICE void fold(Spanned& r) {
#define READ_IN_ROUND(i) | (ROUND >> i & 1 ? VALUE##i##_READS : 0)
#define START(i) total.r##i = identity##i();
#define ADD(i) if constexpr (ROUND >> i & 1) totals[e].r##i = combine##i(totals[e].r##i, value##i(x.at[e], r[e % SPAN]));
#define FINISH(i) if constexpr (ROUND >> i & 1) r[e % SPAN].r##i = e < SPAN ? totals[e].r##i : combine##i(r[0].r##i, totals[e].r##i);
    // Along a row too, a total for each element of a chunk shortens the chains, and the rounding with them.
    Results totals[VECTOR];
    UNROLL for (Results& total : totals) { EACH_RESULT(START) }
    each<(EARLY != 0 ? WHOLE_INPUTS : 0) EACH_RESULT(READ_IN_ROUND), !RESIDENT>([&](const Chunk& x, const Offsets& at, int) {
      UNROLL for (int e = 0; e < VECTOR; e++) { EACH_RESULT(ADD) }
      if constexpr (EARLY != 0) {
        if (real) store_outputs<EARLY>(o, at, g.element(), x, [&](int e) { return r[e % SPAN]; });
      }
    });
    UNROLL for (int e = 0; e < VECTOR; e++) { EACH_RESULT(FINISH) }
  }
};

// Pass I, and those after it that join it.
template <int I> constexpr u32 ROUND_FROM = (JOINED >> (I + 1) ^ ((JOINED >> (I + 1)) + 1)) << I;

typedef Pack<u64, 2 * SPAN> Partial;  // room for any results

// Threads that have no real row repeat the first, since all must reach the barriers.
DEVICE void reduce_row(const Geometry& g, const Operands& o, Partial* partials, i64 phase, Index row, bool real, int place, int lane, Sums& sums) {
  Share share = {g, o, g.rows.locate(row), (SPLIT ? Index(blockIdx.y) * STAGES * LANES : 0) + lane, real};
  auto partial = [&](int pass, Index part) { return partials + (i64(pass) * g.parts + part) * g.rows.count + row; };

  const Chunk row_inputs = load_inputs<ROW_INPUTS, SPAN>(o, share.row, g.element());
  share.steady = load_inputs<STEADY>(o, share.row, g.element());
  if constexpr (RESIDENT) share.load<HELD, false>(share.first);

  Spanned r = {};
#define PASS(i)                                                                            \
  {                                                                                        \
    typedef Pack<Result##i, SPAN> Totals;                                                  \
    auto combine = [](Result##i x, Result##i y) { return combine##i(x, y); };              \
    Totals x;                                                                              \
    if (SPLIT && phase > i) {                                                              \
      UNROLL for (Result##i& each : x.at) each = identity##i();                            \
      for (Index p = lane; p < g.parts; p += LANES) {                                      \
        const Totals part = *(Totals*)partial(i, p);                                       \
        UNROLL for (int e = 0; e < SPAN; e++) x.at[e] = combine(x.at[e], part.at[e]);      \
      }                                                                                    \
    } else {                                                                               \
      if constexpr (!(JOINED >> i & 1)) share.fold<ROUND_FROM<i>>(r);                      \
      UNROLL for (int e = 0; e < SPAN; e++) x.at[e] = r[e].r##i;                           \
    }                                                                                      \
    x = combine_lanes(x, place, lane, combine);                                            \
    UNROLL for (int e = 0; e < SPAN; e++) r[e].r##i = x.at[e];                             \
    if (SPLIT && phase <= i) {                                                             \
      if (real && lane == 0) *(Totals*)partial(i, blockIdx.y) = x;                         \
      if (!(JOINED >> (i + 1) & 1)) return;                                                \
    }                                                                                      \
  }
  EACH_RESULT(PASS)

  auto results = [&](int e) { return r[e % SPAN]; };
  if ((WHOLE_OUTPUTS | TOTALS) != 0 && real && (!SPLIT || phase == PASSES)) {
    share.each<WHOLE_INPUTS, false>([&](const Chunk& x, const Offsets& at, int stage) {
#define ADD_TERM(i) \
  if constexpr (TOTALS >> i & 1) sums.of##i[stage].at[e] = wrapping(sums.of##i[stage].at[e]) + wrapping(output##i(x.at[e], r[0]));
      UNROLL for (int e = 0; e < VECTOR; e++) { EACH_OUTPUT(ADD_TERM) }
      store_outputs<WHOLE_OUTPUTS>(o, at, g.element(), x, results);
    });
  }
  if (ROW_OUTPUTS != 0 && (!SPLIT || phase > PASSES)) {
    // Such an output may be the memory of an input that other lanes still read.
    if ((WHOLE_OUTPUTS | EARLY | TOTALS) != 0 && LANES > 1) __syncthreads();
    if (real && lane == 0) store_outputs<ROW_OUTPUTS>(o, share.row, g.element(), row_inputs, results, SPAN);
  }
}

// With 128 registers each, a multiprocessor holds 512 threads.
RESIDENT_KERNEL(THREADS, TOTALS != 0 ? 512 / THREADS : 0) reduce(const Geometry g, Partial* partials, const i64 phase OPERAND_PARAMETERS) {
  const Operands o = OPERAND_ARGUMENTS;
  const int lane = ACROSS ? threadIdx.x / ROWS : threadIdx.x % LANES, place = ACROSS ? threadIdx.x % ROWS : threadIdx.x / LANES;
  const Index slot = g.slots - 1 - (block_index() * ROWS + place);
  await_earlier_kernels();

  Sums sums = {};
  ROLLED for (Index first = g.rows.count - g.slots; first > -g.slots; first -= g.slots) {
    const bool real = slot >= 0 && first + slot >= 0;
    reduce_row(g, o, partials, phase, real ? first + slot : 0, real, place, lane, sums);
    if constexpr (TOTALS == 0) return;
    if constexpr (LANES > SHUFFLED) __syncthreads();  // before the lanes' shared memory is used again
  }
  UNROLL for (int stage = 0; stage < STAGES; stage++) {
    const Index chunk = lane + stage * LANES;
#define LEAVE(i) \
  if constexpr (TOTALS >> i & 1) ((Pack<Compute<Stored##i>, VECTOR>*)o.operand##i.base)[slot * g.chunks.count + chunk] = sums.of##i[stage];
    if (slot >= 0 && chunk < g.chunks.count) { EACH_OUTPUT(LEAVE) }
  }
}
