package hipgo

import (
	"errors"
	"fmt"

	"github.com/shale-go/shale/hipgo/internal/driver"
)

// Errors that [errors.Is] tells apart.
var (
	// ErrNoGPU means that a GPU was asked for and none can be used.
	ErrNoGPU = errors.New("no usable GPU")
	// ErrInvalid means that an argument is out of range or malformed.
	ErrInvalid = errors.New("invalid argument")
	// ErrClosed means that something was used after its Close.
	ErrClosed = errors.New("use after Close")
	// ErrWrongDevice means that an object belongs to another device.
	ErrWrongDevice = errors.New("wrong device")
	// ErrOutOfMemory means that an allocation failed.
	ErrOutOfMemory = errors.New("out of memory")
	// ErrUnsupported means that the device or compiler lacks what was asked for.
	// It also matches [errors.ErrUnsupported].
	ErrUnsupported error = unsupportedError{}
	// ErrNoCompiler means that hiprtc or NVRTC cannot be loaded.
	ErrNoCompiler = errors.New("no GPU compiler")
	// ErrCompile means that a compiler refused a source. The message holds its log.
	ErrCompile = errors.New("compiling failed")
	// ErrDriver means that the driver reported a failure. A kernel's own fault
	// appears at a later call, usually [Stream.Sync].
	ErrDriver = errors.New("driver failure")
)

type unsupportedError struct{}

func (unsupportedError) Error() string { return "not supported" }
func (unsupportedError) Unwrap() error { return errors.ErrUnsupported }

// driverError says what was being done when the driver failed. It keeps nil.
func driverError(doing string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, driver.ErrOutOfMemory):
		return fmt.Errorf("%w: %s", ErrOutOfMemory, doing)
	}
	return fmt.Errorf("%w: %s: %w", ErrDriver, doing, err)
}
