// Where hopper.hip's tiles lie, as the copy engine sees them.

// Patches as a matrix: one way go the pixels where windows start, and the other way taps and channels.
struct Unfolding {
  Divisor channels;
  struct {
    Divisor positions, taps;
    Index first, step, dilation;
  } slides[3];  // innermost first

  DEVICE void locate(Index pixel_number, Index tap_number, int (&pixel)[4], int (&tap)[4]) const {
    tap[3] = channels.take(tap_number);
    UNROLL for (int i = 0; i < 3; i++) {
      pixel[i] = i < SLIDES ? slides[i].first + slides[i].positions.take(pixel_number) * slides[i].step : 0;
      tap[i] = i < SLIDES ? slides[i].taps.take(tap_number) * slides[i].dilation : 0;
    }
    pixel[3] = pixel_number;
  }
};

// A map's third dimension has a layer for each matrix of the batch, or each panel.
struct Mapped {
  const TensorMap& map;
  const Divisor& layer_stride;

  DEVICE int layer(Index offset) const { return layer_stride.take(offset), offset; }
};

struct Plan {
  Geometry geometry;
  Divisor layer_strides[4];  // of C, A, B and the staged input
  Unfolding unfolding;
};

struct Job {
  Corner corner;
  Offsets origin;
  Index first_k, end_k;
  bool last;  // of this block's
};

template <class F> DEVICE void each_job(const Geometry& g, const Operands& o, F visit) {
  const Index first_k = blockIdx.y * g.part_depth, end_k = least(first_k + g.part_depth, g.k.length.size);
  const Index tiles = g.batch.count * g.tiles.size;
  ROLLED for (Index tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    Index batch = tile;
    const Corner corner = locate_tile(g, g.tiles.take(batch));
    Offsets origin = g.batch.locate(batch);
    origin.of[0] += blockIdx.y * g.part_stride;
    if (!outside_bound(g, o, origin, corner)) visit(Job{corner, origin, first_k, end_k, tile + Index(gridDim.x) >= tiles});
  }
}
