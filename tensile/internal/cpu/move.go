package cpu

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
)

// A grid is rows and columns in memory. Its strides are in bytes.
type grid struct {
	first    unsafe.Pointer
	row, col int
}

func (g grid) at(row, col int) unsafe.Pointer { return unsafe.Add(g.first, row*g.row+col*g.col) }
func (g grid) transposed() grid               { return grid{g.first, g.col, g.row} }

func bytesAt(p unsafe.Pointer, n int) []byte { return unsafe.Slice((*byte)(p), n) }

// move copies rows × cols elements of the given size.
func (m machine) move(to, from grid, rows, cols, size int) {
	if to.col != size && to.row == size {
		to, from, rows, cols = to.transposed(), from.transposed(), cols, rows
	}
	if to.col == size && from.col == size {
		for row := range rows {
			copy(bytesAt(to.at(row, 0), cols*size), bytesAt(from.at(row, 0), cols*size))
		}
		return
	}
	if m.isa != nil && to.col == size && from.row == size && (size == 4 || size == 8) && m.transpose(to, from, rows, cols, size) {
		return
	}
	if cols < 8 && rows > cols { // a short inner loop would be all overhead
		to, from, rows, cols = to.transposed(), from.transposed(), cols, rows
	}
	switch size {
	case 1:
		moveElements[uint8](to, from, rows, cols)
	case 2:
		moveElements[uint16](to, from, rows, cols)
	case 4:
		moveElements[uint32](to, from, rows, cols)
	case 8:
		moveElements[complex64](to, from, rows, cols)
	default:
		moveElements[complex128](to, from, rows, cols)
	}
}

func moveElements[T any](to, from grid, rows, cols int) {
	for row := range rows {
		dst, src := to.at(row, 0), from.at(row, 0)
		for col := range cols {
			*(*T)(unsafe.Add(dst, col*to.col)) = *(*T)(unsafe.Add(src, col*from.col))
		}
	}
}

// transposeArgs describe a strip of squares, each as wide as a vector. The strip
// runs along the source's dense direction, and so down the rows of the destination.
type transposeArgs struct {
	to, from view
	squares  int
}

// transpose moves whole squares; at a ragged edge they overlap. It reports
// whether one fits at all.
func (m machine) transpose(to, from grid, rows, cols, size int) bool {
	lanes := m.isa.Bytes / size
	if min(rows, cols) < lanes {
		return false
	}
	code := transposer(m.isa, size)
	if code == nil {
		return false
	}
	strip := func(row, col, squares int) {
		args := transposeArgs{view{to.at(row, col), to.row}, view{from.at(row, col), from.col}, squares}
		code.Call(unsafe.Pointer(&args))
	}
	for col := 0; col < cols; col += lanes {
		strip(0, min(col, cols-lanes), rows/lanes)
		if rows%lanes != 0 {
			strip(rows-lanes, min(col, cols-lanes), 1)
		}
	}
	return true
}

type transposerKey struct {
	isa  *vec.ISA
	size int
}

var transposers sync.Map // from transposerKey to *jit.Code

func transposer(isa *vec.ISA, size int) *jit.Code {
	code, ok := transposers.Load(transposerKey{isa, size})
	if !ok {
		code = generate(isa, fmt.Sprintf("transpose bytes=%d", size), func(b vec.Builder) bool {
			emitTranspose(emitter{b, typeOfSize[size], isa.Bytes / size})
			return true
		})
		transposers.Store(transposerKey{isa, size}, code)
	}
	return code.(*jit.Code)
}

func emitTranspose(e emitter) {
	var args transposeArgs
	toField, toRowField := e.viewFields(unsafe.Offsetof(args.to), 0)
	fromField, fromRowField := e.viewFields(unsafe.Offsetof(args.from), 0)
	to, toRow, from, fromRow := e.LoadWord(toField), e.LoadWord(toRowField), e.LoadWord(fromField), e.LoadWord(fromRowField)
	e.Loop(e.LoadWord(e.field(unsafe.Offsetof(args.squares))), 1, func() {
		square, source := make([]vec.Vec, e.lanes), e.CopyWord(from)
		for i := range square {
			square[i] = e.Load(e.lane, vec.At(source, 0), vec.All)
			e.AddWord(source, fromRow)
		}
		for distance := 1; distance < e.lanes; distance *= 2 {
			for i := range square {
				if i&distance == 0 {
					square[i], square[i+distance] = e.Exchange(square[i], square[i+distance], distance*e.lane.Size())
				}
			}
		}
		for _, x := range square {
			e.Store(e.lane, vec.At(to, 0), x, vec.All)
			e.AddWord(to, toRow)
		}
		e.AddConst(from, e.lanes*e.lane.Size())
	})
}
