// CTC: a block takes one sequence through its lattice, in logarithms. State 2i+1 is
// label i, and the even states are blanks. A step reaches a state from itself, from the
// one before, or by skipping a blank between different labels. Half the block sums the
// paths from the start. The other half sums those to the end, which is the same turned round.

typedef Compute<Stored2> Real;

struct Geometry {
  Axis steps, batch, classes, labels;
  Index blank, cells;  // in one of a sequence's two lattices
};

enum { BAD_LENGTH, BAD_LABEL_LENGTH, BAD_LABEL, BLANK_LABEL };

struct Checker {
  Fault* faults;
  Pack<i64, 4> names;

  // Returns i, or reports it and returns 0 unless it is under size.
  DEVICE Index checked(int fault, i64 i, i64 size) const {
    if (u64(i) < u64(size)) return i;
    report(faults, fault, names.at[fault], i, size);
    return 0;
  }
};

DEVICE Real log_of_sum(Real x, Real y, Real z) {
  const Real peak = op_max(op_max(x, y), z);
  if (peak == identity0()) return peak;
  return peak + op_log(op_decay(x - peak) + op_decay(y - peak) + op_decay(z - peak));
}

// A state knows its class, and the next state that has it too.
struct State { i32 label, next; bool first; };

constexpr int HALF = THREADS / 2;

// Each step takes the peak of the one before from its cells, since large logarithms would lose precision.
struct Lattice {
  const State* state;
  Real* cells;
  f64* offsets;  // what each step has had taken, in all
  Index states;

  DEVICE Real& at(Index step, Index s) const { return cells[step * states + s]; }

  // Returns the paths from the start that have reached a state after so many steps.
  DEVICE Real reached(Index step, Index s) const { return s < 0 ? identity0() : step > 0 ? at(step - 1, s) : s == 0 ? 0 : identity0(); }

  // Adds a step's arrivals to its cells, which hold its emissions, and returns the warp's peak.
  DEVICE Real advance(Index step, bool turned, Real offset) const {
    Real peak = identity0();
    for (Index s = threadIdx.x % HALF; s < states; s += HALF) {
      const Index own = turned ? states - 1 - s : s, skipped = turned ? own + 2 : own - 2;
      const bool skips = s >= 2 && state[own].label != state[skipped].label;
      at(step, s) += log_of_sum(reached(step, s), reached(step, s - 1), reached(step, skips ? s - 2 : -1)) - offset;
      peak = op_max(peak, at(step, s));
    }
    UNROLL for (int mask = 1; mask < WARP; mask *= 2) peak = op_max(peak, exchange(peak, mask));
    return peak;
  }
};

// Runs both lattices through their steps.
DEVICE void sum_paths(const Lattice& forward, const Lattice& backward, Index steps) {
  __shared__ Real peaks[2][2][HALF / WARP];  // by the step's parity, the half and the warp
  const bool turned = threadIdx.x >= HALF;
  const Lattice own = turned ? backward : forward;
  Real offset = 0;
  f64 offsets = 0;
  for (Index step = 0; step < steps; step++) {
    const Real peak = own.advance(step, turned, offset);
    offsets += offset;
    if (threadIdx.x % WARP == 0) peaks[step % 2][turned][threadIdx.x % HALF / WARP] = peak;
    if (threadIdx.x % HALF == 0) own.offsets[step] = offsets;
    __syncthreads();
    offset = identity0();
    UNROLL for (Real other : peaks[step % 2][turned]) offset = op_max(offset, other);
    if (offset == identity0()) offset = 0;
  }
}

KERNEL(THREADS) ctc(const Geometry g, Real* cells, f64* offsets, State* all_states, Fault* faults,
                    i64 name0, i64 name1, i64 name2, i64 name3 OPERAND_PARAMETERS) {
  const Operands o = OPERAND_ARGUMENTS;
  const Index sequence = block_index(), thread = threadIdx.x;
  await_earlier_kernels();
  if (sequence >= g.batch.length.size) return;

  const Checker checker = {faults, {name0, name1, name2, name3}};
  const Offsets at = Offsets{}.plus(g.batch.stride, sequence);
  const Index steps = checker.checked(BAD_LENGTH, o.operand5.base[at.of[5]], g.steps.length.size + 1);
  const Index states = 2 * checker.checked(BAD_LABEL_LENGTH, o.operand6.base[at.of[6]], g.labels.length.size + 1) + 1;
  State* state = all_states + sequence * (2 * g.labels.length.size + 1);
  for (Index s = thread; s < states; s += THREADS) {
    const i64 label = s % 2 ? o.operand4.base[at.of[4] + s / 2 * g.labels.stride.of[4]] : g.blank;
    if (s % 2 && label == g.blank) checker.checked(BLANK_LABEL, label, 0);
    state[s].label = checker.checked(BAD_LABEL, label, g.classes.length.size);
  }
  __syncthreads();
  for (Index s = thread; s < states; s += THREADS) {
    Index before = s - 2, after = s + 2;
    while (before >= 0 && state[before].label != state[s].label) before -= 2;
    while (after < states && state[after].label != state[s].label) after += 2;
    state[s].first = before < 0;
    state[s].next = after;
  }

  auto place = [&](Index step, Index label) { return at.plus(g.steps.stride, step).plus(g.classes.stride, label); };
  auto emission = [&](Index step, Index s) {
    const Offsets here = place(step, state[s].label);
    return widen(o.operand2.base[here.of[2]]) - widen(o.operand3.base[here.of[3]]);
  };
  const Lattice forward = {state, cells + 2 * sequence * g.cells, offsets + 2 * sequence * g.steps.length.size, states};
  const Lattice backward = {state, forward.cells + g.cells, forward.offsets + steps, states};
  for (Index i = thread; i < steps * states; i += THREADS) {
    forward.cells[i] = backward.cells[steps * states - 1 - i] = emission(i / states, i % states);
  }
  __syncthreads();
  sum_paths(forward, backward, steps);

  const Real ends = log_of_sum(forward.reached(steps, states - 1), forward.reached(steps, states - 2), identity0());
  const f64 loss = -(ends + (steps > 0 ? forward.offsets[steps - 1] : 0));
  if (thread == 0) o.operand0.base[at.of[0]] = narrow<Stored0>(loss);
  if (!HAS_GRADIENT) return;
  if (ends == identity0()) {
    const Index classes = g.classes.length.size;
    for (Index i = thread; i < steps * classes; i += THREADS) o.operand1.base[place(i / classes, i % classes).of[1]] = {};
    return;
  }
  // Neighbouring threads take one state, so that they follow its class together.
  for (Index i = thread; i < steps * states; i += THREADS) {
    const Index step = i % steps, first = i / steps;
    const Real emitted = emission(step, first);  // both lattices have counted it
    if (!state[first].first || emitted == identity0()) continue;
    const Real scale = forward.offsets[step] + backward.offsets[steps - 1 - step] + loss;
    Real share = 0;
    for (Index s = first; s < states; s = state[s].next) {
      share += op_exp(forward.at(step, s) + (backward.at(steps - 1 - step, states - 1 - s) - emitted) + scale);
    }
    Stored1& gradient = o.operand1.base[place(step, state[first].label).of[1]];
    gradient = narrow<Stored1>(widen(gradient) - share);
  }
}
