package cpu

import (
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
)

// A scan carries each row's running total from one piece to the next.
type scan struct {
	lines
	combine  scalar.Loop
	identity scalar.Value
}

func newScan(m machine, f *nest.Scan) step {
	return &scan{newLines(m, &f.Lines, 10), combinerLoop(f.Pass), scalar.Root(f.Pass.Identity).Value}
}

func (s *scan) size() (tasks, scratch int) { return s.tasks, pieceBytes }

func (s *scan) do(c *call, task int, scratch unsafe.Pointer) {
	y, x := s.Operands[0].DType, s.Operands[1].DType
	size := x.Compute().Size()
	carry, piece := bytesAt(scratch, size), unsafe.Add(scratch, size)
	for row, end := share(nest.Count(s.Rows), s.tasks, task); row < end; row++ {
		copy(carry, bytesAt(unsafe.Pointer(&s.identity), size))
		for i := 0; i < s.Along.Size; i += pieceElements {
			if (i+pieceElements)%longLine == 0 && c.cancelled() {
				return
			}
			n := min(s.Along.Size-i, pieceElements)
			scalar.Loader(x)(piece, s.element(c, 1, row, i), s.Along.Strides[1], n)
			// A Loop goes in order, so each element meets the result just before it.
			s.combine(piece, scalar.Columns{scratch, piece}, n)
			scalar.Storer(y)(s.element(c, 0, row, i), piece, s.Along.Strides[0], n)
			copy(carry, bytesAt(unsafe.Add(scratch, n*size), size))
		}
	}
}
