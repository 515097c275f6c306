package hiptest_test

import (
	"runtime/debug"
	"testing"
	"unsafe"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
)

func faults(span hipgo.Span, offset int) (faulted bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { faulted = recover() != nil }()
	bytes, _ := span.Bytes()
	*(*byte)(unsafe.Add(unsafe.Pointer(&bytes[0]), offset)) = 1
	return false
}

func TestGuardPagesTouchTheSpan(t *testing.T) {
	const size = 13
	end, start := hiptest.Guarded(t, hipgo.Host(), size), hiptest.GuardedStart(t, hipgo.Host(), size)
	if faults(end, size-1) || !faults(end, size) {
		t.Error("Guarded does not end at a guard page")
	}
	if faults(start, 0) || !faults(start, -1) {
		t.Error("GuardedStart does not start at a guard page")
	}
}
