package cpu

import (
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
)

// A columnFold makes passes down the columns of a block, in registers: the rows are the taps of a window.
type columnFold struct {
	ports []port
	lanes int
	code  *jit.Code
}

// newColumnFold plans f for blocks of the given rows, which together have so many columns. It returns nil if f has no vector form.
func newColumnFold(m machine, operands []nest.Operand, ports []port, f formula, rows, cols int) *columnFold {
	k := tapsKey{isa: m.isa, outputs: len(f.values), count: len(ports), line: noLine, loops: 1}
	copy(k.passes[:], f.passes)
	copy(k.values[:], f.values)
	reads := f.reads()
	for i, p := range ports {
		if (i < k.outputs || reads[i-k.outputs]) && !k.describe(i, &operands[i], p.col, p.row != 0) {
			return nil
		}
	}
	if !k.findLanes() {
		return nil
	}
	k.cover(cols)
	for i := k.outputs; i < k.count && cols > tapsWidth*k.lanes; i++ { // it then goes down strips, and fetches the next block's
		if op := &k.operands[i]; op.isDense() && op.atTap && m.isFar(operands, i) {
			op.ahead = int32(rows * ports[i].row * op.dtype.Size() % (1 << 30))
		}
	}
	if code := tapsCodeFor(&k); code != nil {
		return &columnFold{ports, k.lanes, code}
	}
	return nil
}

func (f *columnFold) run(args *tapsArgs, at []cursor, rows, cols int) {
	args.rows, args.counts[0], args.cols, args.tail = 1, rows, cols, (cols-1)%f.lanes+1
	for i := range f.ports {
		p, v := &f.ports[i], &args.views[i]
		if v.steps[0] = p.row; p.source != problem.Position {
			v.steps[0] *= p.dtype.Size()
		}
		v.pointAt(at[i], p.source, p.dtype)
	}
	f.code.Call(unsafe.Pointer(args))
}
