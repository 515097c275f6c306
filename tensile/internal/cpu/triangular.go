package cpu

import (
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/tensor"
)

// A triangular is a step that solves or multiplies by a triangle. Columns don't
// depend on each other, so each task takes whole panels of them, from top to bottom.
type triangular struct {
	form    *nest.Triangular
	machine machine
	dtype   tensor.DType
	width   int // of a panel
	panels  int
	tasks   int

	// The code for the rows that are left over, which go first, and for the full
	// tiles; each over a whole panel and over the ragged last one. Nil means the Go twin.
	codes *[2][2]*jit.Code

	// An operand that the code cannot walk is copied to scratch space.
	copiesA, copiesB bool
	a, b, x          int
	scratch          region
}

func newTriangular(m machine, f *nest.Triangular) step {
	p := &triangular{form: f, machine: m, dtype: f.Operands[nest.TriangularB].DType}
	shape, n, size := m.triangleShape(p.dtype), f.Rows.Size, p.dtype.Size()
	p.width = shape.cols()
	p.panels = ceilDiv(f.Columns.Size, p.width)
	p.copiesA = abs(f.Depth.Strides[nest.TriangularA]) != 1
	p.copiesB = f.Columns.Strides[nest.TriangularB] != 1 && f.Columns.Size > 1
	cycles := float64(n*(n+32)/2) * float64(shape.vectors*shape.lanes) // for a panel
	if p.chooseCode(shape); p.codes != nil {
		cycles /= float64(shape.lanes)
		p.x = p.scratch.take(n * p.width * size)
		if p.copiesA {
			p.a = p.scratch.take(n * p.copiedRow())
		}
		if p.copiesB {
			p.b = p.scratch.take(n * p.width * size)
		}
	}
	pieces := nest.Count(f.Batch) * p.panels
	if p.tasks = m.tasksFor(cycles*float64(pieces), pieces); p.copiesA && p.panels > 1 {
		p.tasks = min(p.tasks, max(m.threads, nest.Count(f.Batch))) // each task copies A for itself
	}
	return p
}

// copiedRow is the bytes between rows of the copy of A: an odd number of cache lines.
func (p *triangular) copiedRow() int {
	return (ceilDiv(p.form.Rows.Size*p.dtype.Size(), cacheLine) | 1) * cacheLine
}

func (p *triangular) chooseCode(shape tileShape) {
	f := p.form
	if p.machine.isa == nil {
		return
	}
	var codes [2][2]*jit.Code
	n, columns := f.Rows.Size, f.Columns.Size
	key := triangleKey{isa: p.machine.isa, dtype: p.dtype, TriangularMode: f.TriangularMode, backward: f.Depth.Strides[nest.TriangularA] < 0}
	for i, rows := range [2]int{n % shape.rows, min(n/shape.rows, 1) * shape.rows} {
		for j, cols := range [2]int{min(columns/p.width, 1) * p.width, columns % p.width} {
			if rows*cols == 0 {
				continue
			}
			key.rows, key.vectors, key.ragged = rows, ceilDiv(cols, shape.lanes), cols%shape.lanes != 0
			if codes[i][j] = triangleCode(&key); codes[i][j] == nil {
				return
			}
		}
	}
	p.codes = &codes
}

func (p *triangular) size() (tasks, scratch int) { return p.tasks, p.scratch.bytes }

func (p *triangular) do(c *call, task int, scratch unsafe.Pointer) {
	f, size := p.form, p.dtype.Size()
	var a grid
	first, end := share(nest.Count(f.Batch)*p.panels, p.tasks, task)
	for piece := first; piece < end && !c.cancelled(); piece++ {
		column := piece % p.panels * p.width
		offsetA, offsetB := 0, column*f.Columns.Strides[nest.TriangularB]
		for i, batch := len(f.Batch)-1, piece/p.panels; batch > 0; i, batch = i-1, batch/f.Batch[i].Size {
			offsetA += batch % f.Batch[i].Size * f.Batch[i].Strides[nest.TriangularA]
			offsetB += batch % f.Batch[i].Size * f.Batch[i].Strides[nest.TriangularB]
		}
		if piece == first || column == 0 {
			a = p.triangle(unsafe.Add(c.origins[nest.TriangularA], offsetA*size), scratch)
		}
		b := grid{unsafe.Add(c.origins[nest.TriangularB], offsetB*size), f.Rows.Strides[nest.TriangularB] * size, f.Columns.Strides[nest.TriangularB] * size}
		if cols := min(p.width, f.Columns.Size-column); p.codes == nil {
			portableTriangle(p.dtype, f.TriangularMode, a, b, f.Rows.Size, cols, c.origins[nest.TriangularScale])
		} else {
			p.panel(a, b, cols, c.origins[nest.TriangularScale], scratch)
		}
	}
}

// triangle returns the A that starts at first, or a copy of it whose rows are dense.
func (p *triangular) triangle(first, scratch unsafe.Pointer) grid {
	const strip = 16 // rows that are copied together, as far as their diagonal
	f, size := p.form, p.dtype.Size()
	a := grid{first, f.Rows.Strides[nest.TriangularA] * size, f.Depth.Strides[nest.TriangularA] * size}
	if !p.copiesA || p.codes == nil {
		return a
	}
	n := f.Rows.Size
	dense := grid{unsafe.Add(scratch, p.a), p.copiedRow(), size}.flippedLike(a, n, n)
	for row := 0; row < n; row += strip {
		end := min(row+strip, n)
		p.move(dense.from(max(end-strip, 0)), a.from(max(end-strip, 0)), min(strip, n), end)
	}
	return dense
}

func (g grid) from(row int) grid { return grid{g.at(row, 0), g.row, g.col} }

// flippedLike returns g walked backwards along each axis where other's stride is negative.
func (g grid) flippedLike(other grid, rows, cols int) grid {
	if other.row < 0 {
		g.first, g.row = g.at(rows-1, 0), -g.row
	}
	if other.col < 0 {
		g.first, g.col = g.at(0, cols-1), -g.col
	}
	return g
}

// move copies forwards, as the transposer needs, between grids that run the same ways.
func (p *triangular) move(to, from grid, rows, cols int) {
	p.machine.move(to.flippedLike(from, rows, cols), from.flippedLike(from, rows, cols), rows, cols, p.dtype.Size())
}

// panel runs the code down cols columns of B.
func (p *triangular) panel(a, b grid, cols int, scale, scratch unsafe.Pointer) {
	n, size, shape := p.form.Rows.Size, p.dtype.Size(), p.machine.triangleShape(p.dtype)
	dense := b
	if p.copiesB {
		dense = grid{unsafe.Add(scratch, p.b), p.width * size, size}.flippedLike(grid{row: b.row}, n, cols)
		p.move(dense, b, n, cols)
	}
	ragged := 0
	if cols < p.width {
		ragged = 1
	}
	args := triangleArgs{x: unsafe.Add(scratch, p.x), scale: scale, tail: cols % shape.lanes}
	for i, tiles := range [2]int{min(n%shape.rows, 1), n / shape.rows} {
		if tiles > 0 {
			args.a, args.b, args.tiles = view{a.at(args.above, 0), a.row}, view{dense.at(args.above, 0), dense.row}, tiles
			p.codes[i][ragged].Call(unsafe.Pointer(&args))
		}
		args.above = n % shape.rows
	}
	if p.copiesB {
		p.move(b, dense, n, cols)
	}
}
