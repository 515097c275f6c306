// What threads do together: barriers, warp operations and atomics. Each takes
// its caller's line, by which the simulator tells that all are at the same one.
#define HIPSIM_LINE int line = __builtin_LINE()

namespace hipsim {

// One value from each lane. It is good until the lane's next warp operation.
template <class T> struct Lanes {
  const Exchange *exchange;
  // A lane that has returned, or was never launched, gives bytes of 0xff.
  const T &operator[](int lane) const { return *reinterpret_cast<const T *>(exchange->lanes[lane]); }
  bool active(int lane) const { return exchange->active >> lane & 1; }
};

// gather waits for the whole warp, and shows each lane what all of them passed.
// Every warp operation is built on it.
template <class T> Lanes<T> gather(const T &mine, HIPSIM_LINE) {
  static_assert(sizeof(T) <= maxLaneBytes, "too large for one warp operation");
  return {hipsim_state.exchange(&mine, sizeof(T), line)};
}

}  // namespace hipsim

inline unsigned __lane_id() { return hipsim_state.lane; }
inline void __syncthreads(HIPSIM_LINE) { hipsim_state.barrier(line); }
inline void __builtin_amdgcn_s_barrier(HIPSIM_LINE) { hipsim_state.barrier(line); }
inline void __builtin_amdgcn_wave_barrier(HIPSIM_LINE) { hipsim::gather(0, line); }

// One thread runs at a time, so fences and atomics need nothing special.
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __threadfence_system() {}
inline void __builtin_amdgcn_fence(int, const char *) {}

template <class T> T __shfl(T value, int from, int width = hipsim_state.lanes, HIPSIM_LINE) {
  int first = hipsim_state.lane & -width;
  return hipsim::gather(value, line)[first + (from & (width - 1))];
}

template <class T> T __shfl_xor(T value, int mask, int width = hipsim_state.lanes, HIPSIM_LINE) {
  int self = hipsim_state.lane, from = self ^ mask, end = (self & -width) + width;
  return hipsim::gather(value, line)[from < end ? from : self];
}

template <class T> T __shfl_down(T value, unsigned delta, int width = hipsim_state.lanes, HIPSIM_LINE) {
  int self = hipsim_state.lane, from = self + delta, end = (self & -width) + width;
  return hipsim::gather(value, line)[from < end ? from : self];
}

template <class T> T __shfl_up(T value, unsigned delta, int width = hipsim_state.lanes, HIPSIM_LINE) {
  int self = hipsim_state.lane, from = self - delta, first = self & -width;
  return hipsim::gather(value, line)[from >= first ? from : self];
}

inline unsigned long long __ballot(int predicate, HIPSIM_LINE) {
  auto votes = hipsim::gather(predicate, line);
  unsigned long long mask = 0;
  for (int lane = 0; lane < hipsim_state.lanes; lane++) {
    if (votes.active(lane) && votes[lane]) mask |= 1ull << lane;
  }
  return mask;
}

inline int __any(int predicate, HIPSIM_LINE) { return __ballot(predicate, line) != 0; }
inline int __all(int predicate, HIPSIM_LINE) { return __ballot(!predicate, line) == 0; }

inline int __builtin_amdgcn_readfirstlane(int value, HIPSIM_LINE) {
  auto values = hipsim::gather(value, line);
  return values[__builtin_ctzll(values.exchange->active)];
}

#define HIPSIM_ATOMIC(name, result)                          \
  template <class T, class V> T name(T *address, V operand) { \
    T old = *address, value = operand;                       \
    *address = result;                                       \
    return old;                                              \
  }
HIPSIM_ATOMIC(atomicAdd, old + value)
HIPSIM_ATOMIC(atomicSub, old - value)
HIPSIM_ATOMIC(atomicExch, value)
HIPSIM_ATOMIC(atomicMin, value < old ? value : old)
HIPSIM_ATOMIC(atomicMax, value > old ? value : old)
HIPSIM_ATOMIC(atomicAnd, old & value)
HIPSIM_ATOMIC(atomicOr, old | value)
HIPSIM_ATOMIC(atomicXor, old ^ value)
HIPSIM_ATOMIC(atomicInc, old >= value ? 0 : old + 1)

template <class T, class E, class V> T atomicCAS(T *address, E expected, V value) {
  T old = *address;
  if (old == T(expected)) *address = value;
  return old;
}
