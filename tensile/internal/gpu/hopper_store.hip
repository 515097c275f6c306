// hopper.hip's epilogue. A warp evaluates it where the sums lie, 16 × 64 at a turn, and
// leaves the results in shared memory. The copy engine stores them while the warp goes on.

// Without the engine, each thread stores its own elements.
constexpr bool ENGINE_C = MAPPED_C && ACCESS0 == WIDE && !BOUNDED;

// Inputs come in three ways. One that lies as C does is brought by the engine, and then overwritten
// by the results. Those that are the same in every row are loaded before the sums are ready,
// two columns to a lane. The rest are loaded as they are needed.
#define IF_STAGED(i) | (ENGINE_C && i == STAGED && ACCESS##i == WIDE) << i
#define SIZE_IF_STAGED(i) +(i == STAGED) * sizeof(Stored##i)
#define IF_IN_MEMORY(i) | (SOURCE##i == MEMORY) << i
#define IF_SAME(i) | (ACCESS##i == SAME) << i
constexpr u32 FROM_PIECE = 0 EACH_INPUT(IF_STAGED), FROM_LANES = REPEATED & (0 EACH_INPUT(IF_IN_MEMORY));
constexpr u32 ON_DEMAND = INPUTS_READ & ~FROM_PIECE & ~FROM_LANES, SAME_IN_ROW = 0 EACH_INPUT(IF_SAME);

constexpr int IN_SIZE = 0 EACH_INPUT(SIZE_IF_STAGED), OUT_SIZE = sizeof(Stored0);

// A turn's input and then its results, as the engine's boxes. Each has 16 lines, whose chunks are permuted.
struct Piece {
  alignas(1024) u8 bytes[16 * 64 * PIECE_ELEMENT];

  static DEVICE constexpr int line_of(int size) { return least(64 * size, 128); }
  static DEVICE constexpr int box_width(int size) { return line_of(size) / size; }
  DEVICE u8* box(int size, int column) { return bytes + column / box_width(size) * 16 * line_of(size); }

  // Returns a lane's pair i; see Writer.
  template <class T> DEVICE Pack<T, 2>& pair(u32 lane, int i) {
    constexpr u32 SIZE = sizeof(T), LINE = line_of(SIZE);
    const u32 start = lane / 4 * LINE + lane % 4 * 2 * SIZE, first = start ^ start / 128 % (LINE / 16) * 16;
    return *(Pack<T, 2>*)(box(SIZE, i / 2 * 8) + i % 2 * 8 * LINE + (first ^ i / 2 * 8 * SIZE % LINE));
  }
};

// Returns the x of the lane in row j that has this lane's place, where a row has four.
template <class T> DEVICE T from_row(T x, int j) {
  Pack<u32, (sizeof(T) + 3) / 4> words = {};
  memcpy(&words, &x, sizeof x);
  UNROLL for (u32& word : words.at) asm volatile("shfl.sync.idx.b32 %0, %0, %1, 0x031f, -1;" : "+r"(word) : "r"(4 * j));
  memcpy(&x, &words, sizeof x);
  return x;
}

// Two columns of each input. They stay as they are stored, or the loads would be waited for at once.
#define AS_PAIR(i) Pack<Stored##i, 2> x##i;
struct Columns { EACH_INPUT(AS_PAIR) };

struct Writer {
  static constexpr int ACROSS = TILE_N / 64, TURNS = Core::DOWN * ACROSS;
  typedef Pack<Stored0, 2> Pair;

  const Geometry& g;
  const Operands& o;
  const Mapped &out, &in;
  Piece (&pieces)[PIECES];
  Barrier& filled;
  const int top;  // the warp's first row in a tile
  const int lane = threadIdx.x % WARP;
  u32 parity = 0;
  Columns columns[ACROSS];

  DEVICE Corner corner(const Job& job, int turn) const { return {job.corner.m + top + turn / ACROSS * 64, job.corner.n + turn % ACROSS * 64}; }

  // Calls read with the offsets of a pair, their step, and how many exist. Past the edges it takes the last again.
  template <class F> DEVICE auto at_pair(const Job& job, Index m, Index n, F read) const {
    Offsets down = g.m.stride, along = g.n.stride;
    UNROLL for (int i = 0; i < SLOTS; i++) {  // known now, so that equal loads merge
      if (REPEATED >> i & 1) down.of[i] = 0;
      if (SAME_IN_ROW >> i & 1) along.of[i] = 0;
    }
    const Index width = g.n.length.size;
    n = least(n, (width - 1) & -2);
    return read(job.origin.plus(down, least(m, g.m.length.size - 1)).plus(along, n), along, least<Index>(width - n, 2));
  }

  template <bool WANTED, class T, class O> static DEVICE void read_pair(Pack<T, 2>& x, const O& operand, Index at, Index step, int count) {
    if constexpr (WANTED) x = operand.read(at, step, count);
  }

  DEVICE void load_columns(const Job& job) {
    UNROLL for (int j = 0; j < ACROSS; j++) {
      at_pair(job, 0, job.corner.n + 64 * j + 2 * lane, [&](const Offsets& at, const Offsets& step, int count) {
#define READ_PAIR(i) read_pair<(FROM_LANES >> i & 1) != 0>(columns[j].x##i, o.operand##i, at.of[i], step.of[i], count);
        EACH_INPUT(READ_PAIR)
      });
    }
  }

