package hipgo

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/shale-go/shale/hipgo/internal/host"
)

// Buffer is memory that a device allocated. Close frees it; the collector does
// so once neither it nor any Span of it can be reached.
type Buffer struct {
	owner
	device  *Device
	host    unsafe.Pointer // nil if the host cannot see it
	address uintptr
	length  int
}

var errBufferClosed = fmt.Errorf("%w: the buffer is closed", ErrClosed)

// Alloc allocates device memory, aligned to 64 bytes or more. Its contents are
// undefined.
func (d *Device) Alloc(bytes int) (*Buffer, error) { return d.alloc(bytes, false) }

// AllocPinned allocates host memory that d's kernels can read and write
// directly, and that copies reach asynchronously and at full speed. On the CPU
// it is the same as Alloc.
func (d *Device) AllocPinned(bytes int) (*Buffer, error) { return d.alloc(bytes, true) }

func (d *Device) alloc(bytes int, pinned bool) (*Buffer, error) {
	if err := d.checkOpen(); err != nil {
		return nil, err
	}
	limit := d.properties.Memory
	if pinned {
		limit = host.TotalMemory()
	}
	switch {
	case bytes < 0:
		return nil, fmt.Errorf("%w: a buffer of %d bytes", ErrInvalid, bytes)
	case limit > 0 && bytes > limit || bytes > math.MaxInt/2 || host.IsRefused():
		return nil, fmt.Errorf("%w: %d bytes are more than %v has", ErrOutOfMemory, bytes, d)
	case d.gpu == nil:
		return d.allocHost(bytes)
	}
	pool := d.gpu.memory
	if pinned {
		pool = d.gpu.pinned
	}
	size := pool.blockSize(bytes)
	block, err := pool.get(size)
	if err != nil {
		return nil, driverError(fmt.Sprintf("allocating %d bytes on %v", bytes, d), err)
	}
	b := &Buffer{device: d, address: uintptr(block), length: bytes}
	if pinned {
		b.host = unsafe.Add(nil, b.address) // the host and the GPU share one address space
	}
	b.own(d.gpu, func() { pool.put(block, size) })
	return b, nil
}

func (d *Device) allocHost(bytes int) (*Buffer, error) {
	memory, err := host.Alloc(bytes)
	if err != nil {
		return nil, fmt.Errorf("%w: allocating %d bytes on %v: %w", ErrOutOfMemory, bytes, d, err)
	}
	start := unsafe.Pointer(unsafe.SliceData(memory.Bytes))
	b := &Buffer{device: d, host: start, address: uintptr(start), length: bytes}
	d.hostInUse.Add(int64(bytes))
	b.own(nil, func() {
		memory.Free()
		d.hostInUse.Add(int64(-bytes))
	})
	return b, nil
}

// WrapPointer makes a Buffer of GPU memory that another library allocated on the
// same card (on NVIDIA, in its primary context). The memory stays that library's
// to free, after the work that uses it.
func (d *Device) WrapPointer(address uintptr, bytes int) (*Buffer, error) {
	if err := d.needGPU("WrapPointer"); err != nil {
		return nil, err
	}
	if address == 0 || bytes < 0 || address+uintptr(bytes) < address {
		return nil, fmt.Errorf("%w: %d bytes at address %#x", ErrInvalid, bytes, address)
	}
	return &Buffer{device: d, address: address, length: bytes}, nil
}

// Len returns the buffer's size in bytes.
func (b *Buffer) Len() int { return b.length }

// Span returns the whole buffer.
func (b *Buffer) Span() Span { return Span{buffer: b, host: b.host, length: b.length} }

// Close frees the buffer once the work queued on it is done. Closing it again,
// or closing nil, does nothing.
func (b *Buffer) Close() error {
	if b != nil {
		b.close()
	}
	return nil
}
