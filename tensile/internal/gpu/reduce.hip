// Reduce: LANES threads share a row, and each takes STAGES chunks of it at a time.
// A RESIDENT row needs only one such turn, and stays in registers for every pass.
//
// Neighbouring threads work along one row, or on neighbouring rows if the kernel
// runs ACROSS them: whichever is contiguous.
//
// A pass whose bit is set in JOINED makes a round with the one before it: they read the row together.
//
// A SPLIT row is shared by several blocks, one for each part. Then a launch does
// just one phase: a round, whose partial results later launches combine; then the
// whole outputs; then those with an element for each row.

struct Geometry {
  Loops<OUTER_RANK> rows;
  Loops<INNER_RANK> chunks;
  Index parts, part_length;
};

constexpr int ROWS = THREADS / LANES;  // in a block

// Sets of operands, a bit for each.
#define IF_WHOLE(i) | (~ROW_OUTPUTS & 1 << i)
#define READ_BY_WHOLE(i) | (ROW_OUTPUTS >> i & 1 ? 0 : OUTPUT##i##_READS)
#define READ_BY_ROW(i) | (ROW_OUTPUTS >> i & 1 ? OUTPUT##i##_READS : 0)
#define READ_BY_PASS(i) | VALUE##i##_READS
constexpr u32 WHOLE_OUTPUTS = 0 EACH_OUTPUT(IF_WHOLE);
constexpr u32 WHOLE_INPUTS = 0 EACH_OUTPUT(READ_BY_WHOLE), ROW_INPUTS = 0 EACH_OUTPUT(READ_BY_ROW);
constexpr u32 HELD_INPUTS = WHOLE_INPUTS EACH_RESULT(READ_BY_PASS);

// Gives every lane of a row the combination of all their values, in a fixed order.
// Groups of SHUFFLED lanes lie in one warp.
template <class T, class F> DEVICE T combine_lanes(T x, F combine) {
  constexpr int GROUPS = LANES / SHUFFLED;
  UNROLL for (int mask = SHUFFLED / 2; mask > 0; mask /= 2) x = combine(x, exchange(x, mask));
  if constexpr (GROUPS > 1) {
    __shared__ T shared[ROWS * GROUPS];
    const int group = threadIdx.x / SHUFFLED;
    if (threadIdx.x % SHUFFLED == 0) shared[group] = x;
    __syncthreads();
    const T* row = shared + (ACROSS ? group % ROWS : group / GROUPS * GROUPS);
    x = row[0];
    for (int i = 1; i < GROUPS; i++) x = combine(x, row[ACROSS ? i * ROWS : i]);
  }
  return x;
}

// One thread's share of a row.
struct Share {
  const Geometry& g;
  const Operands& o;
  Offsets row;
  Index first, end;
  Chunk held[STAGES];

  template <u32 READS> DEVICE void load(Index from) {
    UNROLL for (int i = 0; i < STAGES; i++) {
      // Past the end it loads the last chunk again, so that no branch comes between the loads.
      held[i] = load_inputs<READS>(o, g.chunks.locate(least(from + i * LANES, end - 1), row), g.chunks.element);
    }
  }

  // Calls visit with each chunk's inputs and number.
  template <u32 READS, class F> DEVICE void each(F visit) {
    ROLLED for (Index from = first; from < end; from += STAGES * LANES) {
      if constexpr (!RESIDENT) load<READS>(from);
      UNROLL for (int i = 0; i < STAGES; i++) {
        if (from + i * LANES < end) visit(held[i], from + i * LANES);
      }
      if constexpr (RESIDENT) break;
    }
  }

