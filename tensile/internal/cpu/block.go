package cpu

import (
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A port is how one operand of a block lies. Strides are in elements.
type port struct {
	dtype    tensor.DType
	source   problem.Source
	row, col int
}

// portsOf returns the ports of operands whose block runs along the given axes.
func portsOf(operands []nest.Operand, rows, cols *nest.Axis) []port {
	ports := make([]port, len(operands))
	for i, op := range operands {
		ports[i] = port{op.DType, op.Source, rows.Strides[i], cols.Strides[i]}
	}
	return ports
}

// isStaged reports whether an inner loop needs a dense copy of the operand.
func (p *port) isStaged() bool { return p.source >= problem.Position || p.col != 0 && p.col != 1 }

// A cursor is where an operand's block starts: offset elements past its origin.
type cursor struct {
	origin unsafe.Pointer
	offset int
}

// plus returns the address of the element n further on.
func (c cursor) plus(n, size int) unsafe.Pointer { return unsafe.Add(c.origin, (c.offset+n)*size) }

// A block computes a formula over rows and columns of operands with any strides.
// Those that the inner loop cannot walk pass through scratch space.
type block struct {
	machine machine
	ports   []port
	outputs int
	kernel  *rowsKernel // nil for a copy that move makes, which needs no staging
	// These are what kernel was made from, and its twin that streams the outputs that no cache holds, if there are any.
	operands  []operand
	formula   formula
	streaming *rowsKernel
	singly    bool // it is best given one row at a time

	bound     int // which operand is a problem.Bound, unless 0
	boundPort port

	// With staged operands, one run of the inner loop covers at most this much.
	stageRows, stageCols int
	stages               []int // offsets in scratch space, for each port
	scratch              region
	cycles               float64 // roughly, for each element
}

// stageElements is about how many elements of an operand are staged at a time: they should stay in L1.
const stageElements = 2048

// newBlock plans f for blocks of at most maxCols columns.
func newBlock(m machine, ports []port, f formula, maxCols int) *block {
	b := &block{machine: m, ports: ports, outputs: len(f.values)}
	b.bound = boundIn(ports)
	b.boundPort = ports[b.bound]
	maxCols = max(maxCols, 1)
	operands := make([]operand, len(ports))
	staged := false
	for i := range ports {
		operands[i] = operand{dtype: ports[i].dtype, perRow: ports[i].col == 0, counts: ports[i].counts()}
	}
	b.kernel = rowsKernelFor(m.isa, operands, f)
	for i := range ports {
		if i >= b.outputs && !b.kernel.reads[i] { // it may not even have elements
			ports[i] = port{}
		}
		staged = staged || ports[i].isStaged()
	}
	if len(ports) == 2 && len(f.passes) == 0 && ports[0].dtype == ports[1].dtype && ports[1].source != problem.Position &&
		f.values[0] == scalar.Leaf(scalar.OpArg, 0, ports[0].dtype) {
		if staged || ports[0].dtype.Size() < 4 && ports[1].col == 1 { // lanes would widen narrow elements
			b.kernel, b.cycles = nil, 1
			return b
		}
		t := typeOfSize[ports[0].dtype.Size()]
		operands[0].dtype, operands[1].dtype = t, t
		f = formula{values: []scalar.Expr{scalar.Leaf(scalar.OpArg, 0, t)}}
		b.kernel = rowsKernelFor(m.isa, operands, f)
	}
	b.operands, b.formula = operands, f
	b.cycles = b.kernel.cycles
	b.scratch.take(b.kernel.scratch(maxCols))
	if staged {
		b.reserveStages(maxCols, len(f.passes) > 0)
	}
	return b
}

// typeOfSize is the type as which elements of each size are copied.
var typeOfSize = [...]tensor.DType{1: tensor.Uint8, 2: tensor.Uint16, 4: tensor.Float32, 8: tensor.Float64, 16: tensor.Complex128}

func (b *block) reserveStages(maxCols int, wholeRows bool) {
	const transposedRows = 16 // a cache line of each column
	rowUnit := 1
	if slices.ContainsFunc(b.ports, func(p port) bool { return p.isStaged() && p.source != problem.Position }) {
		rowUnit = transposedRows
	}
	if b.stageCols = maxCols; !wholeRows {
		b.stageCols = min(maxCols, stageElements/rowUnit)
	}
	b.stageRows = roundUp(ceilDiv(stageElements, b.stageCols), rowUnit)
	isCounter := func(p port) bool { return b.kernel.code != nil && p.counts() }
	if !slices.ContainsFunc(b.ports, func(p port) bool { return p.isStaged() && !isCounter(p) }) {
		b.stageRows, b.stageCols = blockElements, maxCols
	}
	b.stages = make([]int, len(b.ports))
	for i := range b.ports {
		if isCounter(b.ports[i]) {
			b.stages[i] = b.scratch.take(int(unsafe.Sizeof(counter{})))
		} else if b.ports[i].isStaged() {
			b.stages[i] = b.scratch.take(b.stageRows * b.stageCols * b.ports[i].dtype.Size())
			b.cycles += 0.5
		}
	}
}

// strided returns the memory of operand i, from the given row and column of the block on.
func (b *block) strided(at []cursor, i, row, col int) grid {
	p := &b.ports[i]
	size := p.dtype.Size()
	return grid{at[i].plus(row*p.row+col*p.col, size), p.row * size, p.col * size}
}

// run computes rows × cols elements.
func (b *block) run(at []cursor, rows, cols int, scratch unsafe.Pointer) {
	if b.bound != 0 {
		b.runBounded(at, rows, cols, scratch)
	} else {
		b.runWhole(at, rows, cols, scratch)
	}
}

func (b *block) runWhole(at []cursor, rows, cols int, scratch unsafe.Pointer) {
	switch {
	case b.kernel == nil:
		b.machine.move(b.strided(at, 0, 0, 0), b.strided(at, 1, 0, 0), rows, cols, b.ports[0].dtype.Size())
	case b.stages == nil:
		var args rowsArgs
		args.rows, args.cols, args.scratch = rows, cols, scratch
		for i := range b.ports {
			g := b.strided(at, i, 0, 0)
			args.views[i] = view{g.first, g.row}
		}
		b.kernelFor(&args).run(&args)
	default:
		for row := 0; row < rows; row += b.stageRows {
			for col := 0; col < max(cols, 1); col += b.stageCols {
				b.runStaged(at, row, col, min(rows-row, b.stageRows), min(cols-col, b.stageCols), scratch)
			}
		}
	}
}

func (b *block) runStaged(at []cursor, row, col, rows, cols int, scratch unsafe.Pointer) {
	args := rowsArgs{rows: rows, cols: cols, scratch: scratch}
	stage := func(i int) grid {
		size := b.ports[i].dtype.Size()
		return grid{unsafe.Add(scratch, b.stages[i]), cols * size, size}
	}
	for i := range b.ports {
		p, g := &b.ports[i], stage(i)
		switch {
		case p.source == problem.Position:
			g = b.number(g, p, at[i], row, col, rows, cols)
		case !p.isStaged():
			g = b.strided(at, i, row, col)
		case i >= b.outputs:
			b.machine.move(g, b.strided(at, i, row, col), rows, cols, g.col)
		}
		args.views[i] = view{g.first, g.row}
	}
	b.kernelFor(&args).run(&args)
	for i := range b.outputs {
		if g := stage(i); b.ports[i].isStaged() {
			b.machine.move(b.strided(at, i, row, col), g, rows, cols, g.col)
		}
	}
}

// newCopy returns a block that copies its input to its output, converting the type.
func newCopy(m machine, to, from port, maxCols int) *block {
	value := scalar.Cast(scalar.Leaf(scalar.OpArg, 0, from.dtype), to.dtype.Compute())
	return newBlock(m, []port{to, from}, formula{values: []scalar.Expr{value}}, maxCols)
}

// resultsAsInputs rewrites e to read result i from input first + i.
func resultsAsInputs(e scalar.Expr, first int) scalar.Expr {
	return scalar.Rewrite(e, func(x scalar.Expr) scalar.Expr {
		if n := scalar.Root(x); n.Op == scalar.OpResult {
			return scalar.Leaf(scalar.OpArg, first+n.Index, n.Type)
		}
		return scalar.Expr{}
	})
}
