//go:build onednn

package main

/*
#cgo CXXFLAGS: -std=c++17 -fopenmp
#cgo LDFLAGS: -ldnnl -fopenmp
#include "onednn.h"
*/
import "C"

import (
	"errors"
	"runtime"
	"time"
)

// OpenMP keeps its team, and its count of threads, with the thread that calls it.
func init() { runtime.LockOSThread() }

type peer struct{ c *C.Peer }

func openPeer(c *testCase) (*peer, error) {
	shape := C.PeerShape{
		batch: C.int(c.batch), in: C.int(c.in), size: C.int(c.size), out: C.int(c.out), positions: C.int(c.positions()),
		taps: C.int(c.taps), stride: C.int(c.stride), groups: C.int(c.groups), direction: C.int(c.direction), threads: C.int(c.threads),
	}
	p := &peer{C.peer_open(shape, (*C.float)(&c.x[0]), (*C.float)(&c.w[0]), (*C.float)(&c.y[0]))}
	if p.c == nil {
		return nil, errors.New("oneDNN has no such convolution")
	}
	return p, nil
}

func (p *peer) name() string { return C.GoString(C.peer_name(p.c)) }

func (p *peer) time(runs int) (time.Duration, error) {
	return time.Duration(C.peer_time(p.c, C.int(runs)) * 1e9), nil
}

// close leaves the result in out.
func (p *peer) close(out []float32) { C.peer_close(p.c, (*C.float)(&out[0])) }
