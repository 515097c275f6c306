//go:build unix

package jit

import (
	"fmt"

	"golang.org/x/sys/unix"
)

func mapExecutable(text []byte) ([]byte, error) {
	pages, err := unix.Mmap(-1, 0, len(text), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, fmt.Errorf("mapping memory for code: %w", err)
	}
	copy(pages, text)
	if err := unix.Mprotect(pages, unix.PROT_READ|unix.PROT_EXEC); err != nil {
		unmap(pages)
		return nil, fmt.Errorf("making memory executable: %w", err)
	}
	return pages, nil
}

func unmap(pages []byte) { _ = unix.Munmap(pages) }
