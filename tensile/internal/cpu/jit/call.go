//go:build amd64 || arm64

package jit

import "unsafe"

//go:noescape
func call(entry, args unsafe.Pointer)
