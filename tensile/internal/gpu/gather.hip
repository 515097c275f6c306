// Gather: a thread copies one chunk, all of whose elements have the same indices.

struct Indexed { i64 size, stride; };

struct Geometry {
  Indexed axes[8];
  Loops<RANK> loops;
};

KERNEL(THREADS) gather(const Geometry g, Fault* faults, const i64 name OPERAND_PARAMETERS) {
  const Operands o = OPERAND_ARGUMENTS;
  const Index step = block_index() * THREADS + threadIdx.x;
  await_earlier_kernels();
  if (step >= g.loops.count) return;

  const Offsets at = g.loops.locate(step);
  const Inputs x = load_inputs<INPUTS_READ>(o, at, g.loops.element).at[0];
  Index from = at.of[1];
  bool valid = true;
#define FOLLOW(i)                                      \
  if (const i64 index = value##i(x, Results{}); u64(index) < u64(g.axes[i].size)) { \
    from += Index(index) * Index(g.axes[i].stride);    \
  } else if (valid) {                                  \
    valid = false;                                     \
    report(faults, i, name, index, g.axes[i].size);    \
  }
  EACH_VALUE(FOLLOW)

  Pack<Stored0, VECTOR> chunk = {};
  if (valid) chunk = o.operand1.read(from, g.loops.element.of[1]);
  o.operand0.write(chunk, at.of[0], g.loops.element.of[0]);
}
