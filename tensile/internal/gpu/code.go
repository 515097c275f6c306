package gpu

import (
	"runtime"
	"sync"

	"github.com/shale-go/shale/hipgo"
)

// code holds the kernels that are loaded on a device.
type code struct {
	device  *hipgo.Device
	mu      sync.Mutex
	entries map[spec]*entry
}

// An entry has its own lock, so that different kernels compile side by side.
type entry struct {
	mu       sync.Mutex
	function *hipgo.Function
}

var devices sync.Map // from *hipgo.Device to *code

func codeOn(dev *hipgo.Device) *code {
	c, ok := devices.Load(dev)
	if !ok {
		if c, ok = devices.LoadOrStore(dev, &code{device: dev, entries: map[spec]*entry{}}); !ok {
			forgetOnceClosed(dev)
		}
	}
	return c.(*code)
}

// forgetOnceClosed looks at dev after each collection. A weak pointer would not
// do, since modules refer to their device.
func forgetOnceClosed(dev *hipgo.Device) {
	if dev.Check(hipgo.Span{}) != nil {
		devices.Delete(dev)
		return
	}
	runtime.AddCleanup(new(*int), forgetOnceClosed, dev)
}

// function returns the kernel for s, and compiles it the first time. A failure is not kept.
func (c *code) function(s *spec) (*hipgo.Function, error) {
	c.mu.Lock()
	e := c.entries[*s]
	if e == nil {
		e = &entry{}
		c.entries[*s] = e
	}
	c.mu.Unlock()

	e.mu.Lock()
	defer e.mu.Unlock()
	if e.function != nil {
		return e.function, nil
	}
	module, err := c.device.Compile(s.source(c.device.Target()))
	if err != nil {
		return nil, err
	}
	e.function, err = module.Function(s.kernel)
	return e.function, err
}
