package hipgo

import (
	"fmt"
	"unsafe"
)

// Span is a range of bytes in a [Buffer] or in Go memory. It is a small
// comparable value: making, slicing and checking one never allocates. The zero
// Span is empty, and valid on every device.
type Span struct {
	buffer *Buffer        // nil for Go memory
	host   unsafe.Pointer // the first byte, if the host can see it
	offset int            // from the start of buffer
	length int
}

// SpanOf wraps a slice without copying it. Every CPU device can use the result.
// T must hold no pointers.
func SpanOf[T any](s []T) Span {
	if len(s) == 0 {
		return Span{}
	}
	return Span{host: unsafe.Pointer(&s[0]), length: len(s) * int(unsafe.Sizeof(s[0]))}
}

// Len returns the span's size in bytes.
func (s Span) Len() int { return s.length }

// Slice returns length bytes of s, starting offset bytes in.
func (s Span) Slice(offset, length int) (Span, error) {
	if offset < 0 || length < 0 || offset > s.length-length {
		return Span{}, fmt.Errorf("%w: %d bytes at offset %d lie outside a span of %d", ErrInvalid, length, offset, s.length)
	}
	// A pointer just past a Go allocation would point into the next one.
	if s.host != nil && offset < s.length {
		s.host = unsafe.Add(s.host, offset)
	}
	if s.buffer != nil {
		s.offset += offset
	}
	s.length = length
	return s, nil
}

// Bytes returns the memory itself, if the host can see it.
//
// The slice does not keep a Buffer alive. Until its last use, keep the Buffer
// open, and it or a Span of it reachable (see [runtime.KeepAlive]).
func (s Span) Bytes() ([]byte, error) {
	switch {
	case s.buffer == nil:
	case s.buffer.closed.Load():
		return nil, errBufferClosed
	case s.host == nil:
		return nil, unseenError{s.buffer.device}
	}
	return s.hostBytes(), nil
}

// An unseenError is worded only when it is read, which lets Bytes be inlined.
type unseenError struct{ device *Device }

func (e unseenError) Error() string {
	return fmt.Sprintf("%v: the host cannot see memory of %v: copy it first", ErrWrongDevice, e.device)
}

func (unseenError) Unwrap() error { return ErrWrongDevice }

func (s Span) hostBytes() []byte { return unsafe.Slice((*byte)(s.host), s.length) }

// IsHost reports whether the host can see s: Go memory, a CPU's buffer, or a
// pinned one.
func (s Span) IsHost() bool { return s.buffer == nil || s.host != nil }

// Device returns the device that allocated s, or nil for Go memory.
func (s Span) Device() *Device {
	if s.buffer == nil {
		return nil
	}
	return s.buffer.device
}

// Overlaps reports whether s and t share a byte.
func (s Span) Overlaps(t Span) bool {
	if s.length == 0 || t.length == 0 {
		return false
	}
	a, b := s.Address(), t.Address()
	return a < b+uintptr(t.length) && b < a+uintptr(s.length)
}

// Address returns where s starts: for checking its alignment, or for handing a
// Buffer's memory to another library. It keeps nothing alive.
func (s Span) Address() uintptr {
	if s.buffer == nil {
		return uintptr(s.host)
	}
	return s.buffer.address + uintptr(s.offset)
}
