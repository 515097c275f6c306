package cpu

import (
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
)

// MaxDirect is the most operands that a Direct has.
const MaxDirect = 8

// Origins point at index 0 of each operand of a Direct, or at its value.
type Origins [MaxDirect]unsafe.Pointer

// A Direct is a task whose calls of generated code are worked out when it is planned,
// all but their addresses. Small kernels would otherwise spend most of their time
// on blocking. It needs no scratch space, and so no handle.
type Direct struct {
	rows  []directCall[directRows]
	tiles []directCall[directTiles]
	// The calls are made for these entries of a batch, in which operands are so many bytes apart.
	entries  interval
	strides  [MaxDirect]int
	together int // unless 0, the tiles are batched, and each call takes up to so many entries
}

// A call's arguments are copied for each run, so they have no more views than it can use.
type (
	directRows  = rowsArgsWith[[MaxDirect]view]
	directTiles = tileArgsWith[[MaxDirect]view]
)

type directCall[Args any] struct {
	code      *jit.Code
	args      Args
	addresses []address // a tile's first two are those of a and b
}

// An address says that a view in the arguments starts offset bytes into an operand.
type address struct{ view, operand, offset int }

// DirectOf returns the whole of r as a Direct, or nil if it is more than that.
func DirectOf(r kernel.Runner) *Direct {
	if r, ok := r.(*runner); ok {
		return r.direct
	}
	return nil
}

// Run makes the calls. The origins may point into the stack, so they are stored only in typed fields.
func (d *Direct) Run(origins *Origins) {
	if d.tiles != nil {
		d.runTiles(origins)
		return
	}
	for entry := d.entries.first; entry < d.entries.end; entry++ {
		for i := range d.rows {
			c := &d.rows[i]
			args := c.args
			for _, a := range c.addresses {
				args.views[a.view].first = d.locate(a, origins, entry)
			}
			c.code.Call(unsafe.Pointer(&args))
		}
	}
}

func (d *Direct) runTiles(origins *Origins) {
	args := d.tiles[0].args
	for entry := d.entries.first; entry < d.entries.end; entry += max(d.together, 1) {
		for i := range d.tiles {
			c := &d.tiles[i]
			args.down, args.across = c.args.down, c.args.across // all else is the same
			if d.together > 0 {
				args.down = min(d.together, d.entries.end-entry)
			}
			args.a.first, args.b.first = d.locate(c.addresses[0], origins, entry), d.locate(c.addresses[1], origins, entry)
			for _, a := range c.addresses[2:] {
				args.views[a.view].first = d.locate(a, origins, entry)
			}
			c.code.Call(unsafe.Pointer(&args))
		}
	}
}

func (d *Direct) locate(a address, origins *Origins, entry int) unsafe.Pointer {
	return unsafe.Add(origins[a.operand], a.offset+entry*d.strides[a.operand])
}

// A directStep has a Direct for each task.
type directStep []Direct

func (s directStep) size() (tasks, scratch int) { return len(s), 0 }

func (s directStep) do(c *call, task int, _ unsafe.Pointer) {
	s[task].Run((*Origins)(c.origins[:MaxDirect]))
}

// over returns a step that makes d's calls for each entry of a batch.
func (d Direct) over(batch *nest.Axis, operands []nest.Operand, tasks int) directStep {
	for i, op := range operands {
		d.strides[i] = batch.Strides[i] * op.DType.Size()
	}
	s := make(directStep, tasks)
	for task := range s {
		s[task] = d
		s[task].entries.first, s[task].entries.end = share(batch.Size, tasks, task)
	}
	return s
}

// newRunner replaces a kernel's only step by its direct form, if it has one.
func newRunner(m machine, operands []nest.Operand, steps []step, workspace int) *runner {
	r := &runner{operands: operands, steps: steps, workspace: workspace}
	if len(steps) != 1 || workspace > 0 || len(operands) > MaxDirect {
		return r
	}
	var direct directStep
	switch s := steps[0].(type) {
	case directStep:
		direct = s
	case *sweep:
		direct = s.direct()
	case *contraction:
		direct = s.direct(m, operands)
	}
	if len(direct) > 0 {
		steps[0] = direct
	}
	if len(direct) == 1 {
		r.direct = &direct[0]
	}
	return r
}

