package host

import (
	"math"
	"sync"

	"golang.org/x/sys/unix"
)

// TotalMemory returns the machine's memory in bytes, or 0 if that is unknown.
func TotalMemory() int { return totalMemory() }

var totalMemory = sync.OnceValue(func() int {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return 0
	}
	return int(min(float64(info.Totalram)*float64(info.Unit), math.MaxInt/2))
})

// adviseHugePages is a hint, so it may fail.
func adviseHugePages(pages []byte) { _ = unix.Madvise(pages, unix.MADV_HUGEPAGE) }
