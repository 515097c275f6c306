package cpu

import (
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// A gather computes a block of indices into scratch space, and then follows them.
type gather struct {
	tiling
	form    *nest.Gather
	machine machine
	homes   []home
	// run is the innermost axis if no index changes along it, so that one index copies many elements.
	run, rows, cols nest.Axis
	indices         []*block // one for each indexed axis
	index, offsets  int      // in scratch space: one axis's indices, and the sums so far
	scratch         region
	tasks           int
}

// gatherElements is the most indices in one block.
const gatherElements = 1024

func newGather(m machine, f *nest.Gather) step {
	g := &gather{form: f, machine: m, homes: argumentHomes(len(f.Operands)), run: nest.Axis{Size: 1}}
	axes := slices.Concat([]nest.Axis{{Size: 1}, {Size: 1}}, f.Axes)
	last := axes[len(axes)-1]
	if !slices.ContainsFunc(last.Strides[f.FirstInput:], func(stride int) bool { return stride != 0 }) {
		g.run, axes = last, axes[:len(axes)-1]
	}
	rows, cols := len(axes)-2, len(axes)-1
	g.rows, g.cols = axes[rows], axes[cols]
	limit := min(max(blockElements/g.run.Size, 1), gatherElements)
	width := evenStep(g.cols.Size, limit, 1)
	g.tiling = newTiling(axes, rows, evenStep(g.rows.Size, limit/width, 1), cols, width)

	scratch := 0
	for _, axis := range f.Indexed {
		ports := portsOf(f.Operands, &g.rows, &g.cols)[nest.GatherSource:]
		ports[0] = port{dtype: tensor.Int64, row: width, col: 1}
		b := newBlock(m, ports, formula{values: []scalar.Expr{axis.Index}}, width)
		g.indices, scratch = append(g.indices, b), max(scratch, b.scratch.bytes)
	}
	g.scratch.take(scratch)
	g.index, g.offsets = g.scratch.take(8*gatherElements), g.scratch.take(8*gatherElements)
	g.tasks = m.tasksFor(float64(nest.Count(axes))*(10+float64(g.run.Size)/2), blocks(g.loops))
	return g
}

func (g *gather) size() (tasks, scratch int) { return g.tasks, g.scratch.bytes }

func (g *gather) do(c *call, task int, scratch unsafe.Pointer) {
	var storage [maxOperands]cursor
	at := c.cursors(g.homes, &storage)
	offsets := (*[gatherElements]int64)(unsafe.Add(scratch, g.offsets))
	for block, end := share(blocks(g.loops), g.tasks, task); block < end; block++ {
		rows, cols := g.locate(block, at)
		if err := g.resolve(offsets, at, rows, cols, scratch); err != nil {
			c.fail(err)
			return
		}
		g.copy(offsets, at, rows, cols)
	}
}

// resolve checks a block's indices, and sums the offsets that they stand for.
func (g *gather) resolve(offsets *[gatherElements]int64, at []cursor, rows, cols int, scratch unsafe.Pointer) error {
	var storage [maxOperands]cursor
	inputs := storage[:copy(storage[:], at[nest.GatherSource:])]
	inputs[0] = cursor{origin: unsafe.Add(scratch, g.index)}
	indices, width := (*[gatherElements]int64)(inputs[0].origin), g.tiling.cols.step
	clear(offsets[:rows*width])
	for i, axis := range g.form.Indexed {
		g.indices[i].run(inputs, rows, cols, scratch)
		for row := range rows {
			for j := row * width; j < row*width+cols; j++ {
				if uint64(indices[j]) >= uint64(axis.Size) {
					return kernel.IndexError(g.form.Name, indices[j], int64(axis.Size))
				}
				offsets[j] += indices[j] * int64(axis.Stride)
			}
		}
	}
	return nil
}

func (g *gather) copy(offsets *[gatherElements]int64, at []cursor, rows, cols int) {
	size := g.form.Operands[nest.GatherOut].DType.Size()
	element := func(op, row, col, extra int) grid {
		offset := at[op].offset + row*g.rows.Strides[op] + col*g.cols.Strides[op] + extra
		return grid{first: unsafe.Add(at[op].origin, offset*size), col: g.run.Strides[op] * size}
	}
	for row := range rows {
		for col, offset := range offsets[row*g.tiling.cols.step:][:cols] {
			to, from := element(nest.GatherOut, row, col, 0), element(nest.GatherSource, row, col, int(offset))
			if g.run.Size == 1 || to.col == size && from.col == size {
				copy(bytesAt(to.first, g.run.Size*size), bytesAt(from.first, g.run.Size*size))
			} else {
				g.machine.move(to, from, 1, g.run.Size, size)
			}
		}
	}
}
