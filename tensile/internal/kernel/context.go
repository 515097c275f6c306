package kernel

import (
	"errors"
	"math"

	"github.com/shale-go/shale/hipgo"
)

// A Context is what a kernel needs in order to run, for one goroutine at a time.
type Context struct {
	Stream *hipgo.Stream
	// State is the back end's own, made when it first runs something here.
	State State
	// Check, unless nil, may refuse the size that the workspace is to grow to.
	Check func(bytes int) error

	// Workspace is a stack with a buffer for each level, so that a level can grow
	// while those below it are in use.
	levels []*hipgo.Buffer
	depth  int

	spare *frame
}

// State is what a back end keeps from one run to the next.
type State interface {
	// Check returns, once, what went wrong in the work that the stream has finished.
	Check() error
	Close() error
}

// Reserve returns workspace of undefined content, which stays reserved until a
// Rewind to an earlier Depth. The root rewinds after each kernel.
func (c *Context) Reserve(bytes int) (hipgo.Span, error) {
	if c.depth == len(c.levels) {
		c.levels = append(c.levels, nil)
	}
	level := &c.levels[c.depth]
	if *level == nil || (*level).Len() < bytes {
		if err := c.checkGrowth(bytes); err != nil {
			return hipgo.Span{}, err
		}
		// Some room to spare, or a size that creeps up would allocate every time.
		grown, err := c.Stream.Device().Alloc(bytes + max(bytes/8, 0))
		if err != nil {
			return hipgo.Span{}, err
		}
		old := *level
		if *level = grown; old != nil {
			if err := old.Close(); err != nil {
				return hipgo.Span{}, err
			}
		}
	}
	c.depth++
	return (*level).Span().Slice(0, bytes)
}

func (c *Context) checkGrowth(bytes int) error {
	if c.Check == nil {
		return nil
	}
	for _, level := range c.levels[:c.depth] {
		bytes += min(level.Len(), math.MaxInt-bytes)
	}
	return c.Check(bytes)
}

// Depth returns how many reservations are in use.
func (c *Context) Depth() int { return c.depth }

// Rewind releases the reservations made since Depth returned depth.
func (c *Context) Rewind(depth int) { c.depth = depth }

// Sync waits for the stream, and reports what its kernels found.
func (c *Context) Sync() error {
	if err := c.Stream.Sync(); err != nil || c.State == nil {
		return err
	}
	return c.State.Check()
}

// Close frees the stream and the workspace.
func (c *Context) Close() error {
	err := c.Stream.Close()
	for _, level := range c.levels {
		if level != nil {
			err = errors.Join(err, level.Close())
		}
	}
	if c.State != nil {
		err = errors.Join(err, c.State.Close())
	}
	c.levels, c.depth, c.State = nil, 0, nil
	return err
}
