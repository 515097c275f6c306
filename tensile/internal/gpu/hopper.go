package gpu

import (
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
)

const (
	groupThreads = 128 // that run a wgmma together
	lineBytes    = 128 // of a tile
)

type hopperConstants struct {
	tileConstants
	MappedA bool `hip:"MAPPED_A"`
	MappedB bool `hip:"MAPPED_B"`
}

// suitsHopper reports whether hopper.hip applies. Operands must be read a chunk at a time, and bytes along the depth.
func suitsHopper(t hipgo.Target, f *nest.Contraction) bool {
	if t.Arch != "sm_90a" || instructionFor(t, f) != "mma" || f.K.Size == 0 || storesAlongM(f) {
		return false
	}
	size := f.Operands[nest.A].DType.Size()
	alongA, accessA := readA(f, chunkBytes/size)
	alongB, accessB := readB(f, chunkBytes/size)
	return accessA == wide && accessB == wide && (size == 2 || alongA && alongB)
}

// hopper is a launch that also takes a tensor map for A and for B.
type hopper struct {
	*launch
	tilings      [2]hipgo.Tiling // of rank 0 where the copy engine cannot serve
	layerStrides []byte
}

func planHopper(t hipgo.Target, f *nest.Contraction, tiles tiling, parts, partStride int) plan {
	const pieceBytes, barrierBytes = 16 * 64 * 4, 1024
	vector := min(max(chunkBytes/f.Operands[nest.C].DType.Size(), 4), 8)
	l, c := newTiledLaunch("hopper", vector, t, f, tiles)
	l.spec.helpers = "places tma wgmma loader epilogue"
	c.Copiers = groupThreads
	c.SharedBytes = tiles.stages*tiles.stageBytes(f) + 4*tiles.m/tiles.partM*pieceBytes + barrierBytes

	h := &hopper{launch: l}
	g := tiledGeometry(f, tiles, parts, partStride)
	strides := geometry{wide: g.wide}
	for i, operand := range []int{nest.A, nest.B} {
		rows, tileRows, alongK := f.M, tiles.m, c.AlongKA
		if operand == nest.B {
			rows, tileRows, alongK = f.N, tiles.n, c.AlongKB
		}
		h.tilings[i] = tilingOfOperand(f, operand, rows, tileRows, alongK)
		strides.add(max(h.tilings[i].Strides[2]/tiles.elementBytes(f), 1))
	}
	h.layerStrides = strides.bytes()
	l.spec.constants = hopperConstants{c, h.tilings[0].Rank != 0, h.tilings[1].Rank != 0}
	l.over(g, min(tiles.count(f), ceilDiv(t.Units*tiles.resident, parts)), c.Threads)
	l.shape.Grid[1], l.shape.SharedMemory = parts, c.SharedBytes
	return h
}

// tilingOfOperand describes an operand to the copy engine as layers of one matrix. They
// lie a common divisor of the batch's strides apart, so any batch is one dimension.
func tilingOfOperand(f *nest.Contraction, operand int, rows nest.Axis, tileRows int, alongK bool) hipgo.Tiling {
	const mostElements = 1 << 31
	elementBytes := f.Operands[operand].DType.Size()
	boxSide := lineBytes / elementBytes
	inner, outer, boxLines, layers := rows, f.K, boxSide, slices.Clone(f.Batch)
	if alongK {
		inner, outer, boxLines = f.K, rows, tileRows
	}
	if operand == nest.B && f.Panel != 0 {
		panels := nest.Axis{Size: ceilDiv(rows.Size, f.Panel)}
		panels.Strides[operand] = f.K.Size * f.Panel
		inner.Size, layers = f.Panel, append(layers, panels)
	}
	if outer.Size == 1 {
		outer.Strides[operand] = inner.Size
	}
	pitch, step, reach := outer.Strides[operand], 0, 0
	for _, axis := range layers {
		if stride := axis.Strides[operand]; axis.Size > 1 && stride < 0 {
			return hipgo.Tiling{}
		} else if axis.Size > 1 {
			step, reach = gcd(step, stride), reach+(axis.Size-1)*stride
		}
	}
	if step == 0 {
		step = pitch
	}
	if operand == nest.A && f.Patches != nil || pitch <= 0 || max(inner.Size, outer.Size, reach/step+1, pitch, step) >= mostElements {
		return hipgo.Tiling{}
	}
	return hipgo.Tiling{
		Rank: 3, ElementSize: elementBytes, Swizzle: lineBytes,
		Sizes:   [5]int{inner.Size, outer.Size, reach/step + 1},
		Strides: [5]int{0, pitch * elementBytes, step * elementBytes},
		Box:     [5]int{boxSide, boxLines, 1},
	}
}

func gcd(x, y int) int {
	for y != 0 {
		x, y = y, x%y
	}
	return x
}

// Run implements kernel.Runner.
func (h *hopper) Run(c *kernel.Context, args []kernel.Arg) error {
	list := h.begin(c)
	for i, tiling := range h.tilings {
		origin, err := atOrigin(&h.operands[nest.A+i], args[nest.A+i].Span)
		var tensorMap hipgo.TensorMap // a misaligned operand's variant ignores it
		if err == nil && tiling.Rank != 0 && origin.Address()%chunkBytes == 0 {
			tensorMap, err = c.Stream.Device().NewTensorMap(origin, tiling)
		}
		if err != nil {
			return err
		}
		list.TensorMap(tensorMap)
	}
	list.Bytes(h.layerStrides)
	return h.finish(c, list, h.shape, args)
}
