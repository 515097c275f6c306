package cpu

import (
	"slices"

	"github.com/shale-go/shale/tensile/internal/nest"
)

// An ordinary store first reads the line that it overwrites, and then crowds the caches
// with it. For an output that they cannot hold anyway, streaming is over twice as fast.
// The pool ends each task with an atomic operation, which makes such stores visible.

// isFar reports whether an operand is too large to stay in the caches.
func (m machine) isFar(op nest.Operand) bool {
	const least, most = 8 << 20, 64 << 20 // a very large cache is shared with many others
	return op.Extent >= min(max(m.l3, least), most)
}

// passCachesBy gives b a second kernel, if any of its operands, which are the first of its ports, is far.
func (b *block) passCachesBy(operands []nest.Operand) {
	if b.kernel == nil {
		b.machine.streams = b.machine.isFar(operands[0])
		return
	}
	found := false
	for i, op := range operands {
		wanted := i < b.outputs || len(b.formula.passes) > 0
		b.operands[i].far = wanted && b.ports[i].col == 1 && !op.DType.IsComplex() && b.machine.isFar(op)
		found = found || b.operands[i].far
	}
	if found && b.kernel.code != nil {
		if far := rowsKernelFor(b.machine.isa, b.operands, b.formula); far.code != nil {
			b.far = far
		}
	}
}

// kernelFor returns the far kernel, unless an output that it streams is not in whole
// cache lines, or is also an input, and so in the cache already.
func (b *block) kernelFor(args *rowsArgs) *rowsKernel {
	if b.far == nil {
		return b.kernel
	}
	for i, out := range args.views[:b.outputs] {
		isOut := func(in view) bool { return in.first == out.first }
		if b.operands[i].far && (!inWholeLines(out, args.rows) || slices.ContainsFunc(args.views[b.outputs:len(b.ports)], isOut)) {
			return b.kernel
		}
	}
	return b.far
}

func inWholeLines(v view, rows int) bool {
	return uintptr(v.first)%cacheLine == 0 && (rows == 1 || v.row%cacheLine == 0)
}
