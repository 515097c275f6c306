package cpu

import (
	"fmt"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
)

// evensArgs describe rows of which every other element is gathered, as a stride of 2 needs.
type evensArgs struct {
	to, from      view
	rows, vectors int
	// A row ends with a part of a vector, made from parts of two, so that nothing past it is read.
	stored, loadedLow, loadedHigh int
}

// An evens is the code for one size of element.
type evens struct {
	isa  *vec.ISA
	size int
}

var evensCode cache[evens, *jit.Code]

// moveEvens is move, from columns that lie two elements apart to dense ones. It reports false if it has no code.
func (m machine) moveEvens(to, from grid, rows, cols, size int) bool {
	key, lanes := evens{m.isa, size}, m.isa.Bytes/size
	code := evensCode.get(&key, func() *jit.Code {
		return generate(m.isa, fmt.Sprintf("evens bytes=%d", size), func(b vec.Builder) bool {
			emitEvens(emitter{b, typeOfSize[size], lanes})
			return true
		})
	})
	if code == nil {
		return false
	}
	last := (cols-1)%lanes + 1
	args := evensArgs{view{to.first, to.row}, view{from.first, from.row}, rows, (cols - 1) / lanes, last, 2*last - 1, 2*last - 1 - lanes}
	code.Call(unsafe.Pointer(&args))
	return true
}

func emitEvens(e emitter) {
	var args evensArgs
	toField, toRow := e.viewFields(unsafe.Offsetof(args.to), 0)
	fromField, fromRow := e.viewFields(unsafe.Offsetof(args.from), 0)
	toStart, fromStart, bytes := e.LoadWord(toField), e.LoadWord(fromField), e.lanes*e.lane.Size()
	part := func(offset uintptr) vec.Part { return e.First(e.word(offset), e.lane) }
	stored, low, high := part(unsafe.Offsetof(args.stored)), part(unsafe.Offsetof(args.loadedLow)), part(unsafe.Offsetof(args.loadedHigh))
	e.Loop(e.word(unsafe.Offsetof(args.rows)), 1, func() {
		to, from := e.CopyWord(toStart), e.CopyWord(fromStart)
		vector := func(stored, low, high vec.Part) {
			x, y := e.Load(e.lane, vec.At(from, 0), low), e.Load(e.lane, vec.At(from, bytes), high)
			for piece := bytes / 2; piece >= e.lane.Size(); piece /= 2 {
				x, y = e.Exchange(x, y, piece)
			}
			e.Store(e.lane, vec.At(to, 0), x, stored)
		}
		e.Loop(e.word(unsafe.Offsetof(args.vectors)), 1, func() {
			vector(vec.All, vec.All, vec.All)
			e.AddConst(to, bytes)
			e.AddConst(from, 2*bytes)
		})
		vector(stored, low, high)
		e.AddWord(toStart, e.LoadWord(toRow))
		e.AddWord(fromStart, e.LoadWord(fromRow))
	})
}
