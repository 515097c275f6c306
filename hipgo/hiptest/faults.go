package hiptest

import (
	"os"
	"sync/atomic"
	"testing"

	"github.com/shale-go/shale/hipgo/internal/host"
)

// forcedSide returns what SHALE_TEST_GUARD says: true for "end", false for "start", and otherwise nil.
func forcedSide() *bool {
	return map[string]*bool{"end": new(true), "start": new(false)}[os.Getenv("SHALE_TEST_GUARD")]
}

func init() { host.Guard.Store(forcedSide()) }

// GuardAllocations fills each Buffer that the CPU allocates until the test ends with NaNs, up to 64 MB,
// and puts it against a guard page: the one before it or, as far as its alignment allows, the one after it.
// It affects the whole process. SHALE_TEST_GUARD=start or end does so for all tests, and moves [Guarded] memory there too.
func GuardAllocations(t testing.TB, atEnd bool) {
	before := host.Guard.Swap(&atEnd)
	t.Cleanup(func() { host.Guard.Store(before) })
}

// FailAllocation calls f, during which the nth allocation of a Buffer in the process, counting from 0,
// fails with [hipgo.ErrOutOfMemory]. It reports whether there were so many.
func FailAllocation(n int, f func()) (failed bool) {
	var count atomic.Int64
	host.Refuse.Store(new(func() bool { return count.Add(1) == int64(n)+1 }))
	defer host.Refuse.Store(nil)
	f()
	return count.Load() > int64(n)
}
