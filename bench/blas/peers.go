//go:build cgo && linux

package main

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>
#include "peers.h"
*/
import "C"

import (
	"log"
	"path/filepath"
	"unsafe"
)

var peers = []struct{ name, file, setThreads string }{
	{"OpenBLAS", "libopenblas.so.0", "openblas_set_num_threads"},
	{"BLIS", "libblis.so", "bli_thread_set_num_threads"},
	{"MKL", "libmkl_rt.so", "MKL_Set_Num_Threads"},
}

var routineNumbers = map[string]C.int{
	"gemm": C.GEMM, "trsm": C.TRSM, "syrk": C.SYRK, "gemv": C.GEMV, "dot": C.DOT, "axpy": C.AXPY, "scal": C.SCAL, "asum": C.NORM, "nrm2": C.NORM,
}

func openPeers(folder string, threads int) (libraries []library) {
	for _, p := range peers {
		path := C.CString(filepath.Join(folder, p.file))
		file := C.dlopen(path, C.RTLD_NOW|C.RTLD_LOCAL)
		C.free(unsafe.Pointer(path))
		if file == nil || symbol(file, p.setThreads) == nil {
			log.Printf("%s is left out: cannot load %s", p.name, filepath.Join(folder, p.file))
			continue
		}
		C.set_threads(symbol(file, p.setThreads), C.long(threads))
		libraries = append(libraries, library{p.name, func(c *benchCase) []func(int) { return peerWays(file, p.name == "MKL", c) }})
	}
	return libraries
}

func symbol(file unsafe.Pointer, name string) unsafe.Pointer {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	return C.dlsym(file, text)
}

// peerWays repeats calls in C, so that no peer pays for cgo. A batch is a loop and, with
// batches, also one call. Only MKL's is used: OpenBLAS 0.3.34 crashes in its own.
func peerWays(file unsafe.Pointer, batches bool, c *benchCase) (ways []func(int)) {
	add := func(name string, routine C.int) {
		call := C.Call{routine: routine, kind: C.char(c.kind), m: C.int(c.m), n: C.int(c.n), k: C.int(c.k), batch: C.int(c.batch)}
		lda, ldb := c.leading()
		if call.lda, call.ldb = C.int(lda), C.int(ldb); c.transposedB {
			call.transposed_b = 1
		}
		if c.transposed {
			call.transposed = 1
		}
		if function := symbol(file, "cblas_"+string(c.kind)+name); function != nil {
			ways = append(ways, func(times int) {
				a, b, out := c.data.pointers()
				C.repeat(function, call, a, b, out, C.long(times))
			})
		}
	}
	if add(c.routine, routineNumbers[c.routine]); c.batch > 1 && batches {
		add("gemm_batch_strided", C.GEMM_BATCH)
	}
	return ways
}
