package cpu

import (
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A counter stands for the elements first + row·r + col·c, which generated code works out in registers.
type counter struct{ first, row, col int32 }

// counts reports whether a counter can stand for p.
func (p *port) counts() bool {
	return p.source == problem.Position && p.dtype == tensor.Int32 && p.col != 0
}

// A counting is a counter in registers.
type counting struct {
	counter         vec.Word
	row, next, step vec.Vec // the first vector of the current row, its next one, and what leads from one to another
}

func (c *counting) field(e emitter, offset uintptr) vec.Vec {
	return e.Splat(tensor.Int32, vec.At(c.counter, int(offset)))
}

func (e emitter) increase(sum, by vec.Vec) { e.Set(sum, e.Apply(scalar.OpAdd, tensor.Int32, sum, by)) }

func (e emitter) startCounting(at vec.Word) counting {
	c := counting{counter: at}
	c.row = c.field(e, unsafe.Offsetof(counter{}.first))
	e.AddProduct(tensor.Int32, c.row, c.field(e, unsafe.Offsetof(counter{}.col)), e.Numbers(0, 1))
	c.step = e.Apply(scalar.OpMul, tensor.Int32, c.field(e, unsafe.Offsetof(counter{}.col)), e.int32(uint64(e.lanes)))
	return c
}

func (c *counting) startRow(e emitter) { c.next = e.Copy(c.row) }
func (c *counting) nextRow(e emitter)  { e.increase(c.row, c.field(e, unsafe.Offsetof(counter{}.row))) }

// take returns the row's vectors, one after another.
func (c *counting) take(e emitter) vec.Vec {
	x := e.Copy(c.next)
	e.increase(c.next, c.step)
	return x
}

// number fills the stage g with the positions of p's elements, from the given row and column on, or with their counter.
func (b *block) number(g grid, p *port, at cursor, row, col, rows, cols int) grid {
	if p.col == 0 || cols == 0 {
		g.row, cols = g.col, 1
	}
	start := at.offset + row*p.row + col*p.col
	switch {
	case p.dtype == tensor.Int64:
		count(g, int64(start)+*(*int64)(at.origin), p, rows, cols)
	case p.dtype == tensor.Float64:
		count(g, float64(start)+*(*float64)(at.origin), p, rows, cols)
	case b.kernel.code != nil && p.counts():
		*(*counter)(g.first) = counter{int32(start) + *(*int32)(at.origin), int32(p.row), int32(p.col)}
	default:
		count(g, int32(start)+*(*int32)(at.origin), p, rows, cols)
	}
	return g
}

func count[T int32 | int64 | float64](g grid, start T, p *port, rows, cols int) {
	for row := range rows {
		for col := range cols {
			*(*T)(g.at(row, col)) = start + T(row*p.row+col*p.col)
		}
	}
}
