// How a thread reads a quantised B, which nest.Quantized lays out. It takes VECTOR columns,
// so that a row of their words is one access of 16 bytes.

constexpr int WORD_LEVELS = 8, PLACES = 4;

template <int KIND> using Kind = Either<KIND == 1, f32, Either<KIND == 2, f16, Either<KIND == 3, bf16, i8>>>;
typedef Pack<Kind<SCALE_KIND>, VECTOR> Scales;
typedef Pack<Kind<ZERO_KIND>, VECTOR> Zeros;
typedef Pack<u32, VECTOR> Words;

constexpr bool FLOAT_ZEROS = ZERO_KIND >= 1 && ZERO_KIND <= 3;
constexpr int CHUNKS = WIDTH / VECTOR;  // in a row of a panel
constexpr int ZEROS_AT = CHUNKS * sizeof(Scales), WORDS_AT = ZEROS_AT + (ZERO_KIND ? CHUNKS * sizeof(Zeros) : 0);

struct Panels {
  Divisor words;  // rows of them in a block
  Index block_bytes, panel_bytes;
};

// Run is N rows of words that lie in one block.
template <int N> struct Run {
  Words words[N];
  Scales scales;
  Zeros zeros = {};

  DEVICE Run(const Panels& p, const void* b, Index row, Index column) {
    const Index inside = p.words.take(row), chunk = column % WIDTH / VECTOR;
    const u8* block = (const u8*)b + column / WIDTH * p.panel_bytes + row * p.block_bytes;
    UNROLL for (int i = 0; i < N; i++) words[i] = ((const Words*)(block + WORDS_AT))[(inside + i) * CHUNKS + chunk];
    scales = ((const Scales*)block)[chunk];
    if constexpr (ZERO_KIND != 0) zeros = ((const Zeros*)(block + ZEROS_AT))[chunk];
  }

  DEVICE f32 scale(int column) const { return widen(scales.at[column]); }

  // Returns level k of a column, less its zero point. Converting would be slower than
  // memory. Instead the level stays where it is, under the exponent that makes its low bit 1.
  DEVICE f32 centred(int k, int column) const {
    const int shift = k % PLACES * 4;
    const u32 half = words[k / WORD_LEVELS].at[column] >> k % WORD_LEVELS / PLACES * 16;
    const f32 raised = bit_cast<f32>((half & 15u << shift) | u32(150 - shift) << 23), by = (1 << (23 - shift)) + BIAS;
    const f32 zero = widen(zeros.at[column]);
    return FLOAT_ZEROS ? raised - by - zero : raised - (by + zero);
  }
};
