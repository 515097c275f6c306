//go:build cgo && linux

package driver

/*
#cgo noescape eventElapsed
#cgo nocallback eventElapsed
#include "table.h"

static int memCopy(Context *c, Handle dst, Handle src, size_t n, Handle stream) {
  ENTER(c);
  Runtime *r = c->runtime;
  return r->nvidia ? r->cuMemcpyAsync(dst, src, n, stream) : r->hipMemcpyAsync(dst, src, n, copyInferDirection, stream);
}

// The wait is in the same call, so that C never keeps a Go pointer.
static int memCopyHost(Context *c, Handle device, char *host, size_t n, bool toHost, Handle stream) {
  int status = toHost ? memCopy(c, (Handle)host, device, n, stream) : memCopy(c, device, (Handle)host, n, stream);
  return status ? status : c->runtime->streamSync(stream);
}
*/
import "C"

import (
	"time"
	"unsafe"
)

type context struct {
	*gpuRuntime
	c    *C.Context
	info Info
}

func (x *context) MemoryInfo() (int, int, error) {
	var available, total C.size_t
	status := C.memInfo(x.c, &available, &total)
	return int(available), int(total), x.check(status)
}

func (x *context) Alloc(bytes int) (Handle, error) {
	var p C.Handle
	status := C.memAlloc(x.c, &p, C.size_t(bytes))
	return Handle(p), x.check(status)
}

func (x *context) Free(p Handle) error { return x.check(C.memFree(x.c, C.Handle(p))) }

func (x *context) AllocPinned(bytes int) (Handle, error) {
	var p C.Handle
	status := C.hostAlloc(x.c, &p, C.size_t(bytes), C.hostPortable|C.hostMapped)
	return Handle(p), x.check(status)
}

func (x *context) FreePinned(p Handle) error { return x.check(C.hostFree(x.c, C.Handle(p))) }

func (x *context) Fill(stream, dst Handle, value byte, bytes int) error {
	return x.check(C.memFill(x.c, C.Handle(dst), C.uchar(value), C.size_t(bytes), C.Handle(stream)))
}

func (x *context) Copy(stream, dst, src Handle, bytes int) error {
	return x.check(C.memCopy(x.c, C.Handle(dst), C.Handle(src), C.size_t(bytes), C.Handle(stream)))
}

func (x *context) CopyHost(stream, device Handle, host unsafe.Pointer, bytes int, toHost bool) error {
	return x.check(C.memCopyHost(x.c, C.Handle(device), (*C.char)(host), C.size_t(bytes), C.bool(toHost), C.Handle(stream)))
}

func (x *context) NewStream() (Handle, error) {
	var stream C.Handle
	status := C.streamCreate(x.c, &stream, C.streamNonBlocking)
	return Handle(stream), x.check(status)
}

func (x *context) DestroyStream(stream Handle) error {
	return x.check(C.streamDestroy(x.c, C.Handle(stream)))
}

func (x *context) Sync(stream Handle) error { return x.check(C.streamSync(x.c, C.Handle(stream))) }

func (x *context) Idle(stream Handle) (bool, error) {
	status := C.streamQuery(x.c, C.Handle(stream))
	if status == C.statusNotReady {
		return false, nil
	}
	return status == 0, x.check(status)
}

func (x *context) NewEvent() (Handle, error) {
	var event C.Handle
	status := C.eventCreate(x.c, &event, C.eventDefault)
	return Handle(event), x.check(status)
}

func (x *context) DestroyEvent(event Handle) error {
	return x.check(C.eventDestroy(x.c, C.Handle(event)))
}

func (x *context) Record(stream, event Handle) error {
	return x.check(C.eventRecord(x.c, C.Handle(event), C.Handle(stream)))
}

func (x *context) Wait(stream, event Handle) error {
	return x.check(C.streamWait(x.c, C.Handle(stream), C.Handle(event), 0))
}

func (x *context) SyncEvent(event Handle) error { return x.check(C.eventSync(x.c, C.Handle(event))) }

func (x *context) Elapsed(from, to Handle) (time.Duration, error) {
	var ms C.float
	status := C.eventElapsed(x.c, &ms, C.Handle(from), C.Handle(to))
	return time.Duration(float64(ms) * float64(time.Millisecond)), x.check(status)
}

func (x *context) BeginCapture(stream Handle) error {
	return x.check(C.captureBegin(x.c, C.Handle(stream), C.captureRelaxed))
}

func (x *context) EndCapture(stream Handle) (Handle, error) {
	var graph, executable C.Handle
	if err := x.check(C.captureEnd(x.c, C.Handle(stream), &graph)); err != nil {
		return 0, err
	}
	defer C.graphDestroy(x.c, graph)
	status := C.execCreate(x.c, &executable, graph, 0)
	return Handle(executable), x.check(status)
}

func (x *context) DestroyGraph(graph Handle) error {
	return x.check(C.execDestroy(x.c, C.Handle(graph)))
}

func (x *context) Replay(stream, graph Handle) error {
	return x.check(C.execLaunch(x.c, C.Handle(graph), C.Handle(stream)))
}