  // Makes the passes whose bits are set in ROUND, in one reading, and leaves this thread's totals in r.
  template <u32 ROUND> DEVICE void fold(Results& r) {
#define READ_IN_ROUND(i) | (ROUND >> i & 1 ? VALUE##i##_READS : 0)
#define START(i) total.r##i = identity##i();
#define ADD(i) if constexpr (ROUND >> i & 1) totals[e].r##i = combine##i(totals[e].r##i, value##i(x.at[e], r));
#define FINISH(i) if constexpr (ROUND >> i & 1) r.r##i = e == 0 ? totals[0].r##i : combine##i(r.r##i, totals[e].r##i);
    // A total for each element of a chunk shortens the chains, and the rounding with them.
    Results totals[VECTOR];
    UNROLL for (Results& total : totals) { EACH_RESULT(START) }
    each<0 EACH_RESULT(READ_IN_ROUND)>([&](const Chunk& x, Index) {
      UNROLL for (int e = 0; e < VECTOR; e++) { EACH_RESULT(ADD) }
    });
    UNROLL for (int e = 0; e < VECTOR; e++) { EACH_RESULT(FINISH) }
  }
};

// Pass I, and those after it that join it.
template <int I> constexpr u32 ROUND_FROM = (JOINED >> (I + 1) ^ ((JOINED >> (I + 1)) + 1)) << I;

typedef Pack<u64, 2> Partial;  // room for any result

KERNEL(THREADS) reduce(const Geometry g, Partial* partials, const i64 phase OPERAND_PARAMETERS) {
  const Operands o = OPERAND_ARGUMENTS;
  const int lane = ACROSS ? threadIdx.x / ROWS : threadIdx.x % LANES;
  const Index wanted = block_index() * ROWS + (ACROSS ? threadIdx.x % ROWS : threadIdx.x / LANES);
  // Threads past the last row repeat it, since all must reach the barriers.
  const bool real = wanted < g.rows.count;
  const Index row = least(wanted, g.rows.count - 1), start = SPLIT ? blockIdx.y * g.part_length : 0;
  Share share = {g, o, g.rows.locate(row), start + lane, least(start + g.part_length, g.chunks.count)};
  auto partial = [&](int pass, Index part) { return partials + (i64(pass) * g.parts + part) * g.rows.count + row; };
  await_earlier_kernels();

  const Inputs row_inputs = load_inputs<ROW_INPUTS>(o, share.row, {}, 1).at[0];
  if constexpr (RESIDENT) share.load<HELD_INPUTS>(share.first);

  Results r = {};
#define PASS(i)                                                                                          \
  {                                                                                                      \
    auto combine = [](Result##i x, Result##i y) { return combine##i(x, y); };                            \
    if (SPLIT && phase > i) {                                                                            \
      r.r##i = identity##i();                                                                            \
      for (Index p = lane; p < g.parts; p += LANES) r.r##i = combine(r.r##i, *(Result##i*)partial(i, p)); \
    } else if constexpr (!(JOINED >> i & 1)) {                                                           \
      share.fold<ROUND_FROM<i>>(r);                                                                      \
    }                                                                                                    \
    r.r##i = combine_lanes(r.r##i, combine);                                                             \
    if (SPLIT && phase <= i) {                                                                           \
      if (real && lane == 0) *(Result##i*)partial(i, blockIdx.y) = r.r##i;                               \
      if (!(JOINED >> (i + 1) & 1)) return;                                                              \
    }                                                                                                    \
  }
  EACH_RESULT(PASS)

  if (WHOLE_OUTPUTS != 0 && real && (!SPLIT || phase == PASSES)) {
    share.each<WHOLE_INPUTS>([&](const Chunk& x, Index chunk) {
      store_outputs<WHOLE_OUTPUTS>(o, g.chunks.locate(chunk, share.row), g.chunks.element, x, [&](int) { return r; });
    });
  }
  if (ROW_OUTPUTS != 0 && (!SPLIT || phase > PASSES)) {
    // Such an output may be the memory of an input that other lanes still read.
    if (WHOLE_OUTPUTS != 0 && LANES > 1) __syncthreads();
    if (real && lane == 0) store_outputs<ROW_OUTPUTS>(o, share.row, {}, Chunk{{row_inputs}}, [&](int) { return r; }, 1);
  }
}
