package cpu

import (
	"fmt"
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
		moveRows(to, from, rows, cols*size)
		return
	}
	if m.isa != nil && to.col == size && from.row == size && (size == 4 || size == 8) && m.transpose(to, from, rows, cols, size) {
		return
	}
	// A short inner loop would be all overhead, and one that reads far apart may crowd into one set of the cache.
	if rows > cols && (cols < 8 || size == 16 && from.row == size) {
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
		moveElements[[8]byte](to, from, rows, cols)
	default:
		moveElements[[16]byte](to, from, rows, cols)
	}
}

// moveRows copies rows of so many bytes. A short one is two pieces, which may overlap: a call would cost more.
func moveRows(to, from grid, rows, bytes int) {
	switch {
	case bytes >= 8 && bytes <= 16:
		moveEnds[uint64](to, from, rows, bytes)
	case bytes > 16 && bytes <= 32:
		moveEnds[[16]byte](to, from, rows, bytes)
	default:
		for row := range rows {
			copy(bytesAt(to.at(row, 0), bytes), bytesAt(from.at(row, 0), bytes))
		}
	}
}

func moveEnds[T uint64 | [16]byte](to, from grid, rows, bytes int) {
	last := bytes - int(unsafe.Sizeof(*new(T)))
	for row := range rows {
		dst, src := to.at(row, 0), from.at(row, 0)
		*(*T)(dst) = *(*T)(src)
		*(*T)(unsafe.Add(dst, last)) = *(*T)(unsafe.Add(src, last))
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
	ahead    int // bytes in the source, to what is worth fetching if the destination streams
}

// transpose moves squares, which overlap at a ragged edge, and are cut short where
// not even one fits. It reports false if they would be mostly empty.
func (m machine) transpose(to, from grid, rows, cols, size int) bool {
	lanes := m.isa.Bytes / size
	s := square{isa: m.isa, size: size, rows: min(rows, lanes), cols: min(cols, lanes)}
	s.streams = m.streams && m.isa.Bytes == cacheLine && cols%lanes == 0 && inWholeLines(view{to.first, to.row}, rows)
	if s.rows*s.cols < 2*lanes {
		return false
	}
	code := s.code()
	if code == nil {
		return false
	}
	ahead := fetchDistance / 4 // as the lanes are so many streams
	if rows*size <= 2*ahead {
		ahead = ceilDiv(2*ahead, rows*size) * lanes * from.col // to a later strip
	}
	strip := func(row, col, squares int) {
		args := transposeArgs{view{to.at(row, col), to.row}, view{from.at(row, col), from.col}, squares, ahead}
		code.Call(unsafe.Pointer(&args))
	}
	for col := 0; col < cols; col += s.cols {
		strip(0, min(col, cols-s.cols), rows/s.rows)
		if rows%s.rows != 0 {
			strip(rows-s.rows, min(col, cols-s.cols), 1)
		}
	}
	return true
}

// A square is what is transposed in registers: rows × cols of the destination.
type square struct {
	isa              *vec.ISA
	size, rows, cols int
	streams          bool
}

var transposers cache[square, *jit.Code]

func (s square) code() *jit.Code {
	return transposers.get(&s, func() *jit.Code {
		return generate(s.isa, fmt.Sprintf("transpose %dx%d bytes=%d", s.rows, s.cols, s.size), func(b vec.Builder) bool {
			s.emit(emitter{b, typeOfSize[s.size], s.isa.Bytes / s.size})
			return true
		})
	})
}

func (s square) emit(e emitter) {
	var args transposeArgs
	to, toRow := e.loadView(unsafe.Offsetof(args.to))
	from, fromRow := e.loadView(unsafe.Offsetof(args.from))
	first := func(n int) vec.Part {
		if n == e.lanes {
			return vec.All
		}
		return e.First(e.ConstWord(n), e.lane)
	}
	ahead := e.word(unsafe.Offsetof(args.ahead))
	loaded, stored := first(s.rows), first(s.cols)
	e.Loop(e.LoadWord(e.field(unsafe.Offsetof(args.squares))), 1, func() {
		lines, source := make([]vec.Vec, e.lanes), e.CopyWord(from)
		for i := range lines {
			if lines[i] = lines[0]; i < s.cols {
				lines[i] = e.Load(e.lane, vec.At(source, 0), loaded)
				if s.streams {
					e.Prefetch(vec.Address{Base: source, Index: ahead, Scale: 1}, fetchLevel)
				}
				e.AddWord(source, fromRow)
			}
		}
		for distance := 1; distance < e.lanes; distance *= 2 {
			for i := range lines {
				if i&distance == 0 && i%distance < s.rows { // the others lead to no row that is stored
					lines[i], lines[i+distance] = e.Exchange(lines[i], lines[i+distance], distance*e.lane.Size())
				}
			}
		}
		for _, x := range lines[:s.rows] {
			if s.streams {
				e.Stream(e.lane, vec.At(to, 0), x)
			} else {
				e.Store(e.lane, vec.At(to, 0), x, stored)
			}
			e.AddWord(to, toRow)
		}
		e.AddConst(from, s.rows*e.lane.Size())
	})
}
