// How a kernel finds, reads and writes its operands. The generated text above
// has listed them, and has chosen Index, VECTOR (the elements in a chunk) and
// SLOTS (an offset for each operand, and any that the kernel adds).

// Divides by a multiplication and a shift. That is exact for 31 bits, and the
// rare kernel with wider indices divides in earnest.
struct Divisor {
  Index size, multiplier, shift;

  // Returns i % size, and leaves i / size in i.
  DEVICE Index take(Index& i) const {
    Index whole = i;
    if constexpr (sizeof(Index) == 4) i = (u32(u64(u32(i)) * u32(multiplier) >> 32) + u32(i)) >> shift;
    else i /= size;
    return whole - i * size;
  }
};

// An offset or a stride for each operand, in elements.
struct Offsets {
  Index of[SLOTS];

  DEVICE Offsets plus(const Offsets& stride, Index steps = 1) const {
    Offsets sum;
    UNROLL for (int i = 0; i < SLOTS; i++) sum.of[i] = of[i] + stride.of[i] * steps;
    return sum;
  }
};

struct Axis {
  Divisor length;
  Offsets stride;
};

// Nested loops, outermost first, flattened into one of count steps.
template <int RANK> struct Loops {
  Index count;
  Axis axes[RANK];
  Offsets element;  // the strides within a step, if that is a chunk

  DEVICE Offsets locate(Index step, Offsets at = {}) const {
    UNROLL for (int i = RANK - 1; i > 0; i--) at = at.plus(axes[i].stride, axes[i].length.take(step));
    return at.plus(axes[0].stride, step);
  }
};

#ifdef LIST_POINTERS
DEVICE Index block_index() { return blockIdx.x; }
#else
// A long grid is folded along z, and may then run a little past the last block.
DEVICE Index block_index() { return Index(blockIdx.z) * gridDim.x + blockIdx.x; }
#endif

template <class T, Source SOURCE, Access ACCESS> struct Operand {
  T value;

  template <int N = VECTOR> DEVICE Pack<Compute<T>, N> load(Index at, Index stride, int) const {
    Pack<Compute<T>, N> x;
    UNROLL for (int e = 0; e < N; e++) {
      if constexpr (SOURCE == POSITION) x.at[e] = wrapping(value) + wrapping(T(at + e * stride));
      else x.at[e] = widen(value);
    }
    return x;
  }
};

// Only the first count elements of a chunk exist.
template <class T, Access ACCESS> struct Operand<T, MEMORY, ACCESS> {
  typedef Pack<T, VECTOR> Chunk;
  T* base;

  static DEVICE Index step(Index stride) { return ACCESS == STRIDED ? stride : ACCESS == SAME ? 0 : 1; }

  template <int N = VECTOR> DEVICE Pack<T, N> read(Index at, Index stride, int count = N) const {
    if constexpr (ACCESS == WIDE) return *(const Pack<T, N>*)(base + at);
    Pack<T, N> x;
    UNROLL for (int e = 0; e < N; e++) x.at[e] = base[at + least(e, count - 1) * step(stride)];
    return x;
  }

  DEVICE void write(const Chunk& x, Index at, Index stride, int count = VECTOR) const {
    if constexpr (ACCESS == WIDE) {
      *(Chunk*)(base + at) = x;
    } else {
      UNROLL for (int e = 0; e < VECTOR; e++) {
        if (e < count) base[at + e * step(stride)] = x.at[e];
      }
    }
  }

  template <int N = VECTOR> DEVICE Pack<Compute<T>, N> load(Index at, Index stride, int count) const {
    Pack<T, N> stored = read<N>(at, stride, count);
    Pack<Compute<T>, N> x;
    UNROLL for (int e = 0; e < N; e++) x.at[e] = widen(stored.at[e]);
    return x;
  }
};

