// Transform: a thread keeps one channel of one tile in registers.

// Element e of tile t exists if t * step + e - before lies in [0, size).
struct Crop {
  Index step, before, size;

  DEVICE bool has(Index tile, int e) const { return tile * step + e >= before && tile * step + e - before < size; }
};

struct Side {
  Axis element;
  Crop x, y;
};

struct Geometry {
  Loops<4> loops;  // the batch, tiles down, tiles across, channels
  Side down, across;
};

// A column or a row, as the generated functions read it.
struct Line { Result0 r0, r1, r2, r3, r4, r5, r6, r7; };
typedef Pack<Result0, 8> Elements;

KERNEL(THREADS) transform(const Geometry g OPERAND_PARAMETERS) {
  const Operands o = OPERAND_ARGUMENTS;
  Index step = block_index() * THREADS + threadIdx.x;
  await_earlier_kernels();
  if (step >= g.loops.count) return;

  const Offsets first = g.loops.locate(step), &down = g.down.element.stride, &across = g.across.element.stride;
  g.loops.axes[3].length.take(step);
  const Index tile_column = g.loops.axes[2].length.take(step), tile_row = g.loops.axes[1].length.take(step);

  Elements rows[OUT_HEIGHT] = {};
  UNROLL for (int j = 0; j < IN_WIDTH; j++) {
    Elements column = {};
    UNROLL for (int i = 0; i < IN_HEIGHT; i++) {
      const Index at = first.of[1] + (i - g.down.x.before) * down.of[1] + (j - g.across.x.before) * across.of[1];
      if (g.down.x.has(tile_row, i) && g.across.x.has(tile_column, j)) column.at[i] = o.operand1.load(at, 0, 1).at[0];
    }
#define DOWN(i) rows[i].at[j] = down##i(Inputs{}, bit_cast<Line>(column));
    EACH_DOWN(DOWN)
  }

  UNROLL for (int i = 0; i < OUT_HEIGHT; i++) {
    Result0 results[OUT_WIDTH];
#define ACROSS(j) results[j] = across##j(Inputs{}, bit_cast<Line>(rows[i]));
    EACH_ACROSS(ACROSS)
    UNROLL for (int j = 0; j < OUT_WIDTH; j++) {
      if (!g.down.y.has(tile_row, i) || !g.across.y.has(tile_column, j)) continue;
      const Offsets at = first.plus(down, i).plus(across, j);
      store_outputs(o, at, g.loops.element, load_inputs<INPUTS_READ>(o, at, g.loops.element), [&](int) { return Results{results[j]}; });
    }
  }
}
