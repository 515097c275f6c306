package gpu

import (
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/nest"
)

type cost struct{ rate, alone float64 }

func (tiles tiling) cycles(t hipgo.Target, f *nest.Contraction, split int) float64 {
	blocks := ceilDiv(tiles.count(f)*split, t.Units)
	rate := tiles.cost.rate
	if blocks == 1 {
		rate = tiles.cost.alone
	}
	area := float64(tiles.m * tiles.n)
	cycles := float64(blocks) * area * (float64(tiles.partDepth(f, split))/rate + 0.2)
	if split > 1 {
		cycles += 3000 + float64(split*tiles.count(f))*area/500
	}
	return cycles
}
