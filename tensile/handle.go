package tensile

import (
	"sync"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
)

// A Handle is a stream and a workspace, for one goroutine at a time. It serves
// blas and dnn too. A nil Handle means the CPU, and is safe from any goroutine.
type Handle struct {
	device    *hipgo.Device
	option    Option
	context   kernel.Context
	args      [problem.MaxOperands]kernel.Arg
	converter scalar.Converter
}

// NewHandle returns a handle with a stream of its own. A nil device means the CPU.
// The options apply to calls that plan for themselves, such as blas.Gemm.
func NewHandle(dev *hipgo.Device, opts ...Option) (*Handle, error) {
	dev = orHost(dev)
	stream, err := dev.NewStream()
	if err != nil {
		return nil, err
	}
	return &Handle{device: dev, option: merge(opts), context: kernel.Context{Stream: stream}}, nil
}

// Device returns the device that h runs on.
func (h *Handle) Device() *hipgo.Device {
	if h == nil {
		return hipgo.Host()
	}
	return h.device
}

// Option returns h's options as one, for planning on its behalf. With a Store, the
// value changes whenever [Tune] or [Option.Remember] stores a result, so that plans cached
// under it are made again.
func (h *Handle) Option() Option {
	if h == nil {
		return Option{}
	}
	return h.option.current()
}

// Stream returns the stream that h runs on. A nil Handle has none.
func (h *Handle) Stream() *hipgo.Stream {
	if h == nil {
		return nil
	}
	return h.context.Stream
}

// SetWorkspaceCheck makes h call check before its workspace grows, with the bytes that
// would then be in use. An error from it fails the call that needs them. Nil removes
// the check, and a nil Handle takes none.
func (h *Handle) SetWorkspaceCheck(check func(bytes int) error) {
	if h != nil {
		h.context.Check = check
	}
}

// Sync waits for h's work, and returns any error that its kernels met.
func (h *Handle) Sync() error {
	if h == nil {
		return nil
	}
	return h.context.Sync()
}

// Close frees the stream and the workspace, after the work in flight.
func (h *Handle) Close() error {
	if h == nil {
		return nil
	}
	return h.context.Close()
}

// A Scope lends workspace to an operation that is made of several kernels.
type Scope struct {
	handle   *Handle
	depth    int
	borrowed bool
}

// hostHandles stand in for nil ones.
var hostHandles = sync.Pool{New: func() any {
	h, _ := NewHandle(hipgo.Host()) // the shared CPU is never closed, and its streams cannot fail
	return h
}}

// Enter opens a scope. Scopes nest, and each must Exit, the innermost first.
func (h *Handle) Enter() Scope {
	if h == nil {
		return Scope{handle: hostHandles.Get().(*Handle), borrowed: true}
	}
	return Scope{handle: h, depth: h.context.Depth()}
}

// Handle returns the handle to run on within the scope. It is never nil.
func (s Scope) Handle() *Handle { return s.handle }

// Workspace returns device memory of undefined content, which is the caller's until Exit.
func (s Scope) Workspace(bytes int) (hipgo.Span, error) { return s.handle.context.Reserve(bytes) }

// Exit gives back the scope's workspace. Work in flight is not affected.
func (s Scope) Exit() {
	s.handle.context.Rewind(s.depth)
	if s.borrowed {
		hostHandles.Put(s.handle)
	}
}
