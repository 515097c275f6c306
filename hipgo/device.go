package hipgo

import (
	"fmt"
	"sync/atomic"
)

// Properties describes a device.
type Properties struct {
	// ID is the name that [Open] takes: "cpu" or "gpu:N".
	ID string
	// Name is the maker's name for the processor or card.
	Name   string
	Target Target
	// Memory is the device's total, in bytes, or 0 if that is unknown.
	Memory int
}

// Device is the CPU or one GPU. Its methods are safe from any goroutine. Devices
// that were opened on the same GPU can use each other's memory and modules.
type Device struct {
	properties Properties
	gpu        *gpu // nil for the CPU
	bundle     *Bundle
	recorder   *Recorder // nil if the GPU is there
	hostInUse  atomic.Int64
	shared     bool // the device that Host returns
	closed     atomic.Bool
}

// Target returns what kernels for d are chosen and generated for.
func (d *Device) Target() Target { return d.properties.Target }

// Properties describes d.
func (d *Device) Properties() Properties { return d.properties }

// String returns d's ID, name and architecture.
func (d *Device) String() string {
	p := &d.properties
	return fmt.Sprintf("%s (%s, %s)", p.ID, p.Name, p.Target.Arch)
}

// Check returns nil if d's kernels may use s. A CPU device may use any memory
// that the host can see, and a GPU its own Buffers. All may use an empty span.
func (d *Device) Check(s Span) error {
	b := s.buffer
	if b != nil && b.closed.Load() {
		return errBufferClosed
	}
	usable := s.IsHost()
	if d.gpu != nil {
		usable = b != nil && b.device.gpu == d.gpu
	}
	if !usable && s.length > 0 {
		return d.wrongMemory(b)
	}
	return d.checkOpen()
}

func (d *Device) wrongMemory(b *Buffer) error {
	if b == nil {
		return fmt.Errorf("%w: %v cannot use Go memory: copy it to a Buffer first", ErrWrongDevice, d)
	}
	return fmt.Errorf("%w: %v cannot use memory of %v: copy it first", ErrWrongDevice, d, b.device)
}

// Close makes d and its streams refuse further work, and does what
// [Device.Trim] does. Closing it again, or closing nil, does nothing.
func (d *Device) Close() error {
	if d != nil && !d.shared && !d.closed.Swap(true) {
		d.Trim()
	}
	return nil
}

// needGPU refuses what only an open GPU can do.
func (d *Device) needGPU(what string) error {
	if d.gpu == nil {
		return fmt.Errorf("%w: %s needs a GPU, not %v", ErrUnsupported, what, d)
	}
	return d.checkOpen()
}

var errDeviceClosed = fmt.Errorf("%w: the device is closed", ErrClosed)

func (d *Device) checkOpen() error {
	if d.closed.Load() {
		return errDeviceClosed
	}
	return nil
}
