package cpu

import (
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
)

// pieceElements is how many elements of a row are in scratch space at a time, in their compute type.
const pieceElements = 512

// pieceBytes is room for a piece of any type, and for one more element.
const pieceBytes = (pieceElements + 1) * 16

// longLine is how many elements of a row may go by between looks at whether the run is cancelled.
const longLine = 64 * pieceElements

// lines shares the rows of a Scan or a Sort among tasks.
type lines struct {
	*nest.Lines
	tasks int
}

func newLines(m machine, f *nest.Lines, cyclesEach float64) lines {
	rows := nest.Count(f.Rows)
	return lines{f, m.tasksFor(float64(rows)*float64(f.Along.Size)*cyclesEach, rows)}
}

// element returns where element i of a row of an operand lies.
func (l *lines) element(c *call, operand, row, i int) unsafe.Pointer {
	offset := i * l.Along.Strides[operand]
	for axis := len(l.Rows) - 1; axis >= 0; axis-- {
		a := &l.Rows[axis]
		offset, row = offset+row%a.Size*a.Strides[operand], row/a.Size
	}
	return unsafe.Add(c.origins[operand], offset*l.Operands[operand].DType.Size())
}

func combinerLoop(p nest.Pass) scalar.Loop {
	return scalar.GoLoop(scalar.Root(scalar.Apply(p.Op, p.Value, p.Value)))
}
