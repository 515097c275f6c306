package hipgo

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/shale-go/shale/hipgo/internal/driver"
)

// Graph is recorded work that replays for the cost of about one launch. It keeps
// the Buffers and Modules that it uses alive, even after their Close. It serves
// one goroutine at a time.
type Graph struct {
	owner
	device *Device
	handle driver.Handle
}

// capture is a Graph in the making.
type capture struct {
	mu        sync.Mutex
	streams   []*Stream // nil once it has ended
	resources map[*resource]bool
}

func errNotCapturable(what string) error {
	return fmt.Errorf("%w: %s cannot be part of a capture", ErrInvalid, what)
}

// Capture records, and does not run, the work that record puts on s. Record may
// allocate, compile and use other streams, but must not wait for s, which a copy
// with Go memory would do. Only GPU streams have it.
func (s *Stream) Capture(record func() error) (*Graph, error) {
	if err := cmp.Or(s.Err(), s.device.needGPU("Capture")); err != nil {
		return nil, err
	}
	if s.capture != nil {
		return nil, errNotCapturable("Capture")
	}
	if err := s.queue.drain(); err != nil {
		return nil, err
	}
	g := s.device.gpu
	c := &capture{streams: []*Stream{s}, resources: map[*resource]bool{}}
	var graph *Graph
	defer func() {
		if graph == nil {
			c.release()
		}
	}()
	handle, err := c.run(g, s, record)
	if err != nil {
		return nil, err
	}
	graph = &Graph{device: s.device, handle: handle}
	// The graph and what it uses retire together, behind the same work.
	graph.own(nil, func() {
		g.retire(func() { logFailure(g.DestroyGraph(handle)) })
		c.release()
	})
	return graph, nil
}

// run ends the capture however record ends, so that the stream stays usable.
func (c *capture) run(g *gpu, s *Stream, record func() error) (handle driver.Handle, err error) {
	g.countCaptures(1)
	defer g.countCaptures(-1)
	if err := g.BeginCapture(s.queue.handle); err != nil {
		return 0, driverError("starting a capture", err)
	}
	s.capture = c
	recorded := false
	defer func() {
		var ended error
		handle, ended = g.EndCapture(s.queue.handle)
		if ended == nil && !recorded {
			logFailure(g.DestroyGraph(handle))
		}
		err = cmp.Or(err, driverError("ending a capture", ended))
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, member := range c.streams {
			member.capture = nil
		}
		c.streams = nil
	}()
	err = record()
	recorded = err == nil
	return 0, err
}

func (c *capture) join(s *Stream) error {
	if err := s.queue.drain(); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.streams == nil {
		return errCapturedEvent
	}
	c.streams = append(c.streams, s)
	s.capture = c
	return nil
}

func (c *capture) keep(owners []*owner) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range owners {
		if r := o.resource; r != nil && !c.resources[r] {
			c.resources[r] = true
			r.references.Add(1)
		}
	}
}

func (c *capture) release() {
	for r := range c.resources {
		r.release()
	}
}

// Replay queues a graph's work on s.
func (s *Stream) Replay(graph *Graph) error {
	if err := s.Err(); err != nil {
		return err
	}
	switch {
	case graph == nil:
		return fmt.Errorf("%w: the graph is nil", ErrInvalid)
	case graph.closed.Load():
		return fmt.Errorf("%w: the graph is closed", ErrClosed)
	case graph.device.gpu != s.device.gpu:
		return fmt.Errorf("%w: a graph of %v on a stream of %v", ErrWrongDevice, graph.device, s.device)
	case s.capture != nil:
		return errNotCapturable("Replay")
	}
	err := s.queue.gpu.Replay(s.queue.handle, graph.handle)
	s.submitted(&graph.owner)
	return driverError("replaying a graph", err)
}

// Close releases the graph once its replays are done. Closing it again, or
// closing nil, does nothing.
func (graph *Graph) Close() error {
	if graph != nil {
		graph.close()
	}
	return nil
}
