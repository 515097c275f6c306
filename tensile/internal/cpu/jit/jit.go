// Package jit makes machine code callable from Go.
package jit

import (
	"runtime"
	"unsafe"
)

// FrameSize is the bytes of scratch space that code gets on each call, aligned
// to 64. The trampoline's frame holds it, since generated code must not move SP.
const FrameSize = 8192

// Code is a function in executable memory. It is unmapped once unreachable,
// unless a profiler has been told its address.
type Code struct{ entry unsafe.Pointer }

// Load copies text to pages of its own, which are never writable again: other
// goroutines would crash if a page that they run in lost its permission.
func Load(name string, text []byte) (*Code, error) {
	pages, err := mapExecutable(text)
	if err != nil {
		return nil, err
	}
	publish(pages)
	c := &Code{entry: unsafe.Pointer(&pages[0])}
	if !announce(name, c.entry, len(text)) {
		runtime.AddCleanup(c, unmap, pages)
	}
	return c, nil
}

// Call runs the code with a pointer to its arguments. They must hold real
// pointers, never uintptr, because the stack may move on the way in. The
// goroutine cannot be preempted during the call, so keep it under a millisecond.
func (c *Code) Call(args unsafe.Pointer) {
	call(c.entry, args)
	runtime.KeepAlive(c)
}
