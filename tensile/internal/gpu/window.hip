// Window: a thread combines the taps of one position, for a chunk of channels.
// The last three slots count where its window starts along each slide.

struct Slide { Index taps, dilation, before, size, after, image_stride, weight_stride; };

struct Geometry {
  Loops<RANK> loops;
  Slide slides[3];  // those that the problem lacks come first, with one tap
};

enum { WEIGHTED_SUM, TOTAL, LARGEST, MEAN, MEAN_WITH_PADDING };

// Visits the taps of slide S and those after it. Where TAPS is known the loop
// unrolls, and all of its loads are in flight together.
template <int S, class F>
DEVICE void each_tap(const Geometry& g, const Offsets& at, Index image, Index weight, bool inside, bool padded, F visit) {
  if constexpr (S == 3) {
    visit(image, weight, inside, padded);
  } else {
    constexpr int TAPS = S == 0 ? TAPS0 : S == 1 ? TAPS1 : TAPS2;
    const Slide& s = g.slides[S];
    auto tap = [&](Index t) {
      const Index position = at.of[SLOTS - 3 + S] + t * s.dilation - s.before;
      const bool here = position >= 0 && position < s.size;
      each_tap<S + 1>(g, at, image + (here ? position : 0) * s.image_stride, weight + t * s.weight_stride,
                      inside && here, padded && position < s.size + s.after, visit);
    };
    if constexpr (TAPS != 0) {
      UNROLL for (int t = 0; t < TAPS; t++) tap(t);
    } else {
      for (Index t = 0; t < s.taps; t++) tap(t);
    }
  }
}

// It is a template because only a weighted sum is sure to have an operand 2.
template <class O> DEVICE Pack<Result0, VECTOR> load_tap(const O& o, Index image, Index weight, const Offsets& stride) {
  auto x = o.operand1.load(image, stride.of[1], VECTOR);
  if constexpr (OP == WEIGHTED_SUM) {
    const auto w = o.operand2.load(weight, stride.of[2], VECTOR);
    UNROLL for (int e = 0; e < VECTOR; e++) x.at[e] = wrapping(x.at[e]) * wrapping(w.at[e]);
  }
  return x;
}

KERNEL(THREADS) window(const Geometry g OPERAND_PARAMETERS) {
  const Operands o = OPERAND_ARGUMENTS;
  const Index step = block_index() * THREADS + threadIdx.x;
  await_earlier_kernels();
  if (step >= g.loops.count) return;

  const Offsets at = g.loops.locate(step);
  const Offsets& stride = g.loops.element;
  const Chunk inputs = load_inputs<INPUTS_READ>(o, at, stride);
  Pack<Result0, VECTOR> result;
  UNROLL for (Result0& r : result.at) r = identity0();
  Index count = 0;
  each_tap<0>(g, at, at.of[1], at.of[2], true, true, [&](Index image, Index weight, bool inside, bool padded) {
    count += OP == MEAN_WITH_PADDING ? padded : inside;
    if (EMPTY_IMAGE) return;
    const auto x = load_tap(o, image, weight, stride);
    UNROLL for (int e = 0; e < VECTOR; e++) result.at[e] = inside ? combine0(result.at[e], x.at[e]) : result.at[e];
  });
  store_outputs(o, at, stride, inputs, [&](int e) {
    return Results{OP == MEAN || OP == MEAN_WITH_PADDING ? op_div(result.at[e], Result0(count)) : result.at[e]};
  });
}
