package hipgo

import "errors"

// Errors that [errors.Is] tells apart.
var (
	// ErrNoGPU means that a GPU was asked for and none can be used.
	ErrNoGPU = errors.New("hipgo: no usable GPU")
	// ErrInvalid means that an argument is out of range or malformed.
	ErrInvalid = errors.New("hipgo: invalid argument")
	// ErrClosed means that something was used after its Close.
	ErrClosed = errors.New("hipgo: use after Close")
	// ErrWrongDevice means that an object belongs to another device.
	ErrWrongDevice = errors.New("hipgo: wrong device")
	// ErrOutOfMemory means that an allocation failed.
	ErrOutOfMemory = errors.New("hipgo: out of memory")
	// ErrUnsupported means that the device or compiler lacks what was asked for.
	ErrUnsupported = errors.New("hipgo: not supported")
)
