package gpu

import (
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
)

const (
	groupThreads   = 128 // that run a wgmma together
	lineBytes      = 128 // of a tile
	pieceM, pieceN = 16, 64
)

type hopperConstants struct {
	tileConstants
	MappedA       bool `hip:"MAPPED_A"`
	MappedB       bool `hip:"MAPPED_B"`
	MappedC       bool `hip:"MAPPED_C"`
	Staged        int  `hip:"STAGED"`        // the input that has a map, or 0
	Pieces        int  `hip:"PIECES"`        // for each warp
	PieceElement  int  `hip:"PIECE_ELEMENT"` // bytes
	ShortEpilogue bool `hip:"SHORT_EPILOGUE"`
}

// suitsHopper reports whether hopper.hip applies. Operands must be read a chunk at a time, and bytes along the depth.
func suitsHopper(t hipgo.Target, f *nest.Contraction) bool {
	size := f.Operands[nest.A].DType.Size()
	if t.Arch != "sm_90a" || instructionFor(t, f) != "mma" || size > 2 || f.K.Size == 0 {
		return false
	}
	alongA, accessA := readA(f, chunkBytes/size)
	alongB, accessB := readB(f, chunkBytes/size)
	return accessA == wide && accessB == wide && (size == 2 || alongA && alongB)
}

// hopper is a launch that also takes tensor maps.
type hopper struct {
	*launch
	maps [4]operandMap // of C, A, B and the staged input
}

func planHopper(t hipgo.Target, f *nest.Contraction, tiles tiling, parts, partStride int) plan {
	l, common := newTiledLaunch("hopper", 2, false, t, f, tiles)
	l.spec.helpers = "places tma wgmma loader hopper_places hopper_store"
	h := &hopper{launch: l}
	unfolded := unfold(f, common.AlongKA)
	if f.Patches != nil {
		h.maps[nest.A] = unfolded.mapped(f, tiles.m, common.AlongKA)
	} else {
		h.maps[nest.A] = mapFactor(f, nest.A, f.M, tiles.m, common.AlongKA)
	}
	h.maps[nest.B] = mapFactor(f, nest.B, f.N, tiles.n, common.AlongKB)
	h.mapResults(f, common.Repeated, parts, partStride)

	c := hopperConstants{
		tileConstants: common, MappedA: h.maps[nest.A].exists(), MappedB: h.maps[nest.B].exists(), MappedC: h.maps[nest.C].exists(),
		Staged: h.maps[staged].operand, PieceElement: max(h.maps[nest.C].ElementSize, h.maps[staged].ElementSize, 1),
		ShortEpilogue: isShort(f.Value),
	}
	c.Copiers = groupThreads
	c.layOutShared(t, f, tiles)
	l.spec.constants = c

	g := tiledGeometry(f, tiles, parts, partStride)
	for _, m := range h.maps {
		g.divisor(m.layerStride())
	}
	unfolded.addTo(g)
	l.over(g, min(tiles.count(f), max(t.Units*tiles.resident/parts, 1)), c.Threads)
	l.shape.Grid[1], l.shape.SharedMemory = parts, c.SharedBytes
	return h
}

const staged = 3 // the place of the input's map

// mapResults maps C, and then the first input that lies as C does.
func (h *hopper) mapResults(f *nest.Contraction, repeated, parts, partStride int) {
	split := nest.Axis{Size: parts}
	split.Strides[nest.C] = partStride
	layers := append(slices.Clone(f.Batch), split)
	try := func(place, operand int) bool {
		size := f.Operands[operand].DType.Size()
		chunk := chunkBytes / size
		if f.Operands[operand].Source != problem.Memory || size > 4 || accessOf(operand, chunk, &f.N, layers, []nest.Axis{f.M}) != wide {
			return false
		}
		if h.maps[place] = mapMatrices(f, operand, f.N, f.M, layers, min(pieceN, lineBytes/size), pieceM); h.maps[place].exists() {
			h.walk(operand, chunk, wide)
		}
		return h.maps[place].exists()
	}
	if !try(nest.C, nest.C) {
		return
	}
	for i := f.FirstInput; i < len(f.Operands); i++ {
		if repeated>>i&1 == 0 && try(staged, i) {
			return
		}
	}
}

// layOutShared sizes Shared of hopper.hip. The results get the room that the stages leave.
func (c *hopperConstants) layOutShared(t hipgo.Target, f *nest.Contraction, tiles tiling) {
	const barrierBytes, driverBytes = 1024, 1024
	c.SharedBytes, c.Pieces = tiles.stages*tiles.stageBytes(f)+barrierBytes, 1
	each := 4 * tiles.m / tiles.partM * pieceM * pieceN * c.PieceElement // bytes, for a piece in every warp
	if c.MappedC {
		room := (t.SharedMemory+driverBytes)/tiles.resident - driverBytes - c.SharedBytes
		c.Pieces = min(room/each, tiles.partM/64*tiles.n/pieceN)
	}
	c.SharedBytes += c.Pieces * each
}

// isShort reports whether an epilogue's code is small enough to repeat for every sum that a thread has.
func isShort(e scalar.Expr) bool {
	const mostInstructions, inFunction = 64, 30
	instructions := 0
	for _, x := range scalar.Order(e) {
		switch scalar.Root(x).Op {
		case scalar.OpConst, scalar.OpArg, scalar.OpResult:
		case scalar.OpCast, scalar.OpAdd, scalar.OpSub, scalar.OpMul, scalar.OpNeg, scalar.OpMin, scalar.OpMax, scalar.OpRound:
			instructions++
		default:
			instructions += inFunction
		}
	}
	return instructions <= mostInstructions
}

// Run implements kernel.Runner.
func (h *hopper) Run(c *kernel.Context, args []kernel.Arg) error {
	list := h.begin(c)
	for i := range h.maps {
		m := &h.maps[i]
		origin, err := atOrigin(&h.operands[m.operand], args[m.operand].Span)
		var tensorMap hipgo.TensorMap // a misaligned operand's variant ignores it
		if err == nil && m.exists() && origin.Address()%chunkBytes == 0 {
			tensorMap, err = c.Stream.Device().NewTensorMap(origin, m.TensorMapDesc)
		}
		if err != nil {
			return err
		}
		list.TensorMap(tensorMap)
	}
	return h.finish(c, list, h.shape, args)
}
