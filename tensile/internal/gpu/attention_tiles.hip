// How an Attention's operands reach shared memory.

// Each line of a tile is a query or a key. A product runs along the lines of a K_MAJOR tile, and across those of another.
template <int TILE_LINES, int TILE_WIDTH, bool ALONG_LINES> struct Tile {
  typedef Either<MATRIX_CORES, Stored1, Sum> Element;
  static constexpr bool K_MAJOR = ALONG_LINES;
  static constexpr int LINES = TILE_LINES, WIDTH = TILE_WIDTH, CHUNK = 16 / sizeof(Element), CHUNKS = WIDTH / CHUNK;

  // Neighbouring lines must lie on different banks. Permuting their chunks is better
  // for asynchronous copies than padding, but needs a power of two.
  static constexpr bool PERMUTED = MATRIX_CORES && (CHUNKS & (CHUNKS - 1)) == 0;
  alignas(16) Element lines[LINES][PERMUTED ? WIDTH : WIDTH + CHUNK];

  DEVICE Element* in_line(u32 line, u32 place) {
    constexpr u32 CYCLE = least(CHUNKS, 8);
    return &lines[line][PERMUTED ? place ^ line / (8 / CYCLE) % CYCLE * CHUNK : place];
  }

  DEVICE Element* at(int row, int k) { return K_MAJOR ? in_line(row, k) : in_line(k, row); }
};

typedef Tile<TILE_M, DEPTH_WIDTH, true> TileQ;
typedef Tile<TILE_N, DEPTH_WIDTH, true> TileK;
typedef Tile<TILE_N, VALUE_WIDTH, false> TileV;

struct Shared {
  TileQ q;
  TileK k;
  TileV v;
  Tile<TILE_M, TILE_N, true> weights;  // has no memory if the Core keeps them in registers
};

// One thread's part in copying an operand's tiles. Whatever lies past its edges becomes zero.
//
// fetch starts the copy, and deposit ends it. The block computes in between.
template <int OPERAND, class Stored, class Tile, Access ACCESS> struct Loader {
  typedef typename Tile::Element Element;
  static constexpr int CHUNK = Tile::CHUNK, CHUNKS = Tile::CHUNKS;
  static constexpr int COUNT = Tile::LINES * CHUNKS, TURNS = (COUNT + THREADS - 1) / THREADS;
  static constexpr bool ASYNC = HAS_ASYNC_COPY && ACCESS == WIDE && SAME_TYPE<Stored, Element>;

  const Stored* base;
  const Axis &lines, &along;
  Pack<Stored, CHUNK> fetched[TURNS];

  // Neighbouring threads go along a line if that is dense, and otherwise across the lines.
  template <class F> static DEVICE void each_chunk(F visit) {
    UNROLL for (int turn = 0; turn < TURNS; turn++) {
      const u32 i = turn * THREADS + threadIdx.x;
      if (COUNT % THREADS != 0 && i >= COUNT) return;
      if constexpr (ACCESS == STRIDED) visit(turn, i % Tile::LINES, i / Tile::LINES * CHUNK);
      else visit(turn, i / CHUNKS, i % CHUNKS * CHUNK);
    }
  }

  DEVICE void fetch(Tile& tile, Index first_line, Index first) {
    const Index stride = ACCESS == STRIDED ? along.stride.of[OPERAND] : 1;
    each_chunk([&](int turn, int line, int start) {
      const Index left = first_line + line < lines.length.size ? along.length.size - first - start : 0;
      const Stored* source = base + (left > 0 ? (first_line + line) * lines.stride.of[OPERAND] + (first + start) * stride : 0);
      if constexpr (ASYNC) {
        copy_async(tile.in_line(line, start), source, left > 0);
      } else if constexpr (ACCESS == WIDE) {
        fetched[turn] = {};
        if (left > 0) fetched[turn] = *(const Pack<Stored, CHUNK>*)source;
      } else {
        UNROLL for (int e = 0; e < CHUNK; e++) fetched[turn].at[e] = e < left ? source[e * stride] : Stored{};
      }
    });
  }

  DEVICE void deposit(Tile& tile) const {
    if constexpr (!ASYNC) {
      each_chunk([&](int turn, int line, int start) {
        Pack<Element, CHUNK> chunk;
        UNROLL for (int e = 0; e < CHUNK; e++) chunk.at[e] = element(fetched[turn].at[e]);
        *(Pack<Element, CHUNK>*)tile.in_line(line, start) = chunk;
      });
    }
  }

  DEVICE void load(Tile& tile, Index first_line, Index first) {
    fetch(tile, first_line, first);
    deposit(tile);
  }

  static DEVICE Element element(Stored x) {
    if constexpr (MATRIX_CORES) return x;
    else return widen(x);
  }
};

// Waits until the whole block's copies have arrived.
DEVICE void await_tiles() {
  close_copy_group();
  await_copy_groups<0>();
  __syncthreads();
}
