// A bad index, in memory that the host sees. There is a record for each axis, so
// that threads which race to fill one agree on all but which index to blame.
struct Fault { i64 name, index, size; };

DEVICE void report(volatile Fault* faults, int axis, i64 name, i64 index, i64 size) {
  for (int i = 0; i < 8; i++) {
    if (faults[i].name != 0) return;  // the first fault is the cause of any others
  }
  faults[axis].index = index;
  faults[axis].size = size;
  faults[axis].name = name;
}
