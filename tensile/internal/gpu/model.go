package gpu

import (
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/nest"
)

// A cost says how long one multiprocessor takes over its tiles. The figures were
// fitted to convolutions and products of many sizes on an H200. On other chips
// only their proportions matter, and nothing has checked those.
type cost struct {
	start float64 // nanoseconds to launch, fill the pipeline, and store the first tile
	alone float64 // multiply-adds a nanosecond for the first tile
	rate  float64 // the same for each further one, whose waits the others fill
	tile  float64 // nanoseconds more for each further one
}

// nanoseconds estimates f's time when split blocks share each tile's depth.
func (tiles tiling) nanoseconds(t hipgo.Target, f *nest.Contraction, split int) float64 {
	const secondLaunch, partialBytesPerNanosecond = 1500, 2000
	further := float64(ceilDiv(tiles.count(f)*split, t.Units) - 1)
	work := float64(tiles.m*tiles.n) * float64(tiles.partDepth(f, split))
	time := tiles.cost.start + work/tiles.cost.alone + further*(work/tiles.cost.rate+tiles.cost.tile)
	if split > 1 {
		sums := float64(split) * float64(nest.Count(f.Batch)*f.M.Size*f.N.Size)
		time += secondLaunch + sums*float64(f.Operands[nest.A].DType.Compute().Size())/partialBytesPerNanosecond
	}
	return time
}
