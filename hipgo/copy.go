package hipgo

import (
	"cmp"
	"fmt"
	"runtime"

	"github.com/shale-go/shale/hipgo/internal/driver"
	"github.com/shale-go/shale/hipgo/internal/host"
)

// Copy copies src to dst, which must be equally long. Between a GPU's Buffers,
// pinned ones too, it is asynchronous, and they must not overlap. With any other
// memory it waits for the stream, and is done on return.
func (s *Stream) Copy(dst, src Span) error {
	if err := cmp.Or(s.Err(), s.checkCopied(dst), s.checkCopied(src)); err != nil {
		return err
	}
	if dst.length != src.length {
		return fmt.Errorf("%w: copying %d bytes into %d", ErrInvalid, src.length, dst.length)
	}
	defer runtime.KeepAlive(src.buffer)
	defer runtime.KeepAlive(dst.buffer)
	switch {
	case dst.length == 0 || dst == src:
		return nil
	case s.owns(dst) && s.owns(src):
		if dst.Overlaps(src) {
			return fmt.Errorf("%w: a copy on a GPU must not overlap its source", ErrInvalid)
		}
		err := s.queue.gpu.Copy(s.queue.handle, dst.handle(), src.handle(), dst.length)
		s.submitted(&dst.buffer.owner, &src.buffer.owner)
		return driverError("copying", err)
	case s.capture != nil:
		return errNotCapturable("a copy with memory that is not pinned")
	case !dst.IsHost():
		return s.copyHost(dst, src, false)
	case !src.IsHost():
		return s.copyHost(src, dst, true)
	}
	if err := s.Sync(); err != nil {
		return err
	}
	copy(dst.hostBytes(), src.hostBytes())
	return nil
}

func (s *Stream) copyHost(device, pageable Span, toHost bool) error {
	q := s.queue
	err := q.gpu.CopyHost(q.handle, device.handle(), pageable.host, device.length, toHost)
	runtime.KeepAlive(s)
	return driverError("copying, or the work before it", err)
}

// Fill sets every byte of dst to value. It is asynchronous on a GPU's Buffers.
func (s *Stream) Fill(dst Span, value byte) error {
	if err := cmp.Or(s.Err(), s.checkCopied(dst)); err != nil || dst.length == 0 {
		return err
	}
	if s.owns(dst) {
		err := s.queue.gpu.Fill(s.queue.handle, dst.handle(), value, dst.length)
		s.submitted(&dst.buffer.owner)
		return driverError("filling", err)
	}
	if err := s.Sync(); err != nil {
		return err
	}
	host.Fill(dst.hostBytes(), value)
	runtime.KeepAlive(dst.buffer)
	return nil
}

// checkCopied returns nil for open memory of the host or of s's device.
func (s *Stream) checkCopied(span Span) error {
	switch {
	case span.buffer != nil && span.buffer.closed.Load():
		return errBufferClosed
	case span.IsHost():
		return nil
	}
	return s.device.Check(span)
}

// owns reports whether span is a Buffer of s's GPU, pinned or not.
func (s *Stream) owns(span Span) bool {
	return s.queue != nil && span.buffer != nil && span.buffer.device.gpu == s.queue.gpu
}

func (s Span) handle() driver.Handle { return driver.Handle(s.Address()) }
