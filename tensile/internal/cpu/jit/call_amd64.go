package jit

import "unsafe"

//go:noescape
func call(entry, args unsafe.Pointer)
