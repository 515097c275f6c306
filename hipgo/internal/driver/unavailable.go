//go:build !cgo || !linux

package driver

import "errors"

// Available reports whether this build can load a driver.
const Available = false

var errUnavailable = errors.New("GPUs need a program built for Linux with CGO_ENABLED=1")

// HIP fails in this build.
func HIP(string) ([]Device, error) { return nil, errUnavailable }

// CUDA fails in this build.
func CUDA() ([]Device, error) { return nil, errUnavailable }

// HIPRTC fails in this build.
func HIPRTC() (Compiler, error) { return nil, errUnavailable }

// NVRTC fails in this build.
func NVRTC() (Compiler, error) { return nil, errUnavailable }
