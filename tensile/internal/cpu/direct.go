package cpu

import (
	"slices"
	"unsafe"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
)

// MaxDirect is the most operands that a Direct has.
const MaxDirect = 8

// A Direct is a task whose calls of generated code are worked out when it is planned,
// all but their addresses. Small kernels would otherwise spend most of their time
// on blocking. It needs no scratch space, and so no handle.
type Direct struct {
	device   *hipgo.Device
	rows     []directRows
	after    []directRows // are made once, after all the entries
	tiles    []directTiles
	entries  interval    // of a batch, for each of which the calls are made
	together int         // unless 0, the tiles are batched, and each call takes up to so many entries
	copied   *directCopy // unless nil, the tiles read this copy of B
	length   int         // unless 0, the problem is one row of so many elements
}

// A call's arguments are copied for each run, so they have no more views than it can use.
// Its addresses cover all the operands, so if any call of a Direct fails, the first does.
type (
	directRows struct {
		code  *jit.Code
		views []address
		args  rowsArgsWith[[MaxDirect]view]
	}
	directTiles struct {
		code   *jit.Code
		a, b   address
		inCopy int // bytes into a copy of B
		views  []address
		args   tileArgsWith[[MaxDirect]view]
	}
)

// An address says that a view starts offset bytes into an operand.
type address struct {
	operand, offset int
	extent          int // bytes that the operand must have
	// Bytes from one entry of the batch to the next or, if the problem is one row, from one element.
	stride int
}

// DirectOf returns the whole of r, which is for dev, as a Direct, or nil if it is more than that.
func DirectOf(dev *hipgo.Device, r kernel.Runner) *Direct {
	whole, ok := r.(*runner)
	if !ok || len(whole.steps) != 1 {
		return nil
	}
	tasks, _ := whole.steps[0].(directStep)
	if len(tasks) != 1 || slices.ContainsFunc(whole.operands, func(op nest.Operand) bool { return op.Source == problem.Memory && op.Extent == 0 }) {
		return nil
	}
	d := tasks[0].with(func(a *address) {
		if op := &whole.operands[a.operand]; op.Source == problem.Memory {
			a.offset, a.extent = a.offset+op.Origin*op.DType.Size(), op.Extent
		} else {
			a.extent = op.DType.Size()
		}
	})
	if d.device = dev; slices.ContainsFunc(whole.operands, func(op nest.Operand) bool { return op.Origin != 0 }) {
		d.length = 0
	}
	return d
}

// Run makes the calls, on the memory or the value of each operand. If one is
// missing or short, or if there is a stream and it would not serve, Run reports false instead.
func (d *Direct) Run(s *hipgo.Stream, operands [][]byte) bool {
	if s != nil && (s.Device() != d.device || s.Err() != nil) {
		return false
	}
	if d.copied != nil {
		return d.runCopied(operands)
	}
	if len(d.tiles) == 1 && d.entries.end == 1 {
		return d.tiles[0].run(operands, 0, 0, nil)
	}
	for entry := d.entries.first; entry < d.entries.end; entry += max(d.together, 1) {
		for i := range d.rows {
			if !d.rows[i].run(operands, entry) {
				return false
			}
		}
		for i := range d.tiles {
			if !d.tiles[i].run(operands, entry, min(d.together, d.entries.end-entry), nil) {
				return false
			}
		}
	}
	for i := range d.after {
		if !d.after[i].run(operands, 0) {
			return false
		}
	}
	return true
}

// RunFirst is Run for the first n elements of a problem that is one row.
func (d *Direct) RunFirst(s *hipgo.Stream, n int, operands [][]byte) bool {
	if n < 1 || n > d.length {
		return false
	}
	var args rowsArgsWith[[MaxDirect]view]
	args.rows, args.cols = 1, n
	views, spared := d.rows[0].views, d.length-n
	for i := range views {
		a := &views[i]
		if uint(a.operand) >= uint(len(operands)) || len(operands[a.operand]) < a.extent-spared*a.stride {
			return false
		}
		args.views[uint(i)%MaxDirect].first = unsafe.Pointer(unsafe.SliceData(operands[a.operand]))
	}
	if s != nil && (s.Device() != d.device || s.Err() != nil) {
		return false
	}
	d.rows[0].code.Call(unsafe.Pointer(&args))
	return true
}

func (c *directRows) run(operands [][]byte, entry int) bool {
	args := c.args
	for i := range c.views {
		if !c.views[i].fits(operands) {
			return false
		}
		args.views[uint(i)%MaxDirect].first = c.views[i].in(operands, entry)
	}
	c.code.Call(unsafe.Pointer(&args))
	return true
}

