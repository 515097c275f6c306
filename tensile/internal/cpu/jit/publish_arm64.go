package jit

// publish makes instructions that were written as data visible to every core.
//
//go:noescape
func publish(text []byte)
