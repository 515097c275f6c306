// One stage of an operand in shared memory. Matrix cores take the elements as
// they are stored, and plain arithmetic takes them widened.
template <class Stored, int TILE_ROWS, bool DEPTH_INNERMOST> struct Tile {
  typedef Either<MATRIX_CORES, Stored, Sum> Element;
  static constexpr bool K_MAJOR = DEPTH_INNERMOST;
  static constexpr int ROWS = TILE_ROWS, CHUNK = 16 / sizeof(Element);
  static constexpr int LINE = K_MAJOR ? TILE_K : ROWS, PITCH = LINE + TILE_PADDING;

  alignas(16) Element elements[(K_MAJOR ? ROWS : TILE_K) * PITCH];

  // Lines that are used together must lie on different banks. A tile that is turned as
  // it is written is padded for that. Others permute each line's chunks instead, since
  // asynchronous copies into padded lines are a third slower.
  static DEVICE u32 permutation(u32 line) {
    constexpr u32 CHUNKS = least(LINE / CHUNK, 8);
    if (TILE_PADDING != 0 || (!MATRIX_CORES && !K_MAJOR)) return 0;  // plain arithmetic reads one such line at a time
    if (MATRIX_CORES && (sizeof(Element) == 8 || (sizeof(Element) == 4 && !K_MAJOR))) return line % 4 * 2 % CHUNKS;  // two chunks of four lines
    return line / (8 / CHUNKS) % CHUNKS;
  }

  DEVICE Element* at(int row, int k) {
    const int line = K_MAJOR ? row : k, place = K_MAJOR ? k : row;
    return elements + line * PITCH + (place ^ permutation(line) * CHUNK);
  }
};

typedef Tile<Stored1, TILE_M, K_MAJOR_A> TileA;
typedef Tile<Stored2, TILE_N, K_MAJOR_B> TileB;
