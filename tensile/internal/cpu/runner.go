package cpu

import (
	"sync"
	"unsafe"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
)

const (
	maxOperands = problem.MaxOperands
	cacheLine   = 64
	page        = 4096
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

	stream  *hipgo.Stream
	step    step
	scratch []byte
	turns   int // counts the products that have laps
	each    int // bytes of scratch for each worker

	mu  sync.Mutex
	err error
}

func (r *runner) Run(ctx *kernel.Context, args []kernel.Arg) error {
	if ctx.State == nil {
		ctx.State = &call{stream: ctx.Stream}
	}
	c := ctx.State.(*call)
	defer clear(c.origins[:len(args)])
	if err := c.setOrigins(r.operands, args); err != nil {
		return err
	}
	workspace, err := reserve(ctx, r.workspace)
	c.workspace = unsafe.Pointer(unsafe.SliceData(workspace))
	for i := 0; i < len(r.steps) && err == nil; i++ {
		err = c.run(ctx, r.steps[i])
	}
	return err
}

// setOrigins points the call at its arguments.
func (c *call) setOrigins(operands []nest.Operand, args []kernel.Arg) error {
	for i := range args {
		op := &operands[i]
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
	return nil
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
	if p, ok := s.(*contraction); ok && p.lap > 0 {
		c.turns++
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

// cancelled lets a long task stop early.
func (c *call) cancelled() bool {
	err := c.stream.Err()
	if err != nil {
		c.fail(err)
	}
	return err != nil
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

// shares returns into how many tasks to divide work that one thread would finish
// in the given cycles, so that all the threads finish together.
func (m machine) shares(cycles float64) int {
	const (
		shortest  = 12e3 // below this, handing work over costs more than it saves
		perThread = 4    // so that a delayed thread holds nobody up for long
	)
	tasks := max(int(min(cycles/shortest, float64(perThread*m.threads))), 1)
	switch {
	case m.threads == 1:
		return 1
	case tasks > m.threads:
		return tasks - tasks%m.threads
	}
	return tasks
}

// tasksFor is like shares, for work of so many pieces that notices cancellation only between tasks.
func (m machine) tasksFor(cycles float64, pieces int) int {
	const longest = 4e6
	return min(max(m.shares(cycles), int(min(cycles/longest, 1e9))), pieces)
}
