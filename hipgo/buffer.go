package hipgo

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/shale-go/shale/hipgo/internal/host"
)

// Buffer is memory that a device allocated. Close frees it; the collector does
// so once neither it nor any Span of it can be reached.
type Buffer struct {
	device  *Device
	memory  host.Memory
	closed  atomic.Bool
	cleanup runtime.Cleanup
}

var errBufferClosed = fmt.Errorf("%w: the buffer is closed", ErrClosed)

// Alloc allocates device memory, aligned to 64 bytes or more. Its contents are
// undefined.
func (d *Device) Alloc(bytes int) (*Buffer, error) {
	if err := d.checkOpen(); err != nil {
		return nil, err
	}
	if bytes < 0 {
		return nil, fmt.Errorf("%w: a buffer of %d bytes", ErrInvalid, bytes)
	}
	memory, err := host.Alloc(bytes)
	if err != nil {
		return nil, fmt.Errorf("%w: %d bytes on %v: %w", ErrOutOfMemory, bytes, d, err)
	}
	b := &Buffer{device: d, memory: memory}
	b.cleanup = runtime.AddCleanup(b, host.Memory.Free, memory)
	return b, nil
}

// AllocPinned allocates host memory that d's kernels can read and write
// directly, and that copies reach asynchronously and at full speed.
func (d *Device) AllocPinned(bytes int) (*Buffer, error) { return d.Alloc(bytes) }

// Len returns the buffer's size in bytes.
func (b *Buffer) Len() int { return len(b.memory.Bytes) }

// Span returns the whole buffer.
func (b *Buffer) Span() Span {
	return Span{buffer: b, host: unsafe.Pointer(unsafe.SliceData(b.memory.Bytes)), length: b.Len()}
}

// Close frees the buffer once the work queued on it is done. Closing it again,
// or closing nil, does nothing.
func (b *Buffer) Close() error {
	if b != nil && !b.closed.Swap(true) {
		b.cleanup.Stop()
		b.memory.Free()
	}
	return nil
}
