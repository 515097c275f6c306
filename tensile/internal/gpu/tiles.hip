// How a Contraction's operands reach shared memory. A and B are treated alike:
// each has rows (of M or of N) and a depth (K).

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
  Index panel_stride;
  Divisor channels;
  Index channel_stride, image_stride;
  Slide slides[3];
};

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

// One stage of an operand in shared memory. Matrix cores take the elements as
// they are stored, and plain arithmetic takes them widened.
template <class Stored, int TILE_ROWS, bool DEPTH_INNERMOST> struct Tile {
  typedef Either<MATRIX_CORES, Stored, Sum> Element;
  static constexpr bool K_MAJOR = DEPTH_INNERMOST;
  static constexpr int ROWS = TILE_ROWS;
  static constexpr int CHUNK = 16 / sizeof(Element);
  // A chunk of padding moves each line to other banks.
  static constexpr int PITCH = (K_MAJOR ? TILE_K : ROWS) + CHUNK;

  alignas(16) Element elements[(K_MAJOR ? ROWS : TILE_K) * PITCH];

  DEVICE Element* at(int row, int k) { return elements + (K_MAJOR ? row * PITCH + k : k * PITCH + row); }
};

typedef Tile<Stored1, TILE_M, K_MAJOR_A> TileA;
typedef Tile<Stored2, TILE_N, K_MAJOR_B> TileB;

// One thread's part in copying tiles: a chunk from each of several lines, which
// run ALONG_K or along the rows. Whatever lies past the end of the depth, or
// outside the image, becomes zero. Rows past the end repeat the last, and their
// sums are never stored.
//
// fetch starts the copy, and deposit ends it. The block computes in between.
template <class Reader, class Stored, class Tile, bool ALONG_K, bool IS_WIDE, bool CONJUGATE> struct Loader {
  typedef typename Tile::Element Element;
  static constexpr int CHUNK = Tile::CHUNK;
  static constexpr int LINES = ALONG_K ? Tile::ROWS : TILE_K;
  static constexpr int CHUNKS = (ALONG_K ? TILE_K : Tile::ROWS) / CHUNK;  // in a line
  static constexpr int STEP = THREADS / CHUNKS;                           // lines that the block copies at once
  static constexpr int TURNS = (LINES + STEP - 1) / STEP;
  static constexpr int PIECES = IS_WIDE ? 1 : CHUNK;  // loads for one chunk
  static constexpr int ROWS = ALONG_K ? TURNS : PIECES, DEPTHS = ALONG_K ? PIECES : TURNS;
  static constexpr bool TURNED = ALONG_K != Tile::K_MAJOR;
  static constexpr bool ASYNC = HAS_ASYNC_COPY && IS_WIDE && !TURNED && !CONJUGATE && SAME_TYPE<Stored, Element>;

  const Geometry& g;
  const Stored* base;
  const int line = threadIdx.x / CHUNKS, start = threadIdx.x % CHUNKS * CHUNK;
  Place rows[ROWS];
  Pack<Stored, CHUNK> fetched[TURNS];

  DEVICE Loader(const Geometry& g, const Stored* base, Index first_row, Index row_count) : g(g), base(base) {
    const Index last = IS_WIDE && !ALONG_K ? (row_count - 1) / CHUNK * CHUNK : row_count - 1;
    UNROLL for (int i = 0; i < ROWS; i++) {
      rows[i] = Reader::row(g, least(first_row + (ALONG_K ? line + i * STEP : start + i), last));
    }
  }

  DEVICE bool idle() const { return STEP > LINES && line >= LINES; }

  DEVICE Element* destination(Tile& tile, int turn, int e) const {
    return ALONG_K ? tile.at(line + turn * STEP, start + e) : tile.at(start + e, line + turn * STEP);
  }

  DEVICE void fetch(Tile& tile, Index first_k, Index end_k) {
    if (idle()) return;
    UNROLL for (int d = 0; d < DEPTHS; d++) {
      const Index k = first_k + (ALONG_K ? start + d : line + d * STEP);
      const Place depth = Reader::depth(g, least(k, end_k));
      UNROLL for (int r = 0; r < ROWS; r++) {
        const int turn = ALONG_K ? r : d, piece = ALONG_K ? d : r;
        const bool valid = k < end_k && Reader::inside(g, rows[r], depth);
        const Stored* source = base + (rows[r].offset + depth.offset);
        if constexpr (ASYNC) {
          copy_async(destination(tile, turn, 0), source, valid);
        } else if constexpr (IS_WIDE) {
          fetched[turn] = {};
          if (valid) fetched[turn] = *(const Pack<Stored, CHUNK>*)source;
        } else {
          fetched[turn].at[piece] = valid ? *source : Stored{};
        }
      }
    }
  }

  static DEVICE Element prepare(Stored x) {
    if constexpr (MATRIX_CORES) return x;
    else if constexpr (CONJUGATE) return {x.re, -x.im};
    else return widen(x);
  }

  DEVICE void deposit(Tile& tile) const {
    if (ASYNC || idle()) return;
    UNROLL for (int turn = 0; turn < TURNS; turn++) {
      Pack<Element, CHUNK> chunk;
      UNROLL for (int e = 0; e < CHUNK; e++) chunk.at[e] = prepare(fetched[turn].at[e]);
      if constexpr (TURNED) {
        UNROLL for (int e = 0; e < CHUNK; e++) *destination(tile, turn, e) = chunk.at[e];
      } else {
        *(Pack<Element, CHUNK>*)destination(tile, turn, 0) = chunk;
      }
    }
  }
};

typedef Loader<Either<SLIDES != 0, PatchesA, MatrixA>, Stored1, TileA, ALONG_K_A, ACCESS1 == WIDE, CONJUGATE_A> LoaderA;
typedef Loader<PanelsB, Stored2, TileB, ALONG_K_B, ACCESS2 == WIDE, CONJUGATE_B> LoaderB;
