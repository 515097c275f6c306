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

// The kernels of a Contraction's solutions, by what multiplies the tiles.
const (
	plainCore  = "tiled"  // each thread
	matrixCore = "matrix" // each warp, on matrix cores
	hopperCore = "hopper" // each four warps, by wgmma
)

// A tiling is how a Contraction's block divides its work.
type tiling struct {
	core    string
	m, n, k int
	// A worker keeps partM × partN sums. It is what the core says.
	partM, partN int
	slices       int // sets of workers that share a tile's depth
	stages       int
	resident     int  // blocks that a multiprocessor should have the registers for
	turned       bool // both tiles lie with their rows innermost, whichever way they are read
	cost         cost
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

// instructionFor is matrixInstruction, given the types of f's operands.
func instructionFor(t hipgo.Target, f *nest.Contraction) string {
	switch a, b := f.Operands[nest.A].DType, f.Operands[nest.B].DType; {
	case a.Size() == 1 && b.Size() == 1, a == b && (a == tensor.Float16 || a == tensor.BFloat16):
		return matrixInstruction(t)
	case f.TF32 && (t.Vendor == hipgo.NVIDIA || t.Arch == "gfx942"):
		return matrixInstruction(t)
	case a == tensor.Float64 && (t.Arch == "sm_80" || t.Arch == "sm_90a"): // elsewhere it is no faster
		return "dmma"
	}
	return ""
}

// tilings lists those that t can use for f, whatever its size.
func tilings(t hipgo.Target, f *nest.Contraction) []tiling {
	a := f.Operands[nest.A].DType
	var all []tiling
	switch instructionFor(t, f) {
	case "":
		all = onCore(plainCore, plainTilings[a.Compute().Size()], 1)
	case "dmma":
		all = onCore(matrixCore, doubleTilings, 1)
	default:
		all = onCore(matrixCore, matrixTilings, 2/float64(a.Size()))
	}
	for i := range all {
		tiles := &all[i]
		if t.Vendor != hipgo.NVIDIA || !t.Features.Has(hipgo.MatrixCores) {
			tiles.stages = 2 // copies pass through registers, which run only one tile ahead
		}
		tiles.stages = min(tiles.stages, t.SharedMemory/tiles.stageBytes(f))
	}
	all = slices.DeleteFunc(all, func(tiles tiling) bool { return tiles.stages < 2 })
	if suitsHopper(t, f) {
		all = append(all, onCore(hopperCore, hopperTilings, 2/float64(a.Size()))...)
	}
	return all
}

// onCore copies a table for a core, and for elements that many times smaller than the table's.
func onCore(core string, table []tiling, times float64) []tiling {
	all := slices.Clone(table)
	for i := range all {
		tiles := &all[i]
		tiles.core, tiles.k = core, int(float64(tiles.k)*times)
		tiles.cost.alone, tiles.cost.rate = tiles.cost.alone*times, tiles.cost.rate*times
	}
	return all
}

func tilingOf(t hipgo.Target, f *nest.Contraction, s solution.Params) tiling {
	all := tilings(t, f)
	return all[slices.IndexFunc(all, func(tiles tiling) bool { return tiles.params(t, s.Split) == s })]
}

func (tiles tiling) params(t hipgo.Target, split int) solution.Params {
	s := solution.Params{Kernel: tiles.core, M: tiles.m, N: tiles.n, K: tiles.k, Stages: tiles.stages, Threads: tiles.threads(t)}
	if split > 1 {
		s.Split = split
	}
	return s
}

func (tiles tiling) threads(t hipgo.Target) int {
	workers := tiles.m / tiles.partM * (tiles.n / tiles.partN) * tiles.slices
	switch tiles.core {
	case matrixCore:
		return workers * t.WarpSize
	case hopperCore:
		return (workers + 1) * groupThreads // one group only copies
	}
	return workers
}

// elementBytes is the size of an element in shared memory.
func (tiles tiling) elementBytes(f *nest.Contraction) int {
	if tiles.core == plainCore {
		return f.Operands[nest.A].DType.Compute().Size()
	}
	return f.Operands[nest.A].DType.Size()
}

// padding is the elements after each line of a tile; see tiles.hip.
func (tiles tiling) padding(f *nest.Contraction) int {
	if tiles.turned {
		return chunkBytes / tiles.elementBytes(f)
	}
	return 0
}

// stageBytes is the size of a tile of A and one of B.
func (tiles tiling) stageBytes(f *nest.Contraction) int {
	return (tiles.m + tiles.n + 2*tiles.padding(f)) * tiles.k * tiles.elementBytes(f)
}

// partDepth returns how much of the depth each of parts blocks sums: whole tiles.
func (tiles tiling) partDepth(f *nest.Contraction, parts int) int {
	return ceilDiv(ceilDiv(f.K.Size, tiles.k), parts) * tiles.k
}

func (tiles tiling) count(f *nest.Contraction) int {
	return nest.Count(f.Batch) * ceilDiv(f.M.Size, tiles.m) * ceilDiv(f.N.Size, tiles.n)
}

// splits lists the numbers of parts worth trying: those that fill the device up to four times.
func (tiles tiling) splits(t hipgo.Target, f *nest.Contraction) []int {
	splits, steps := []int{1}, ceilDiv(f.K.Size, tiles.k)
	for waves := 1; waves <= 2*tiles.resident && waves <= 4; waves *= 2 {
		if parts := min(waves*t.Units/tiles.count(f), steps/2); parts > 1 {
			splits = append(splits, ceilDiv(f.K.Size, tiles.partDepth(f, parts))) // none is empty
		}
	}
	return slices.Compact(splits)
}

func contractionSolutions(t hipgo.Target, f *nest.Contraction) []solution.Params {
	type candidate struct {
		params solution.Params
		time   float64
	}
	var candidates []candidate
	f = oriented(f)
	byEngine := unfoldsByEngine(f)
	for _, tiles := range tilings(t, f) {
		for _, split := range tiles.splits(t, f) {
			candidates = append(candidates, candidate{tiles.params(t, split), tiles.nanoseconds(t, f, split, byEngine)})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.time, b.time) })
	var solutions []solution.Params
	for _, c := range candidates {
		solutions = append(solutions, c.params)
	}
	return solutions
}
