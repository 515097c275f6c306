package gpu

import (
	"math"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/solution"
)

// A cost says how long one multiprocessor takes over its tiles. The figures were
// fitted to convolutions and products of many sizes on an H100. On other chips
// only their proportions matter, and nothing has checked those.
type cost struct {
	start float64 // nanoseconds to launch, fill the pipeline, and store the first tile
	alone float64 // multiply-adds a nanosecond for the first tile
	rate  float64 // the same for each further one, whose waits the others fill
	tile  float64 // nanoseconds more for each further one
}

// nanoseconds estimates f's time when split blocks share each tile's depth. It is told unfoldsByEngine(f), which is slow.
func (tiles tiling) nanoseconds(t hipgo.Target, f *nest.Contraction, split int, byEngine bool) float64 {
	const secondLaunch, partialBytesPerNanosecond, forPatches, loadingRow = 1570, 2500, 1.14, 5
	further, depth := float64(ceilDiv(tiles.count(f)*split, t.Units)-1), tiles.partDepth(f, split)
	work, loading := float64(tiles.m*tiles.n)*float64(depth), 0.0
	if f.Patches != nil {
		work *= forPatches
	}
	if tiles.core == hopperCore && !byEngine { // then a block's few copying threads set the pace
		loading = loadingRow * float64(tiles.m*(depth/tiles.k)) / math.Sqrt(float64(tiles.resident))
	}
	time := tiles.cost.start + max(work/tiles.cost.alone, loading) + further*(max(work/tiles.cost.rate, loading)+tiles.cost.tile)
	if split > 1 {
		sums := float64(split) * float64(nest.Count(f.Batch)*f.M.Size*f.N.Size)
		time += secondLaunch + sums*float64(f.Operands[nest.A].DType.Compute().Size())/partialBytesPerNanosecond
	}
	return time
}

// NearlyTies implements kernel.Backend.
func (Backend) NearlyTies(t hipgo.Target, form nest.Form, best, other solution.Params) bool {
	const usualError = 1.04
	f, estimated := form.(*nest.Contraction)
	if !estimated || f.Quantized != nil {
		return true
	}
	f = oriented(f)
	byEngine := unfoldsByEngine(f)
	time := func(s solution.Params) float64 { return tilingOf(t, f, s).nanoseconds(t, f, max(s.Split, 1), byEngine) }
	return time(other) <= usualError*time(best)
}
