package cpu

import (
	"math/bits"
	"slices"

	"github.com/shale-go/shale/tensile/internal/nest"
)

// An ordinary store first reads the line that it overwrites, and then crowds the caches
// with it. For an output that they cannot hold anyway, streaming is over twice as fast.
// The pool ends each task with an atomic operation, which makes such stores visible.

// isFar reports whether operand i is cold, or too large to stay in the caches, or the others would crowd it out.
func (m machine) isFar(operands []nest.Operand, i int) bool {
	const least, most = 8 << 20, 64 << 20 // a very large cache is shared with many others
	limit, total := min(max(m.l3, least), most), 0
	for j := range operands {
		total += min(operands[j].Extent, 2*limit)
	}
	return operands[i].Cold || operands[i].Extent >= limit || operands[i].Extent >= limit/2 && total >= 2*limit
}

// fetchDistance is how many bytes cover the time that memory takes to answer. They are fetched
// into fetchLevel: a line on its way to the first level would hold one of its few buffers.
const fetchDistance, fetchLevel = 2048, 2

// The processor follows a stream by itself, and better than with help, unless the code is slow to ask for it
// or goes back over what it has read. Fetching must then stay well ahead of the processor's own.
const streamDistance = 16 << 10

// ahead returns how far ahead to fetch one of so many far inputs, of which a block has so many columns, or 0 not to.
func (k *rowsKernel) ahead(p port, far, cols int) int32 {
	switch bytes, stride := cols*p.dtype.Size(), p.row*p.dtype.Size(); {
	case stride != 0 && stride != bytes && bytes <= 2*fetchDistance:
		return int32(ceilDiv(fetchDistance, bytes)*stride) % (1 << 30)
	case k.isLong || k.stages > far:
		return streamDistance
	}
	return 0
}

// passCachesBy makes b fetch its far inputs ahead, and gives it a kernel that streams its far outputs.
// The operands are the first of its ports.
func (b *block) passCachesBy(operands []nest.Operand, cols int) {
	if b.kernel == nil {
		b.machine.streams = b.machine.isFar(operands, 0)
		return
	}
	isFar := func(i int) bool {
		return b.kernel.code != nil && b.ports[i].col == 1 && !b.ports[i].isStaged() && !operands[i].DType.IsComplex() && b.machine.isFar(operands, i)
	}
	var far []int
	for i := b.outputs; i < len(operands); i++ {
		if isFar(i) {
			far = append(far, i)
		}
	}
	for _, i := range far {
		op, bytes := &b.operands[i], cols*b.ports[i].dtype.Size()
		op.ahead = b.kernel.ahead(b.ports[i], len(far), cols)
		// Stages that work on different rows would crowd each other out of the first cache. With little
		// arithmetic to hide that, they do better to finish one row while they fetch the next two.
		if k := b.kernel; len(far) == 1 && k.stages > 1 && !k.isLong && b.ports[i].row == cols && 4*bytes >= b.machine.l1 {
			op.ahead, op.again, b.singly = 1<<bits.Len(uint(bytes-1)), true, true
		}
	}
	if slices.ContainsFunc(b.operands, func(op operand) bool { return op.ahead != 0 }) {
		if k := rowsKernelFor(b.machine.isa, b.operands, b.formula); k.code != nil {
			b.kernel = k
		}
	}
	for i := range b.outputs {
		b.operands[i].streams = isFar(i)
	}
	if slices.ContainsFunc(b.operands, func(op operand) bool { return op.streams }) {
		if k := rowsKernelFor(b.machine.isa, b.operands, b.formula); k.code != nil {
			b.streaming = k
		}
	}
}

// kernelFor returns the streaming kernel, unless an output that it streams is not in whole
// cache lines, or is also an input, and so in the cache already.
func (b *block) kernelFor(args *rowsArgs) *rowsKernel {
	if b.streaming == nil {
		return b.kernel
	}
	for i, out := range args.views[:b.outputs] {
		isOut := func(in view) bool { return in.first == out.first }
		if b.operands[i].streams && (!inWholeLines(out, args.rows) || slices.ContainsFunc(args.views[b.outputs:len(b.ports)], isOut)) {
			return b.kernel
		}
	}
	return b.streaming
}

func inWholeLines(v view, rows int) bool {
	return uintptr(v.first)%cacheLine == 0 && (rows == 1 || v.row%cacheLine == 0)
}
