//go:build !amd64 && !arm64

package jit

import "unsafe"

func call(_, _ unsafe.Pointer) { panic("jit: no code is generated for this processor") }
