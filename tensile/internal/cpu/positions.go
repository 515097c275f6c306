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

// counted returns a field of an operand's counter, in every lane.
func (r *rowsEmitter) counted(operand int, field uintptr) vec.Vec {
	return r.Splat(tensor.Int32, vec.At(r.pointers[operand], int(field)))
}

func (e emitter) increase(sum, by vec.Vec) { e.Set(sum, e.Apply(scalar.OpAdd, tensor.Int32, sum, by)) }

// startCounting works out the first vector of each operand that counts.
func (r *rowsEmitter) startCounting() {
	r.numbers = make([]vec.Vec, len(r.operands))
	for i, op := range r.operands {
		if op.counts {
			r.numbers[i] = r.counted(i, unsafe.Offsetof(counter{}.first))
			r.AddProduct(tensor.Int32, r.numbers[i], r.counted(i, unsafe.Offsetof(counter{}.col)), r.Numbers(0, 1))
		}
	}
}

// countAlong returns what gives the vectors of an operand's current row, one after another.
func (r *rowsEmitter) countAlong() (next func(operand int) vec.Vec) {
	var numbers, steps [maxOperands]vec.Vec
	for i, op := range r.operands {
		if op.counts {
			numbers[i] = r.Copy(r.numbers[i])
			steps[i] = r.Apply(scalar.OpMul, tensor.Int32, r.counted(i, unsafe.Offsetof(counter{}.col)), r.int32(uint64(r.lanes)))
		}
	}
	return func(i int) vec.Vec {
		x := r.Copy(numbers[i])
		r.increase(numbers[i], steps[i])
		return x
	}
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
