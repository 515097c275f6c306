// Applies the epilogue to LINES × LINE sums, and stores them. The lines run along
// C's memory, and the WORKERS threads take them a chunk each: read(line, start) gives
// a chunk's sums. Lines and columns past the edge of C are left out.
template <int LINES, int LINE, int WORKERS, class F>
DEVICE void store_sums(const Geometry& g, const Operands& o, Offsets origin, Index top, Index left, int worker, F read) {
  constexpr int CHUNKS = LINE / VECTOR, STEP = WORKERS / CHUNKS;
  constexpr int TOGETHER = least(4, (LINES + STEP - 1) / STEP);  // chunks whose inputs are in flight
  const Axis &down = STORE_ALONG_M ? g.n : g.m, &along = STORE_ALONG_M ? g.m : g.n;
  const int start = worker % CHUNKS * VECTOR;
  const int lines = least<Index>(LINES, down.length.size - top);
  const int count = least<Index>(VECTOR, along.length.size - left - start);
  if (count <= 0) return;
  origin = origin.plus(along.stride, left + start).plus(down.stride, top);
  Offsets step = down.stride;
  UNROLL for (int i = 0; i < SLOTS; i++) step.of[i] = REPEATED >> i & 1 ? 0 : step.of[i];  // so a bias is loaded once

  ROLLED for (int first = worker / CHUNKS; first < lines; first += TOGETHER * STEP) {
    Chunk x[TOGETHER];
    UNROLL for (int i = 0; i < TOGETHER; i++) {
      x[i] = load_inputs<INPUTS_READ>(o, origin.plus(step, least(first + i * STEP, lines - 1)), along.stride, count);
    }
    UNROLL for (int i = 0; i < TOGETHER; i++) {
      const int line = first + i * STEP;
      if (line >= lines) break;
      const Pack<Sum, VECTOR> sums = read(line, start);
      store_outputs(o, origin.plus(step, line), along.stride, x[i], [&](int e) { return Results{sums.at[e]}; }, count);
    }
  }
}
