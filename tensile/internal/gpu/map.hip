// Map: each thread loads STAGES chunks, a block's width apart, and then computes them.

KERNEL(THREADS) map(const Loops<RANK> loops OPERAND_PARAMETERS) {
  const Operands o = OPERAND_ARGUMENTS;
  const Index first = block_index() * (THREADS * STAGES) + threadIdx.x;
  await_earlier_kernels();

  Offsets at[STAGES];
  Chunk x[STAGES];
  UNROLL for (int i = 0; i < STAGES; i++) {
    // Past the end it loads the last chunk again, so that no branch comes between the loads.
    at[i] = loops.locate(least(first + i * THREADS, loops.count - 1));
    x[i] = load_inputs<INPUTS_READ>(o, at[i], loops.element);
  }
  UNROLL for (int i = 0; i < STAGES; i++) {
    if (first + i * THREADS < loops.count) store_outputs(o, at[i], loops.element, x[i], [](int) { return Results{}; });
  }
}
