// Matrix cores: a warp adds A (16 × depth) times B (depth × 16) to D (16 × 16).
// The layouts are those of CDNA 2, CDNA 3 and RDNA 3. AMD's Matrix Instruction
// Calculator prints them, with --detail-instruction.
//
//            A[i][k] and B[k][i]                            D[i][j]
//   MFMA     lane i + 16·(k / n), item k % n, n = depth/4   lane j + 16·(i / 4), item i % 4
//   WMMA     lanes i and i + 16 alike, item k               lane j + 16·(i % 2), item i / 2
namespace grid {

static float element(hipsim::Element type, const unsigned char *items, int item) {
  if (type == hipsim::int8) return static_cast<signed char>(items[item]);
  if (type == hipsim::uint8) return items[item];
  if (type == hipsim::tf32) {
    uint32_t word;
    memcpy(&word, items + 4 * item, 4);
    return __builtin_bit_cast(float, word & ~0x1fffu);
  }
  uint32_t bits = items[2 * item] | items[2 * item + 1] << 8;
  if (type == hipsim::bfloat16) return __builtin_bit_cast(float, bits << 16);
  uint32_t sign = bits >> 15 << 31, magnitude = (bits & 0x7fff) << 13;
  if ((bits & 0x7c00) == 0x7c00) return __builtin_bit_cast(float, sign | magnitude | 0x7f800000);
  return __builtin_bit_cast(float, sign | magnitude) * 0x1p112f;  // the difference of the exponents' biases
}

struct Factors {
  int depth;
  float a[16][32], b[16][32];  // b is transposed
};

static void unpack(Factors &factors, hipsim::Product product, const hipsim::Exchange &full, int bytes) {
  if (__builtin_popcountll(full.active) != launch->warpSize) fail("a matrix instruction without the whole warp");
  int items = product.a >= hipsim::int8 ? bytes : product.a == hipsim::tf32 ? bytes / 4 : bytes / 2;
  factors.depth = product.instruction == hipsim::mfma ? 4 * items : items;
  for (int i = 0; i < 16; i++) {
    if (product.instruction == hipsim::wmma && memcmp(full.lanes[i], full.lanes[i + 16], 2 * bytes) != 0) {
      fail("WMMA with different operands in lanes %d and %d", i, i + 16);
    }
    for (int k = 0; k < factors.depth; k++) {
      const unsigned char *lane = full.lanes[i + 16 * (k / items)];
      factors.a[i][k] = element(product.a, lane, k % items);
      factors.b[i][k] = element(product.b, lane + bytes, k % items);
    }
  }
}

static void multiply(hipsim::Product product, const void *operands, int bytes, void *sums, int line) {
  static Factors factors;
  const hipsim::Exchange &full = *exchange(operands, 2 * bytes, line);
  int lane = launch->state->lane;
  if (lane == __builtin_ctzll(full.active)) unpack(factors, product, full, bytes);  // it runs before the others
  for (int item = 0; item < 256 / launch->warpSize; item++) {
    int row = product.instruction == hipsim::mfma ? lane / 16 * 4 + item : 2 * item + lane / 16;
    float sum = 0;  // exact for bytes
    for (int k = 0; k < factors.depth; k++) sum += factors.a[row][k] * factors.b[lane % 16][k];
    if (product.a >= hipsim::int8) {
      static_cast<uint32_t *>(sums)[item] += static_cast<int32_t>(sum);
    } else {
      static_cast<float *>(sums)[item] += sum;
    }
  }
}

}  // namespace grid
