package gpu

import (
	"encoding/binary"
	"math/bits"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
)

// narrowLimit bounds what 32-bit indices serve. It leaves room for a block to run past the end.
const narrowLimit = 1 << 30

// A geometry builds a kernel's first argument: sizes and strides, laid out as
// the structs in operands.hip. It also finds how wide they must be.
type geometry struct {
	operands int
	words    []int
	reach    [problem.MaxOperands]int // how far each operand's offsets go
	wide     bool
}

func newGeometry(sig *nest.Signature) *geometry {
	g := &geometry{operands: len(sig.Operands), words: make([]int, 0, 96)}
	for _, op := range sig.Operands {
		g.needs(op.Extent / op.DType.Size())
	}
	return g
}

// needs notes that the kernel will compute an index as large as n.
func (g *geometry) needs(n int) { g.wide = g.wide || abs(n) > narrowLimit }

func (g *geometry) add(words ...int) {
	for _, word := range words {
		g.needs(word)
	}
	g.words = append(g.words, words...)
}

// divisor adds a Divisor, by the method of Granlund and Montgomery.
func (g *geometry) divisor(size int) {
	g.add(size)
	d := uint64(min(max(size, 1), narrowLimit))
	shift := bits.Len64(d - 1)
	g.words = append(g.words, int((1<<shift-d)<<32/d+1), shift)
}

func (g *geometry) offsets(a *nest.Axis) { g.add(a.Strides[:g.operands]...) }

func (g *geometry) axis(a nest.Axis) {
	g.divisor(a.Size)
	g.offsets(&a)
	for i, stride := range a.Strides[:g.operands] {
		g.reach[i] += a.Size * abs(stride)
		g.needs(g.reach[i])
	}
}

// loops adds a Loops whose innermost axis goes a chunk at a time, and returns its count.
func (g *geometry) loops(axes []nest.Axis, vector int) int {
	count, last := nest.Count(axes)/vector, len(axes)-1
	g.add(count)
	for _, a := range axes[:last] {
		g.axis(a)
	}
	g.axis(chunked(axes[last], vector))
	g.offsets(&axes[last])
	return count
}

func chunked(a nest.Axis, vector int) nest.Axis {
	a.Size /= vector
	for i := range a.Strides {
		a.Strides[i] *= vector
	}
	return a
}

func (g *geometry) bytes() []byte {
	b := make([]byte, 0, 8*len(g.words))
	for _, word := range g.words {
		if g.wide {
			b = binary.NativeEndian.AppendUint64(b, uint64(word))
		} else {
			b = binary.NativeEndian.AppendUint32(b, uint32(word))
		}
	}
	return b
}

// chunkBytes is the widest access that a thread can make.
const chunkBytes = 16

// chunkLength returns how many elements along a one thread should take together:
// one wide access of the largest type that is contiguous there, if such chunks fill a.
// Operands that are small beside the others, as a bias is, have no say.
func chunkLength(sig *nest.Signature, a *nest.Axis) int {
	elements := func(i int) int {
		if op := &sig.Operands[i]; op.Source == problem.Memory && a.Strides[i] == 1 {
			return max(op.Extent/op.DType.Size(), 1)
		}
		return 0
	}
	most, largest := 0, 0
	for i := range sig.Operands {
		most = max(most, elements(i))
	}
	for i, op := range sig.Operands {
		if elements(i) > most/16 {
			largest = max(largest, op.DType.Size(), 2) // sixteen bytes would take too many registers, once widened
		}
	}
	if largest == 0 || a.Size%(chunkBytes/largest) != 0 {
		return 1
	}
	return chunkBytes / largest
}

// accessOf classifies an operand's chunks along an axis, given the other axes that move them.
func accessOf(operand, vector int, along *nest.Axis, others ...[]nest.Axis) access {
	switch stride := along.Strides[operand]; {
	case vector == 1:
		return strided // all classes are alike, so one kernel serves them
	case stride == 0:
		return same
	case stride != 1:
		return strided
	case along.Size%vector != 0:
		return unit
	}
	for _, axes := range others {
		for i := range axes {
			if axes[i].Size > 1 && axes[i].Strides[operand]%vector != 0 {
				return unit
			}
		}
	}
	return wide
}

func abs(x int) int { return max(x, -x) }

func ceilDiv(x, y int) int { return (x + y - 1) / y }

func ceilPowerOfTwo(x int) int { return 1 << bits.Len(uint(max(x, 1)-1)) }
