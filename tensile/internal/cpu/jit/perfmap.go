package jit

import (
	"fmt"
	"os"
	"sync"
	"unsafe"

	"github.com/shale-go/shale/hipgo"
)

// perfMap is the file in which Linux's perf looks for the names of generated code.
// It is nil unless SHALE_PERF_MAP is set.
var perfMap = sync.OnceValue(func() *os.File {
	if os.Getenv("SHALE_PERF_MAP") == "" {
		return nil
	}
	file, err := os.Create(fmt.Sprintf("/tmp/perf-%d.map", os.Getpid())) // perf ignores TMPDIR
	if err != nil {
		hipgo.Logger().Warn("perf will not know the names of generated code", "cause", err)
	}
	return file
})

// announce names size bytes of code in the perf map, and reports whether it did.
// The map cannot say that an address was used again, so that code must stay.
func announce(name string, entry unsafe.Pointer, size int) bool {
	file := perfMap()
	if file == nil {
		return false
	}
	_, err := fmt.Fprintf(file, "%x %x shale %s\n", uintptr(entry), size, name)
	return err == nil
}