// direct applies to a sweep of one block or one row, whose operands the code reads where they are.
func (s *sweep) direct() directStep {
	const longestCall = 1 << 19
	b, count := s.block, blocks(s.loops)
	if count != 1 && (len(s.loops) > 1 || slices.ContainsFunc(b.ports, func(p port) bool { return p.source == problem.Position }) ||
		s.cols.size > s.tasks*longestCall) || b.kernel == nil || b.kernel.code == nil ||
		b.streaming != nil || b.scratch.bytes > 0 || b.bound != 0 {
		return nil
	}
	tasks := make(directStep, max(s.tasks, 1))
	for task := range tasks {
		first, end := share(count, len(tasks), task)
		call := directCall[directRows]{code: b.kernel.code, addresses: make([]address, len(b.ports))}
		call.args.rows, call.args.cols = s.rows.size, min(end*s.cols.step, s.cols.size)-first*s.cols.step
		for i, p := range b.ports {
			call.args.views[i].row = p.row * p.dtype.Size()
			call.addresses[i] = address{i, s.homes[i].argument, first * s.cols.step * p.col * p.dtype.Size()}
		}
		tasks[task] = Direct{rows: []directCall[directRows]{call}, entries: interval{0, 1}}
	}
	return tasks
}

// direct applies to products of one block each, which pack nothing. The operands are in the arguments' order.
func (p *contraction) direct(m machine, operands []nest.Operand) directStep {
	f := p.form
	if p.scratch.bytes > 0 || p.keepsSums() || p.turned || p.depth() > 1 || f.Panel != 0 || f.K.Size == 0 ||
		len(f.Batch) > 1 || p.down*p.across > 1 || p.tiles > p.blockTiles || p.panels > p.blockPanels {
		return nil
	}
	a, b, batch := nest.A, nest.B, f.Batch[0]
	if f.Exchanged {
		a, b = b, a
		batch.Strides[a], batch.Strides[b] = batch.Strides[b], batch.Strides[a]
	}
	var args directTiles // in which zero means no partial sums, and no prefetching
	args.a.row, args.b.row = f.M.Strides[nest.A]*p.sum.Size(), f.K.Strides[nest.B]*operands[b].DType.Size()
	args.panel, args.k, args.tail = p.shape.cols()*f.N.Strides[nest.B]*operands[b].DType.Size(), f.K.Size, f.N.Size%p.shape.lanes
	for i, out := range p.output {
		args.views[i].row = out.row * out.dtype.Size()
	}
	var d Direct
	set, runs := p.finals, []interval{{0, p.tall}, {p.tall, p.tiles}}
	if batched, together := p.batchedTiles(m); batched != nil {
		set, runs, d.together = batched, nil, together
		for tile := range p.tiles {
			runs = append(runs, interval{tile, tile + 1})
		}
		args.entryStrides = new([2 + MaxDirect]int)
		for i, at := range appendEpilogue([]address{{operand: a}, {operand: b}}, f, p.output, 0, 0) {
			args.entryStrides[i] = batch.Strides[at.operand] * operands[at.operand].DType.Size()
		}
	}
	whole := f.N.Size / p.shape.cols()
	for _, down := range runs {
		for ragged, across := range [2]interval{{0, whole}, {whole, p.panels}} {
			if args.down, args.across = down.len(), across.len(); args.down*args.across == 0 {
				continue
			}
			row, col := p.rows(down).first, p.cols(across).first
			addresses := append(make([]address, 0, 2+len(p.output)),
				address{operand: a, offset: row * args.a.row},
				address{operand: b, offset: across.first * args.panel})
			addresses = appendEpilogue(addresses, f, p.output, row, col)
			d.tiles = append(d.tiles, directCall[directTiles]{set[min(down.first/p.tall, 1)][ragged], args, addresses})
		}
	}
	cycles := float64(batch.Size) * float64(f.M.Size*f.N.Size*f.K.Size) / float64(p.shape.lanes)
	return d.over(&batch, operands, max(p.tasks, m.tasksFor(cycles, batch.Size)))
}

// batchedTiles returns finals that go down the batch, and how many entries they should take
// at once to stay in L1. It returns nil unless that saves many calls.
func (p *contraction) batchedTiles(m machine) (set *tileSet, together int) {
	f := p.form
	bytes := (f.M.Size*f.K.Size + f.K.Size*f.N.Size + f.M.Size*f.N.Size) * p.sum.Size()
	if together = min(m.l1/2/bytes, f.Batch[0].Size); together < 4*p.tiles {
		return nil, 0
	}
	key := p.tileKey(m)
	key.batched, key.cached = true, true
	return p.tileSet(key, f.Value, p.output), together
}

// appendEpilogue adds the addresses of C and of the epilogue's inputs, at a row and a column.
func appendEpilogue(addresses []address, f *nest.Contraction, ports []port, row, col int) []address {
	for i, p := range ports {
		a := address{view: i, operand: nest.C}
		if i > 0 {
			a.operand = f.FirstInput + i - 1
		}
		if p.source != problem.Scalar {
			a.offset = (row*p.row + col*p.col) * p.dtype.Size()
		}
		addresses = append(addresses, a)
	}
	return addresses
}
