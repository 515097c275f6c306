DEVICE constexpr int power_of_two_within(int n) { return n < 2 ? 1 : 2 * power_of_two_within(n / 2); }

// The part of one of COPIERS threads in copying tiles to shared memory:
// a chunk from each of several lines, which run ALONG_K or along the rows. Whatever
// lies past the end of the depth, or outside the image, becomes zero. Rows past the
// end may hold anything, since their sums are never stored.
//
// fetch starts the copy, and deposit ends it. The block computes in between.
template <class Reader, class Stored, class Tile, bool ALONG_K, bool IS_WIDE, bool CONJUGATE> struct Loader {
  typedef typename Tile::Element Element;
  static constexpr int CHUNK = Tile::CHUNK;
  static constexpr int LINES = ALONG_K ? Tile::ROWS : TILE_K;
  static constexpr int CHUNKS = (ALONG_K ? TILE_K : Tile::ROWS) / CHUNK;  // in a line
  static constexpr int STEP = least(power_of_two_within(COPIERS / CHUNKS), LINES);  // lines that they copy at once
  static constexpr int TURNS = LINES / STEP;
  static_assert(LINES % STEP == 0, "the copiers must share a tile evenly");
  static constexpr int PIECES = IS_WIDE ? 1 : CHUNK;  // loads for one chunk
  static constexpr int ROWS = ALONG_K ? TURNS : PIECES, DEPTHS = ALONG_K ? PIECES : TURNS;
  static constexpr bool TURNED = ALONG_K != Tile::K_MAJOR;
  static constexpr bool ASYNC = HAS_ASYNC_COPY && IS_WIDE && !TURNED && !CONJUGATE && SAME_TYPE<Stored, Element>;

  const Geometry& g;
  const Stored* base;
  const int line = threadIdx.x / CHUNKS, start = threadIdx.x % CHUNKS * CHUNK;
  Place rows[ROWS];
  int rows_left;  // from this thread's first on
  Pack<Stored, CHUNK> fetched[TURNS];

  DEVICE Loader(const Geometry& g, const Stored* base, Index first_row, Index row_count) : g(g), base(base) {
    rows_left = least<Index>(row_count - first_row, Tile::ROWS) - (ALONG_K ? line : start);
    const Index last = IS_WIDE && !ALONG_K ? (row_count - 1) / CHUNK * CHUNK : row_count - 1;
    UNROLL for (int i = 0; i < ROWS; i++) {
      rows[i] = Reader::row(g, least(first_row + (ALONG_K ? line + i * STEP : start + i), last));
    }
  }

  DEVICE bool idle() const { return STEP * CHUNKS < COPIERS && line >= STEP; }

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
          // These pass the first cache by, so reading the last row again would be far from free.
          copy_async(destination(tile, turn, 0), source, valid && r * STEP < rows_left);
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

typedef Loader<ReaderA, Stored1, TileA, ALONG_K_A, ACCESS1 == WIDE, CONJUGATE_A> LoaderA;
typedef Loader<PanelsB, Stored2, TileB, ALONG_K_B, ACCESS2 == WIDE, CONJUGATE_B> LoaderB;
