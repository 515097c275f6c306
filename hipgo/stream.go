package hipgo

import (
	"context"
	"fmt"
	"runtime"

	"github.com/shale-go/shale/hipgo/internal/driver"
	"github.com/shale-go/shale/hipgo/internal/host"
)

// Stream runs work in order. On a GPU the work is queued; on the CPU it is done
// before each call returns.
//
// A stream serves one goroutine at a time. A CPU stream whose context is never
// changed may be shared.
type Stream struct {
	owner
	device  *Device
	ctx     context.Context // nil if it can never be cancelled
	queue   *queue          // nil on the CPU
	capture *capture        // what its work is being recorded into, if anything
}

var errStreamClosed = fmt.Errorf("%w: the stream is closed", ErrClosed)

// NewStream makes a stream that is ordered with no other.
func (d *Device) NewStream() (*Stream, error) {
	if err := d.checkOpen(); err != nil {
		return nil, err
	}
	if d.gpu == nil {
		return &Stream{device: d}, nil
	}
	handle, err := d.gpu.NewStream()
	if err != nil {
		return nil, driverError("making a stream", err)
	}
	return d.gpuStream(handle, d.gpu.DestroyStream), nil
}

// WrapStream makes a Stream of a hipStream_t or CUstream that another library
// made on the same card. It stays that library's to destroy, after Close.
func (d *Device) WrapStream(handle uintptr) (*Stream, error) {
	if err := d.needGPU("WrapStream"); err != nil {
		return nil, err
	}
	return d.gpuStream(driver.Handle(handle), func(driver.Handle) error { return nil }), nil
}

func (d *Device) gpuStream(handle driver.Handle, destroy func(driver.Handle) error) *Stream {
	g := d.gpu
	q := g.addQueue(handle)
	s := &Stream{device: d, queue: q}
	s.own(nil, func() {
		q.catchUp(true)
		g.removeQueue(q)
		logFailure(destroy(handle))
	})
	return s
}

// Native returns the hipStream_t or CUstream for another library, or 0 on the CPU.
// Closing a Buffer does not wait for work that the other library queues on it.
func (s *Stream) Native() uintptr {
	if s.queue == nil {
		return 0
	}
	return uintptr(s.queue.handle)
}

// Device returns the device that s runs on.
func (s *Stream) Device() *Device { return s.device }

// SetContext makes s refuse further work, with ctx's error, once ctx is done.
// [Stream.Parallel] also stops between tasks. A nil ctx removes the last one.
func (s *Stream) SetContext(ctx context.Context) {
	if ctx != nil && ctx.Done() == nil {
		ctx = nil
	}
	s.ctx = ctx
}

// Err returns why s refuses work, or nil. The tasks of a long job may call it, to stop early.
func (s *Stream) Err() error {
	if s.closed.Load() {
		return errStreamClosed
	}
	if s.ctx != nil {
		if err := s.ctx.Err(); err != nil {
			return err
		}
	}
	return s.device.checkOpen()
}

// Job is a CPU kernel's work, cut into tasks.
type Job interface {
	// Do runs one task. Worker is in [0, Target.Units), is 0 for the caller of
	// Parallel, and differs among the goroutines that serve that call.
	Do(task, worker int)
}

// Parallel runs tasks 0 to tasks-1 of job, on the caller and the process's one
// pool of workers, and returns when all are done. If the pool is busy, the
// caller runs them all. It allocates nothing, and a panic in a task reaches the
// caller. Only CPU streams have it.
func (s *Stream) Parallel(tasks int, job Job) error {
	if err := s.Err(); err != nil {
		return err
	}
	if s.queue != nil {
		return fmt.Errorf("%w: Parallel needs the CPU, not %v", ErrUnsupported, s.device)
	}
	if tasks == 1 {
		job.Do(0, 0)
		return nil
	}
	return host.Run(s.ctx, tasks, s.device.properties.Target.Units, job)
}

// submitted accounts for work that was just given to the driver, and for the
// objects that it uses.
func (s *Stream) submitted(uses ...*owner) {
	if s.capture != nil {
		s.capture.keep(uses)
	} else {
		s.queue.submitted.Add(1)
	}
	runtime.KeepAlive(uses) // or the collector could retire them ahead of this work
}

// Sync waits for all the work on s, whatever its context says, and returns any
// failure of that work.
func (s *Stream) Sync() error {
	switch {
	case s.closed.Load():
		return errStreamClosed
	case s.queue == nil:
		return nil
	case s.capture != nil:
		return errNotCapturable("Sync")
	}
	defer runtime.KeepAlive(s)
	return s.queue.drain()
}

// Close waits for the work on s and releases it. Closing it again, or closing nil,
// does nothing.
func (s *Stream) Close() error {
	if s == nil || s.closed.Load() {
		return nil
	}
	if s.capture != nil {
		return errNotCapturable("Close")
	}
	defer s.close()
	return s.Sync()
}
