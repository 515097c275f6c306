package gpu

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/tensor"
)

// A tiling is how a Contraction's block divides its work.
type tiling struct {
	m, n, k int
	// A worker keeps partM × partN sums. It is a thread, or a warp on matrix cores.
	partM, partN int
	slices       int // sets of workers that share a tile's depth
	stages       int
	turned       bool // both tiles lie with their rows innermost, whichever way they are read
	matrixCores  bool
	cost         cost
	loop         int
}

// plainTilings are by the size of a sum.
var plainTilings = map[int][]tiling{
	4: {
		{m: 128, n: 128, k: 8, partM: 16, partN: 8, slices: 1, stages: 2, turned: true, cost: cost{120, 100}},
		{m: 64, n: 64, k: 32, partM: 8, partN: 4, slices: 2, stages: 3, cost: cost{90, 80}},
		{m: 32, n: 32, k: 32, partM: 4, partN: 4, slices: 4, stages: 3, cost: cost{60, 50}},
	},
	8: {
		{m: 64, n: 64, k: 16, partM: 4, partN: 4, slices: 1, stages: 3, cost: cost{45, 40}},
		{m: 16, n: 32, k: 32, partM: 2, partN: 4, slices: 4, stages: 3, cost: cost{20, 18}},
	},
	16: {
		{m: 64, n: 64, k: 8, partM: 4, partN: 4, slices: 1, stages: 2, cost: cost{12, 11}},
		{m: 16, n: 32, k: 16, partM: 2, partN: 2, slices: 2, stages: 2, cost: cost{7, 6}},
	},
}

// matrixTilings have the depth for 16-bit elements. Bytes go twice as deep.
var matrixTilings = []tiling{
	{m: 128, n: 128, k: 32, partM: 64, partN: 64, slices: 1, stages: 4, cost: cost{1100, 900}},
	{m: 64, n: 64, k: 64, partM: 32, partN: 32, slices: 1, stages: 3, cost: cost{600, 500}},
	{m: 32, n: 32, k: 64, partM: 16, partN: 16, slices: 1, stages: 3, cost: cost{250, 200}},
}

// matrixInstruction names the file that drives t's matrix cores, if there is one.
func matrixInstruction(t hipgo.Target) string {
	switch {
	case !t.Features.Has(hipgo.MatrixCores):
		return ""
	case t.Vendor == hipgo.NVIDIA:
		return "mma"
	case strings.HasPrefix(t.Arch, "gfx9"):
		return "mfma"
	case strings.HasPrefix(t.Arch, "gfx11") && t.WarpSize == 32:
		return "wmma"
	}
	return ""
}

func suitsMatrixCores(f *nest.Contraction) bool {
	a, b := f.Operands[nest.A].DType, f.Operands[nest.B].DType
	return a.Size() == 1 && b.Size() == 1 || a == b && (a == tensor.Float16 || a == tensor.BFloat16)
}

// tilings lists those that t can use for f, whatever its size.
func tilings(t hipgo.Target, f *nest.Contraction) []tiling {
	a := f.Operands[nest.A].DType
	all := slices.Clone(plainTilings[a.Compute().Size()])
	if suitsMatrixCores(f) && matrixInstruction(t) != "" {
		all = slices.Clone(matrixTilings)
		for i := range all {
			all[i].k, all[i].matrixCores = all[i].k*2/a.Size(), true
		}
	}
	for i := range all {
		tiles := &all[i]
		if t.Vendor != hipgo.NVIDIA || !t.Features.Has(hipgo.MatrixCores) {
			tiles.stages = 2 // copies pass through registers, which run only one tile ahead
		}
		for tiles.stages > 2 && tiles.mostShared(f) > t.SharedMemory {
			tiles.stages--
		}
	}
	return slices.DeleteFunc(all, func(tiles tiling) bool { return tiles.mostShared(f) > t.SharedMemory })
}

func tilingOf(t hipgo.Target, f *nest.Contraction, s solution.Params) tiling {
	all := tilings(t, f)
	return all[slices.IndexFunc(all, func(tiles tiling) bool { return tiles.params(t, s.Split) == s })]
}

func (tiles tiling) params(t hipgo.Target, split int) solution.Params {
	s := solution.Params{Kernel: "tiled", M: tiles.m, N: tiles.n, K: tiles.k, Stages: tiles.stages, Threads: tiles.threads(t)}
	if tiles.matrixCores {
		s.Kernel = "matrix"
	}
	if split > 1 {
		s.Split = split
	}
	return s
}

func (tiles tiling) threads(t hipgo.Target) int {
	workers := tiles.m / tiles.partM * (tiles.n / tiles.partN) * tiles.slices
	if tiles.matrixCores {
		return workers * t.WarpSize
	}
	return workers
}

// elementBytes is the size of an element in shared memory.
func (tiles tiling) elementBytes(f *nest.Contraction) int {
	if tiles.matrixCores {
		return f.Operands[nest.A].DType.Size()
	}
	return f.Operands[nest.A].DType.Compute().Size()
}

// mostShared bounds the stages' bytes, whichever way the tiles lie.
func (tiles tiling) mostShared(f *nest.Contraction) int {
	padding := max(tiles.m, tiles.k) + max(tiles.n, tiles.k)
	return tiles.stages * ((tiles.m+tiles.n)*tiles.k*tiles.elementBytes(f) + padding*chunkBytes)
}

// partDepth returns how much of the depth each of parts blocks sums: whole tiles.
func (tiles tiling) partDepth(f *nest.Contraction, parts int) int {
	return ceilDiv(ceilDiv(f.K.Size, tiles.k), parts) * tiles.k
}

func (tiles tiling) count(f *nest.Contraction) int {
	return nest.Count(f.Batch) * ceilDiv(f.M.Size, tiles.m) * ceilDiv(f.N.Size, tiles.n)
}

// splits lists the numbers of parts worth trying: those that fill the device once, twice or thrice.
func (tiles tiling) splits(t hipgo.Target, f *nest.Contraction) []int {
	splits, steps := []int{1}, ceilDiv(f.K.Size, tiles.k)
	for waves := 1; waves <= 3; waves++ {
		if parts := min(waves*t.Units/tiles.count(f), steps/2); parts > 1 {
			splits = append(splits, ceilDiv(f.K.Size, tiles.partDepth(f, parts))) // none is empty
		}
	}
	return slices.Compact(splits)
}

func contractionSolutions(t hipgo.Target, f *nest.Contraction) []solution.Params {
	type candidate struct {
		params solution.Params
		cycles float64
	}
	var candidates []candidate
	for _, tiles := range tilings(t, f) {
		for _, split := range tiles.splits(t, f) {
			candidates = append(candidates, candidate{tiles.params(t, split), tiles.cycles(t, f, split)})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.cycles, b.cycles) })
	var solutions []solution.Params
	for _, c := range candidates {
		solutions = append(solutions, c.params)
	}
	return solutions
}
