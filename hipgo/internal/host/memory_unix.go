//go:build unix

package host

import "golang.org/x/sys/unix"

// Map returns zeroed pages outside Go's heap.
func Map(size int) ([]byte, error) {
	return unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
}

// Unmap releases what Map returned.
func Unmap(mapping []byte) { _ = unix.Munmap(mapping) }

// Forbid makes every access to some mapped pages a fault.
func Forbid(pages []byte) error { return unix.Mprotect(pages, unix.PROT_NONE) }
