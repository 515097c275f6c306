//go:build !arm64

package jit

// publish has nothing to do where the processor keeps its caches coherent.
func publish([]byte) {}
