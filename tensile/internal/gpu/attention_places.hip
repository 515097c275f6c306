// What both kernels for an Attention share.

typedef Result0 Sum;

struct Geometry {
  Loops<BATCH_RANK> batch;
  Axis queries, keys, depth, values;
  Divisor slabs, tiles;          // of a head's values, and of its queries
  Index offset;                  // of causal order
  Index part_keys, part_stride;  // where several blocks share the keys

  // Returns how many keys a query sees, which may be negative.
  DEVICE Index seen(Index query) const { return least(query + offset + 1, keys.length.size); }
};

// The peak may pass over a NaN, which reaches the total anyway.
DEVICE f32 higher(f32 x, f32 y) { return fmaxf(x, y); }
DEVICE f64 higher(f64 x, f64 y) { return fmax(x, y); }

// A peak is never −Inf, so that masked scores, less the peak, are not NaN.
constexpr Sum LOWEST = sizeof(Sum) == 4 ? -3.4028234663852886e38 : -1.7976931348623157e308;
