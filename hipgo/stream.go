package hipgo

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/shale-go/shale/hipgo/internal/host"
)

// Stream runs work in order. On a GPU the work is queued; on the CPU it is done
// before each call returns.
//
// A stream serves one goroutine at a time. A CPU stream whose context is never
// changed may be shared.
type Stream struct {
	device *Device
	ctx    context.Context // nil if it can never be cancelled
	closed atomic.Bool
}

var errStreamClosed = fmt.Errorf("%w: the stream is closed", ErrClosed)

// NewStream makes a stream that is ordered with no other.
func (d *Device) NewStream() (*Stream, error) {
	if err := d.checkOpen(); err != nil {
		return nil, err
	}
	return &Stream{device: d}, nil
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

// ready returns why s can take no work, if it cannot.
func (s *Stream) ready() error {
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

// Err returns why s refuses work, or nil. The tasks of a long job may call it, to stop early.
func (s *Stream) Err() error { return s.ready() }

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
	if err := s.ready(); err != nil {
		return err
	}
	if tasks == 1 {
		job.Do(0, 0)
		return nil
	}
	return host.Run(s.ctx, tasks, s.device.properties.Target.Units, job)
}

// Copy copies src to dst, which must be equally long. It is done with Go memory
// when it returns; between Buffers it is asynchronous.
func (s *Stream) Copy(dst, src Span) error {
	if err := s.ready(); err != nil {
		return err
	}
	if dst.length != src.length {
		return fmt.Errorf("%w: copying %d bytes into %d", ErrInvalid, src.length, dst.length)
	}
	to, err := dst.Bytes()
	if err != nil {
		return err
	}
	from, err := src.Bytes()
	if err != nil {
		return err
	}
	copy(to, from)
	runtime.KeepAlive(dst.buffer)
	runtime.KeepAlive(src.buffer)
	return nil
}

// Fill sets every byte of dst to value.
func (s *Stream) Fill(dst Span, value byte) error {
	if err := s.ready(); err != nil {
		return err
	}
	to, err := dst.Bytes()
	if err != nil {
		return err
	}
	host.Fill(to, value)
	runtime.KeepAlive(dst.buffer)
	return nil
}

// Sync waits for all the work on s, whatever its context says.
func (s *Stream) Sync() error {
	if s.closed.Load() {
		return errStreamClosed
	}
	return nil
}

// Close waits for the work on s and releases it. Closing it again does nothing.
func (s *Stream) Close() error {
	s.closed.Store(true)
	return nil
}
