package hipgo

import (
	"runtime"
	"sync/atomic"
)

// resource is memory, a module or a graph. Its owner holds a reference, and so
// does each Graph that uses it.
type resource struct {
	references atomic.Int32
	gpu        *gpu // nil on the CPU, where no work is ever in flight
	free       func()
}

func (r *resource) release() {
	switch {
	case r.references.Add(-1) > 0:
	case r.gpu == nil:
		r.free()
	default:
		r.gpu.retire(r.free)
	}
}

// owner is the part of a public object that closes it, once: at Close, or else
// when the collector finds it unreachable.
type owner struct {
	resource *resource
	closed   atomic.Bool
	backstop runtime.Cleanup
}

// own must be called on an owner at its final address.
func (o *owner) own(g *gpu, free func()) {
	o.resource = &resource{gpu: g, free: free}
	o.resource.references.Store(1)
	o.backstop = runtime.AddCleanup(o, (*resource).release, o.resource)
}

func (o *owner) close() {
	if !o.closed.Swap(true) && o.resource != nil {
		o.backstop.Stop()
		o.resource.release()
	}
	runtime.KeepAlive(o)
}