// Each operand is a parameter of the kernel, which gathers them as Operands.
#define OPERAND_TYPE(i) Operand<Stored##i, SOURCE##i, ACCESS##i>
#define AS_PARAMETER(i) , const OPERAND_TYPE(i) operand##i
#define AS_MEMBER(i) OPERAND_TYPE(i) operand##i;
#ifdef LIST_POINTERS
// Each layer of the grid takes its own addresses from a list.
struct List { void* at[LIST_POINTERS]; };
#define COUNT_IN_MEMORY(i) +(i < operand && SOURCE##i == MEMORY)
DEVICE constexpr int in_memory_before(int operand) { return EACH_OPERAND(COUNT_IN_MEMORY); }
template <class T, Source SOURCE, Access ACCESS> DEVICE Operand<T, SOURCE, ACCESS> listed(Operand<T, SOURCE, ACCESS> x, void* base) {
  if constexpr (SOURCE == MEMORY) x.base = (T*)base;
  return x;
}
#define LISTED_BASE(i) list.at[blockIdx.z * in_memory_before(SLOTS) + in_memory_before(i)]
#define AS_ARGUMENT(i) listed(operand##i, SOURCE##i == MEMORY ? LISTED_BASE(i) : nullptr),
#define OPERAND_PARAMETERS EACH_OPERAND(AS_PARAMETER), const List list
#else
#define AS_ARGUMENT(i) operand##i,
#define OPERAND_PARAMETERS EACH_OPERAND(AS_PARAMETER)
#endif
#define OPERAND_ARGUMENTS {EACH_OPERAND(AS_ARGUMENT)}
struct Operands { EACH_OPERAND(AS_MEMBER) };

// What an expression reads: the inputs at one element, and the kernel's own results.
#define AS_INPUT(i) Compute<Stored##i> x##i;
#define AS_RESULT(i) Result##i r##i;
struct Inputs { EACH_INPUT(AS_INPUT) };
struct Results { EACH_RESULT(AS_RESULT) };
struct Chunk { Inputs at[VECTOR]; };

// Returns chunk, with the first N elements of those inputs loaded whose bit is set in READS.
template <u32 READS, int N = VECTOR>
DEVICE Chunk load_inputs(const Operands& o, const Offsets& at, const Offsets& stride, int count = N, Chunk chunk = {}) {
#define LOAD(i)                                                     \
  if constexpr (READS >> i & 1) {                                   \
    auto x = o.operand##i.load<N>(at.of[i], stride.of[i], count);   \
    UNROLL for (int e = 0; e < N; e++) chunk.at[e].x##i = x.at[e];  \
  }
  EACH_INPUT(LOAD)
  return chunk;
}

#define OR_BOUND(i) || SOURCE##i == BOUND
constexpr bool BOUNDED = false EACH_OPERAND(OR_BOUND);

// Whether an element is to be stored, if an input is a bound.
template <class O> DEVICE bool inside_bound(const O& o, const Offsets& at) {
#define TEST(i) \
  if constexpr (SOURCE##i == BOUND) return at.of[i] + o.operand##i.value >= 0;
  EACH_OPERAND(TEST)
  return true;
}

// Evaluates and stores those outputs whose bit is set in WRITES. Element e sees results(e).
template <u32 WRITES = ~0u, class F>
DEVICE void store_outputs(const Operands& o, const Offsets& at, const Offsets& stride, const Chunk& x, F results, int count = VECTOR) {
#define STORE(i)                                                                                    \
  if constexpr (WRITES >> i & 1) {                                                                  \
    Pack<Stored##i, VECTOR> y;                                                                      \
    UNROLL for (int e = 0; e < VECTOR; e++) y.at[e] = narrow<Stored##i>(output##i(x.at[e], results(e))); \
    if constexpr (!BOUNDED) o.operand##i.write(y, at.of[i], stride.of[i], count);                   \
    UNROLL for (int e = 0; BOUNDED && e < VECTOR; e++) {                                            \
      const Offsets element = at.plus(stride, e);                                                   \
      if (e < count && inside_bound(o, element)) o.operand##i.base[element.of[i]] = y.at[e];        \
    }                                                                                               \
  }
  EACH_OUTPUT(STORE)
}

// Returns the elements of a tile's row from depth k on, packed into WORDS registers.
template <int WORDS, class Tile> DEVICE Pack<u32, WORDS> read_depths(Tile& tile, int row, int k) {
  constexpr int COUNT = WORDS * Tile::CHUNK / 4, RUN = Tile::K_MAJOR ? least(COUNT, Tile::CHUNK) : 1;
  typedef Pack<typename Tile::Element, RUN> Run;
  Pack<Run, COUNT / RUN> x;
  UNROLL for (int i = 0; i < COUNT / RUN; i++) x.at[i] = *(const Run*)tile.at(row, k + i * RUN);
  return bit_cast<Pack<u32, WORDS>>(x);
}
