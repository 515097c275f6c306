// Hopper's wgmma: four warps multiply 64 rows of A by all of B's tile, straight from
// shared memory, while their threads go on.

// One stage of an operand: lines of 128 bytes, whose chunks are permuted by the line's
// number. Lines run along the depth, or else along 64 rows, with the next 64 after them.
template <class Stored, int TILE_ROWS, bool DEPTH_INNERMOST> struct Tile {
  typedef Stored Element;
  static constexpr bool K_MAJOR = DEPTH_INNERMOST;
  static constexpr int ROWS = TILE_ROWS, CHUNK = 16 / sizeof(Element), LINE = 8 * CHUNK;
  static_assert(TILE_K == LINE && (K_MAJOR || sizeof(Element) == 2), "the instruction cannot read such a tile");

  alignas(1024) Element elements[ROWS * TILE_K];

  DEVICE Element* at(int row, int k) {
    const int line = K_MAJOR ? row : row / LINE * LINE + k, place = K_MAJOR ? k : row % LINE;
    return elements + line * LINE + (place ^ line % 8 * CHUNK);
  }

  // How wgmma finds the part from a row, which is a multiple of 64, and a depth on.
  DEVICE u64 descriptor(int row, int k) const {
    constexpr u64 NEXT_ROWS = K_MAJOR ? 16 : 64 * 128, NEXT_EIGHT_LINES = 8 * 128, SWIZZLE_128 = 1;
    const u32 address = shared_address(elements) + row * 128 + k * (K_MAJOR ? sizeof(Element) : 128);
    return address % (1 << 18) / 16 | NEXT_ROWS / 16 << 16 | NEXT_EIGHT_LINES / 16 << 32 | SWIZZLE_128 << 62;
  }
};

typedef Tile<Stored1, TILE_M, K_MAJOR_A> TileA;
typedef Tile<Stored2, TILE_N, K_MAJOR_B> TileB;

// The instruction names each of a thread's sums, so each width has its own text.
#define NAMES_64 "%3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, " \
  "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34"
#define NAMES_128 NAMES_64 ", %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, " \
  "%51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, %65, %66"
#define NAMES_192 NAMES_128 ", %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81, %82, " \
  "%83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97, %98"
#define NAMES_256 NAMES_192 ", %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, %112, %113, %114, " \
  "%115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127, %128, %129, %130"
#define SUMS_4(c, i) c(d[i]), c(d[i + 1]), c(d[i + 2]), c(d[i + 3])
#define SUMS_16(c, i) SUMS_4(c, i), SUMS_4(c, i + 4), SUMS_4(c, i + 8), SUMS_4(c, i + 12)
#define SUMS_OF_64(c) SUMS_16(c, 0), SUMS_16(c, 16)
#define SUMS_OF_128(c) SUMS_OF_64(c), SUMS_16(c, 32), SUMS_16(c, 48)
#define SUMS_OF_192(c) SUMS_OF_128(c), SUMS_16(c, 64), SUMS_16(c, 80)
#define SUMS_OF_256(c) SUMS_OF_192(c), SUMS_16(c, 96), SUMS_16(c, 112)

#define WGMMA_OF(A, B, N, types, constraint, options)                                          \
  if constexpr (SAME_TYPE<Stored1, A> && SAME_TYPE<Stored2, B> && WIDTH == N)                  \
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %2, 0; wgmma.mma_async.sync.aligned.m64n" #N types \
               " {" NAMES_##N "}, %0, %1, p" options "; }"                                     \
               : "+l"(a), "+l"(b), "+r"(add), SUMS_OF_##N(constraint)                          \
               : "n"(int(!K_MAJOR_A)), "n"(int(!K_MAJOR_B)))
#define WGMMA(N, transposes)                                                  \
  WGMMA_OF(f16, f16, N, "k16.f32.f16.f16", "+f", ", 1, 1, " transposes);      \
  WGMMA_OF(bf16, bf16, N, "k16.f32.bf16.bf16", "+f", ", 1, 1, " transposes);  \
  WGMMA_OF(i8, i8, N, "k32.s32.s8.s8", "+r", "");                             \
  WGMMA_OF(i8, u8, N, "k32.s32.s8.u8", "+r", "");                             \
  WGMMA_OF(u8, i8, N, "k32.s32.u8.s8", "+r", "");                             \
  WGMMA_OF(u8, u8, N, "k32.s32.u8.u8", "+r", "")

// Starts to set d to a product 32 bytes deep, or to add that to it.
template <int WIDTH, class T> DEVICE void start_product(T (&d)[WIDTH / 2], u64 a, u64 b, int add) {
  WGMMA(64, "%35, %36");
  WGMMA(128, "%67, %68");
  WGMMA(192, "%99, %100");
  WGMMA(256, "%131, %132");
}

// Keeps the compiler from reading a sum any earlier than this.
DEVICE void pin(f32& sum) { asm volatile("" : "+f"(sum)); }
DEVICE void pin(i32& sum) { asm volatile("" : "+r"(sum)); }

// The sums of PART_M rows. Warp w of the four holds rows 16·w to 16·w + 15 of each 64,
// and in each eight columns a lane holds two, of rows lane / 4 and lane / 4 + 8.
struct Core {
  static constexpr int DOWN = PART_M / 64;
  Sum sums[DOWN][TILE_N / 2];

  DEVICE void start(const TileA& a, const TileB& b, int top, bool first) {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    UNROLL for (int k = 0; k < TILE_K; k += TILE_K / 4) {
      UNROLL for (int i = 0; i < DOWN; i++) {
        start_product<TILE_N>(sums[i], a.descriptor(top + 64 * i, k), b.descriptor(0, k), k > 0 || !first);
      }
    }
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
  }

  DEVICE void await_all_but_last() { asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory"); }

  DEVICE void await_all() {
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    UNROLL for (auto& rows : sums) {
      UNROLL for (Sum& sum : rows) pin(sum);
    }
  }
};
