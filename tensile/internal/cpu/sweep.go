package cpu

import (
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/nest"
)

// A tiling covers a nest of loops with blocks, which it numbers.
type tiling struct {
	loops      []loop // outermost first
	rows, cols edge
}

// A loop steps from block to block along one axis.
type loop struct {
	nest.Axis     // in blocks
	cuts      int // which edge of a block it cuts: cutsRows, cutsCols or neither
}

const cutsRows, cutsCols = 1, 2

// An edge is the length of an axis, and how much of it one block covers.
type edge struct{ size, step int }

// newTiling cuts axes[rows] and axes[cols] into the given steps. With rows < 0 a block has one row.
func newTiling(axes []nest.Axis, rows, rowStep, cols, colStep int) tiling {
	t := tiling{loops: make([]loop, len(axes)), rows: edge{1, 1}}
	for i := range axes {
		var step int
		l := &t.loops[i]
		l.Axis = axes[i]
		switch i {
		case rows:
			l.cuts, step, t.rows = cutsRows, rowStep, edge{l.Size, rowStep}
		case cols:
			l.cuts, step, t.cols = cutsCols, colStep, edge{l.Size, colStep}
		default:
			continue
		}
		l.Size = max(ceilDiv(l.Size, step), 1)
		for j := range l.Strides {
			l.Strides[j] *= step
		}
	}
	return t
}

// blocks returns how many blocks the given loops make.
func blocks(loops []loop) int {
	n := 1
	for i := range loops {
		n *= loops[i].Size
	}
	return n
}

// locate sets the offsets in at to those of a block, and returns its size.
func (t *tiling) locate(block int, at []cursor) (rows, cols int) {
	rows = 1
	for i := range at {
		at[i].offset = 0
	}
	for i := len(t.loops) - 1; i >= 0; i-- {
		l, index := &t.loops[i], 0
		if l.Size > 1 {
			block, index = block/l.Size, block%l.Size
			for j := range at {
				at[j].offset += index * l.Strides[j]
			}
		}
		switch l.cuts {
		case cutsRows:
			rows = min(t.rows.size-index*t.rows.step, t.rows.step)
		case cutsCols:
			cols = min(t.cols.size-index*t.cols.step, t.cols.step)
		}
	}
	return rows, cols
}

// blockElements is about how many elements a block has: enough to spread the
// cost of starting one, and few enough to share out. A large one has up to largeBlock.
const blockElements, largeBlock = 8192, 1 << 18

// A home is where an operand of a step lives: in an argument, or in the workspace.
type home struct{ argument, offset int }

func inWorkspace(offset int) home { return home{-1, offset} }

func argumentHomes(n int) []home {
	homes := make([]home, n)
	for i := range homes {
		homes[i].argument = i
	}
	return homes
}

func (c *call) cursors(homes []home, at *[maxOperands]cursor) []cursor {
	for i, h := range homes {
		if h.argument < 0 {
			at[i].origin = unsafe.Add(c.workspace, h.offset)
		} else {
			at[i].origin = c.origins[h.argument]
		}
	}
	return at[:len(homes)]
}

// A sweep is a step that computes one formula over a nest of loops.
type sweep struct {
	tiling
	block *block
	homes []home
	tasks int
}

// newSweep plans f with the last of axes as the columns. If f has passes, a block covers them whole.
func newSweep(m machine, operands []nest.Operand, homes []home, axes []nest.Axis, f formula) *sweep {
	cols := len(axes) - 1
	rows := rowAxis(axes, len(operands))
	colStep := max(axes[cols].Size, 1)
	rowsAxis := &nest.Axis{Size: 1}
	if rows >= 0 {
		rowsAxis = &axes[rows]
	}
	ports := portsOf(operands, rowsAxis, &axes[cols])
	// Memory idles between blocks, so far operands want large ones.
	isFar := slices.ContainsFunc(nest.Numbers(0, len(operands)), func(i int) bool { return m.isFar(operands, i) })
	if len(f.passes) == 0 {
		limit := blockElements
		if slices.ContainsFunc(ports, func(p port) bool { return p.isStaged() }) {
			limit /= min(rowsAxis.Size, 32) // a transpose wants several rows
		} else if isFar {
			limit = largeBlock / 8
		}
		colStep = evenStep(colStep, limit, 32)
	}
	width := max(min(colStep, axes[cols].Size), 1)
	s := &sweep{block: newBlock(m, ports, f, width), homes: homes}
	s.block.passCachesBy(operands, width)
	cycles, elements := float64(nest.Count(axes))*s.block.cycles, blockElements
	if k := s.block.kernel; s.block.singly {
		elements = width
	} else if isFar || k != nil && k.stages > 1 { // stages overlap only within a block
		const piecesPerTask = 4
		elements = min(max(nest.Count(axes)/(piecesPerTask*(m.shares(cycles)-1)+1), elements), largeBlock)
	}
	s.tiling = newTiling(axes, rows, evenStep(rowsAxis.Size, elements/width, 1), cols, colStep)
	s.tasks = m.tasksFor(cycles, blocks(s.loops))
	return s
}

// rowAxis picks the axis along which a block's rows run, or -1 if there is only
// one. An operand that is scattered along the columns would like it to be dense.
func rowAxis(axes []nest.Axis, operands int) int {
	cols := len(axes) - 1
	for op, stride := range axes[cols].Strides[:operands] {
		if dense := slices.IndexFunc(axes[:cols], func(a nest.Axis) bool { return a.Strides[op] == 1 }); abs(stride) > 1 && dense >= 0 {
			return dense
		}
	}
	return cols - 1
}

func (s *sweep) size() (tasks, scratch int) { return s.tasks, s.block.scratch.bytes }

func (s *sweep) do(c *call, task int, scratch unsafe.Pointer) {
	var storage [maxOperands]cursor
	at := c.cursors(s.homes, &storage)
	for block, end := share(blocks(s.loops), s.tasks, task); block < end; block++ {
		rows, cols := s.locate(block, at)
		s.block.run(at, rows, cols, scratch)
	}
}
