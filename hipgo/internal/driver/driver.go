// Package driver binds HIP and CUDA's driver, and their run-time compilers,
// through dlopen. It holds all of hipgo's cgo, and hides which vendor it calls.
package driver

import (
	"errors"
	"fmt"
	"time"
	"unsafe"
)

// Handle is a driver's stream, event, module, function, graph or address.
type Handle uintptr

// Errors that callers tell apart.
var (
	ErrOutOfMemory = errors.New("out of memory")
	ErrNotFound    = errors.New("not found")
)

// Error is a status that a driver returned.
type Error struct {
	Status  int
	Message string
	kind    error
}

func (e *Error) Error() string { return fmt.Sprintf("%s (status %d)", e.Message, e.Status) }

// Unwrap returns ErrOutOfMemory, ErrNotFound or nil.
func (e *Error) Unwrap() error { return e.kind }

// Info describes a GPU.
type Info struct {
	Name, Arch                                string
	NVIDIA                                    bool
	Memory, Units, WarpSize, SharedMemory, L2 int
	// Simulator is the compiler of a simulated GPU, and nil for a real one.
	Simulator Compiler
}

// Device is a GPU that a driver reports. Listing one takes nothing from it.
type Device struct {
	Info
	Open func() (Context, error)
}

// Context calls the driver for one GPU, from any goroutine.
type Context interface {
	MemoryInfo() (available, total int, err error)
	Alloc(bytes int) (Handle, error)
	Free(Handle) error
	AllocPinned(bytes int) (Handle, error)
	FreePinned(Handle) error
	Fill(stream, dst Handle, value byte, bytes int) error
	Copy(stream, dst, src Handle, bytes int) error
	// CopyHost copies to or from memory that is not pinned, and waits for it.
	CopyHost(stream, device Handle, host unsafe.Pointer, bytes int, toHost bool) error

	NewStream() (Handle, error)
	DestroyStream(Handle) error
	Sync(stream Handle) error
	Idle(stream Handle) (bool, error)

	NewEvent() (Handle, error)
	DestroyEvent(Handle) error
	Record(stream, event Handle) error
	Wait(stream, event Handle) error
	SyncEvent(Handle) error
	Elapsed(from, to Handle) (time.Duration, error)

	BeginCapture(stream Handle) error
	// EndCapture returns a graph that is ready to replay.
	EndCapture(stream Handle) (Handle, error)
	DestroyGraph(Handle) error
	Replay(stream, graph Handle) error

	LoadModule(image []byte) (module Handle, unload func() error, err error)
	Function(module Handle, name string) (Function, error)
	// Parameters returns the size of each of a function's, or nil if the driver cannot tell.
	Parameters(function Handle) []int
	Launch(stream, function Handle, shape Shape, values []byte, offsets []uint32) error
	EncodeTensorMap(TensorMap) ([TensorMapSize]byte, error)
}

// Function describes a kernel.
type Function struct {
	Handle                   Handle
	MaxThreads, StaticShared int
}

// Shape is how a kernel is launched.
type Shape struct {
	Grid, Block [3]uint32
	Shared      uint32
	Dependent   bool // NVIDIA only
}

// MaxParameters is the most that Launch takes.
const MaxParameters = 512

// TensorMapSize is the size of an encoded tensor map.
const TensorMapSize = 128

// TensorMap describes a tiled tensor to NVIDIA's copy engine, innermost
// dimension first. Strides omits the first.
type TensorMap struct {
	Base                       Handle
	Rank, ElementSize, Swizzle int
	Sizes, Strides             [5]uint64
	Box, Steps                 [5]uint32
	// Im2col makes a box Box[0] channels of Box[1] pixels, which lie between the corners.
	Im2col       bool
	Lower, Upper [3]int32
}

// Compiler is hiprtc or NVRTC. It is safe from any goroutine.
type Compiler interface {
	// Identity changes whenever the compiler's output might.
	Identity() string
	// Architectures lists what it can compile for. hiprtc ends the process if
	// it is given any other.
	Architectures() []string
	Compile(arch, source string, options []string) (code []byte, log string, err error)
}
