package cpu

import (
	"sync"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
)

const (
	maxOperands = problem.MaxOperands
	cacheLine   = 64
)

// A step is a set of tasks that may run in any order, on any threads.
type step interface {
	size() (tasks, scratch int)
	// do runs one task, with scratch bytes of its own.
	do(c *call, task int, scratch unsafe.Pointer)
}

// A runner is a kernel: its steps run one after another.
type runner struct {
	operands  []nest.Operand
	steps     []step
	workspace int // bytes that carry data from step to step
}

// A call is one run of a kernel. Each handle has one, and reuses it.
type call struct {
	// origins point at index 0 of each operand, or at its value if it is not in memory.
	origins   [maxOperands]unsafe.Pointer
	workspace unsafe.Pointer

	step    step
	scratch []byte
	each    int // bytes of scratch for each worker

	mu  sync.Mutex
	err error
}

func (r *runner) Run(ctx *kernel.Context, args []kernel.Arg) error {
	if ctx.State == nil {
		ctx.State = new(call)
	}
	c := ctx.State.(*call)
	defer clear(c.origins[:len(args)])
	for i := range args {
		op := &r.operands[i]
		if op.Source != problem.Memory {
			c.origins[i] = unsafe.Pointer(&args[i].Value)
		} else if op.Extent > 0 {
			memory, err := args[i].Span.Bytes()
			if err != nil {
				return err
			}
			c.origins[i] = unsafe.Pointer(&memory[op.Origin*op.DType.Size()])
		}
	}
	workspace, err := reserve(ctx, r.workspace)
	c.workspace = unsafe.Pointer(unsafe.SliceData(workspace))
	for i := 0; i < len(r.steps) && err == nil; i++ {
		err = c.run(ctx, r.steps[i])
	}
	return err
}

func reserve(ctx *kernel.Context, bytes int) ([]byte, error) {
	if bytes == 0 {
		return nil, nil
	}
	span, err := ctx.Reserve(bytes + cacheLine) // so that a pointer to its end is still inside it
	if err != nil {
		return nil, err
	}
	return span.Bytes()
}

func (c *call) run(ctx *kernel.Context, s step) (err error) {
	tasks, scratch := s.size()
	workers := 1
	if tasks > 1 {
		workers = ctx.Stream.Device().Target().Units
	}
	depth := ctx.Depth()
	c.step, c.each = s, roundUp(scratch, cacheLine)
	if c.scratch, err = reserve(ctx, workers*c.each); err == nil {
		err = ctx.Stream.Parallel(tasks, c)
	}
	ctx.Rewind(depth)
	if err == nil {
		err = c.err
	}
	c.step, c.err = nil, nil
	return err
}

// Do implements hipgo.Job.
func (c *call) Do(task, worker int) {
	c.step.do(c, task, unsafe.Add(unsafe.Pointer(unsafe.SliceData(c.scratch)), worker*c.each))
}

func (c *call) fail(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil {
		c.err = err
	}
}

// Check implements kernel.State: on the CPU, Run itself has reported everything.
func (*call) Check() error { return nil }

// Close implements kernel.State.
func (*call) Close() error { return nil }

// A region hands out consecutive pieces of scratch space or workspace, by offset.
type region struct{ bytes int }

func (r *region) take(bytes int) (offset int) {
	offset = r.bytes
	r.bytes += roundUp(bytes, cacheLine)
	return offset
}

// tasksFor returns into how many tasks to divide work that one thread would
// finish in the given cycles, and that can be cut into at most pieces.
func (m machine) tasksFor(cycles float64, pieces int) int {
	const (
		shortest  = 12e3 // below this, handing work over costs more than it saves
		longest   = 4e6  // cancellation is noticed between tasks
		perThread = 4    // so that a delayed thread holds nobody up for long
	)
	tasks := 1
	if m.threads > 1 {
		tasks = int(min(cycles/shortest, float64(perThread*m.threads)))
	}
	if tasks = max(tasks, int(min(cycles/longest, 1e9)), 1); tasks > m.threads {
		tasks -= tasks % m.threads
	}
	return min(tasks, pieces)
}
