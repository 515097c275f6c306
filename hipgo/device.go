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

// Device is the CPU or one GPU. Its methods are safe from any goroutine.
type Device struct {
	properties Properties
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
// that the host can see.
func (d *Device) Check(s Span) error {
	if s.buffer != nil && s.buffer.closed.Load() {
		return errBufferClosed
	}
	return d.checkOpen()
}

// Close releases the device. Closing it again does nothing.
func (d *Device) Close() error {
	if !d.shared {
		d.closed.Store(true)
	}
	return nil
}

var errDeviceClosed = fmt.Errorf("%w: the device is closed", ErrClosed)

func (d *Device) checkOpen() error {
	if d.closed.Load() {
		return errDeviceClosed
	}
	return nil
}
