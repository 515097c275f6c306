//go:build !linux

package host

// TotalMemory returns the machine's memory in bytes, or 0 if that is unknown.
func TotalMemory() int { return 0 }

func adviseHugePages([]byte) {}