// run takes one entry or, unless that is 0, so many together.
func (c *directTiles) run(operands [][]byte, entry, together int, copyOfB unsafe.Pointer) bool {
	if !c.a.fits(operands) || !c.b.fits(operands) {
		return false
	}
	args := c.args
	if args.a.first, args.b.first = c.a.in(operands, entry), c.b.in(operands, entry); together > 0 {
		args.down = together
	}
	if copyOfB != nil {
		args.b.first = unsafe.Add(copyOfB, c.inCopy)
	}
	for i := range c.views {
		if !c.views[i].fits(operands) {
			return false
		}
		args.views[uint(i)%MaxDirect].first = c.views[i].in(operands, entry)
	}
	c.code.Call(unsafe.Pointer(&args))
	return true
}

func (a *address) fits(operands [][]byte) bool {
	return uint(a.operand) < uint(len(operands)) && len(operands[a.operand]) >= a.extent
}

// in locates a. The result may point into the stack, which can move, so it must be stored only in a typed field.
func (a *address) in(operands [][]byte, entry int) unsafe.Pointer {
	return unsafe.Add(unsafe.Pointer(unsafe.SliceData(operands[a.operand])), a.offset+entry*a.stride)
}

// with returns d after a change to each of its addresses.
func (d Direct) with(change func(*address)) *Direct {
	changed := func(views []address) []address {
		views = slices.Clone(views)
		for i := range views {
			change(&views[i])
		}
		return views
	}
	d.rows, d.after, d.tiles = slices.Clone(d.rows), slices.Clone(d.after), slices.Clone(d.tiles)
	for _, calls := range [][]directRows{d.rows, d.after} {
		for i := range calls {
			calls[i].views = changed(calls[i].views)
		}
	}
	for i := range d.tiles {
		c := &d.tiles[i]
		change(&c.a)
		change(&c.b)
		c.views = changed(c.views)
	}
	return &d
}

// Reordered returns a Direct that finds operand i in place order[i].
func (d *Direct) Reordered(order []int) Direct {
	return *d.with(func(a *address) { a.operand = order[a.operand] })
}

// A directStep has a Direct for each task. Their offsets count from the operands' origins, and they check nothing.
type directStep []Direct

func (s directStep) size() (tasks, scratch int) { return len(s), 0 }

func (s directStep) do(c *call, task int, _ unsafe.Pointer) {
	var operands [MaxDirect][]byte
	for i, origin := range c.origins[:MaxDirect] {
		if origin != nil {
			operands[i] = unsafe.Slice((*byte)(origin), 1)
		}
	}
	s[task].Run(nil, operands[:])
}

// over returns a step that makes d's calls for each entry of a batch.
func (d Direct) over(batch *nest.Axis, operands []nest.Operand, tasks int) directStep {
	if batch.Size > 1 {
		d = *d.with(func(a *address) { a.stride = batch.Strides[a.operand] * operands[a.operand].DType.Size() })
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
	return r
}

// direct applies to a sweep of one block or one row, whose operands the code reads where they are.
func (s *sweep) direct() directStep {
	const longestCall, longestRow = 1 << 19, 1 << 26 // beyond which the list of tasks would be long
	b, count := s.block, blocks(s.loops)
	if count != 1 && (len(s.loops) > 1 || s.cols.size > longestRow || slices.ContainsFunc(b.ports, func(p port) bool { return p.source == problem.Position })) ||
		b.kernel == nil || b.kernel.code == nil || b.streaming != nil || b.scratch.bytes > 0 || b.bound != 0 {
		return nil
	}
	each := max(s.tasks, 1)
	tasks := make(directStep, min(each*ceilDiv(max(s.cols.size, 1), each*longestCall), count))
	for task := range tasks {
		first, end := share(count, len(tasks), task)
		call := directRows{code: b.kernel.code, views: make([]address, len(b.ports))}
		call.args.rows, call.args.cols = s.rows.size, min(end*s.cols.step, s.cols.size)-first*s.cols.step
		for i, p := range b.ports {
			step := p.col * p.dtype.Size()
			call.args.views[i].row = p.row * p.dtype.Size()
			call.views[i] = address{operand: s.homes[i].argument, offset: first * s.cols.step * step, stride: step}
		}
		tasks[task] = Direct{rows: []directRows{call}, entries: interval{0, 1}}
		if s.rows.size == 1 {
			tasks[task].length = call.args.cols
		}
	}
	return tasks
}
