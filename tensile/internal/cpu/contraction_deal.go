package cpu

import (
	"fmt"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/tensor"
)

// dealtRows can be read side by side at any stride: the hardware follows them all, and a set of the first cache holds them.
const dealtRows = 8

// dealArgs describe groups of a dense B's rows, which are dealt out to whole panels.
// Each group of dealtRows crosses all the panels, so that B is read in order.
type dealArgs struct {
	from           view
	to             view // whose rows are the panels
	groups, panels int
}

type dealKey struct {
	isa     *vec.ISA
	from    tensor.DType
	vectors int // in a row of a panel
}

var dealCodes cache[dealKey, *jit.Code]

// dealCode packs elements of type t as their compute type, in panels of so many columns.
func dealCode(isa *vec.ISA, t tensor.DType, cols int) *jit.Code {
	key := dealKey{isa, t, cols * t.Compute().Size() / isa.Bytes}
	if t == t.Compute() {
		key.from = tensor.Float32 // lanes of any type copy it
	}
	return dealCodes.get(&key, func() *jit.Code {
		return generate(isa, fmt.Sprintf("deal %v vectors=%d", key.from, key.vectors), func(b vec.Builder) bool {
			newFloatEmitter(b, isa).deal(key.from, key.vectors)
			return true
		})
	})
}

func (e floatEmitter) deal(t tensor.DType, vectors int) {
	var args dealArgs
	group, row := e.loadView(unsafe.Offsetof(args.from))
	firstPanel, panel := e.loadView(unsafe.Offsetof(args.to))
	e.Loop(e.word(unsafe.Offsetof(args.groups)), 1, func() {
		piece, to := e.CopyWord(group), e.CopyWord(firstPanel)
		e.Loop(e.word(unsafe.Offsetof(args.panels)), 1, func() {
			from := e.CopyWord(piece)
			for i := range dealtRows {
				for v := range vectors {
					x := e.load(t, vec.At(from, v*e.lanes*t.Size()), vec.All)
					e.Store(t.Compute(), vec.At(to, (i*vectors+v)*e.bytes()), x, vec.All)
				}
				e.AddWord(from, row)
			}
			e.AddConst(piece, vectors*e.lanes*t.Size())
			e.AddWord(to, panel)
		})
		e.SetWord(group, e.PointTo(vec.Address{Base: group, Index: row, Scale: dealtRows}))
		e.AddConst(firstPanel, dealtRows*vectors*e.bytes())
	})
}