  // Waits until the engine has emptied the pieces, and has it fill them for the turns from one on.
  DEVICE void claim(const Job& job, int first) {
    if (!ENGINE_C || lane != 0) return;
    await_stored_boxes();
    if constexpr (FROM_PIECE != 0) {
      const int count = least(PIECES, TURNS - first), layer = in.layer(job.origin.of[STAGED]);
      filled.arrive_expecting(count * 16 * 64 * IN_SIZE);
      ROLLED for (int i = 0; i < count; i++) {
        const Corner at = corner(job, first + i);
        UNROLL for (int n = 0; n < 64; n += Piece::box_width(IN_SIZE)) in.map.copy_box(pieces[i].box(IN_SIZE, n), filled, at.n + n, at.m, layer);
      }
    }
  }

  // Pair i of a turn is in row(i), and starts at column(i).
  DEVICE int row(int i) const { return lane / 4 + i % 2 * 8; }
  DEVICE int column(int i) const { return i / 2 * 8 + lane % 4 * 2; }

  template <class T> static DEVICE Pack<T, 2> narrowed(Compute<T> low, Compute<T> high) {
    if constexpr (SAME_TYPE<T, f16> || SAME_TYPE<T, bf16>) return bit_cast<Pack<T, 2>>(narrow_pair<T>(low, high));
    else return {{narrow<T>(low), narrow<T>(high)}};
  }

  DEVICE void evaluate(Pair (&y)[16], const Job& job, Corner at, const Sum (&sums)[32], const Columns& own, Piece& piece) const {
    Columns stored = own;
    UNROLL for (int i = 0; i < 16; i++) {
      Chunk x = at_pair(job, at.m + row(i), at.n + column(i), [&](const Offsets& at, const Offsets& step, int count) {
        return load_inputs<ON_DEMAND>(o, at, step, count);
      });
#define COMPLETE(j)                                                                                            \
  if constexpr (FROM_PIECE >> j & 1) stored.x##j = piece.pair<Stored##j>(lane, i);                             \
  if ((FROM_LANES & ~SAME_IN_ROW) >> j & 1 && i % 2 == 0) stored.x##j = from_row(own.x##j, i / 2);             \
  UNROLL for (int e = 0; e < 2 && !(ON_DEMAND >> j & 1); e++) x.at[e].x##j = widen(stored.x##j.at[e]);
      EACH_INPUT(COMPLETE)
      y[i] = narrowed<Stored0>(output0(x.at[0], Results{sums[2 * i]}), output0(x.at[1], Results{sums[2 * i + 1]}));
    }
  }

  DEVICE void send(const Pair (&y)[16], Corner at, int layer, Piece& piece) const {
    if constexpr (FROM_PIECE != 0 && IN_SIZE != OUT_SIZE) __syncwarp();  // a lane writes where others read
    UNROLL for (int i = 0; i < 16; i++) piece.pair<Stored0>(lane, i) = y[i];
    publish_shared_memory();
    __syncwarp();
    UNROLL for (int n = 0; n < 64; n += Piece::box_width(OUT_SIZE)) {
      if (lane == 0) out.map.store_box(piece.box(OUT_SIZE, n), at.n + n, at.m, layer);
    }
  }

  DEVICE void store_elements(const Pair (&y)[16], const Job& job, Corner at) const {
    UNROLL for (int i = 0; i < 32; i++) {
      const Index m = at.m + row(i / 2), n = at.n + column(i / 2) + i % 2;
      const Offsets element = job.origin.plus(g.m.stride, m).plus(g.n.stride, n);
      if (m < g.m.length.size && n < g.n.length.size && inside_bound(o, element)) o.operand0.base[element.of[0]] = y[i / 2].at[i % 2];
    }
  }

  // With an input in the pieces, the first claim is the caller's, so that it can come early.
  DEVICE void store(const Job& job, const Core& core) {
    constexpr int UNROLLING = SHORT_EPILOGUE && ENGINE_C ? TURNS : 1;
    const int layer = out.layer(job.origin.of[0]);
#pragma unroll UNROLLING
    for (int turn = 0; turn < TURNS; turn++) {
      if (turn % PIECES == 0) {
        if (turn > 0 || FROM_PIECE == 0) claim(job, turn);
        __syncwarp();
        if constexpr (FROM_PIECE != 0) filled.await(parity), parity ^= 1;
      }
      const Corner at = corner(job, turn);
      if (at.m >= g.m.length.size || at.n >= g.n.length.size) continue;
      Sum sums[32];
      Columns own;
      UNROLL for (int i = 0; i < TURNS; i++) {  // registers cannot be indexed at run time
        if (i != turn) continue;
        own = columns[i % ACROSS];
        UNROLL for (int e = 0; e < 32; e++) sums[e] = core.sums[i / ACROSS][i % ACROSS * 32 + e];
      }
      Pair y[16];
      evaluate(y, job, at, sums, own, pieces[turn % PIECES]);
      if constexpr (ENGINE_C) send(y, at, layer, pieces[turn % PIECES]);
      else store_elements(y, job, at);
    }
  }
};
