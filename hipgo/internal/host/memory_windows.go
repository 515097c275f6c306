package host

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// Map returns zeroed pages outside Go's heap.
func Map(size int) ([]byte, error) {
	address, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_COMMIT|windows.MEM_RESERVE, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(unsafe.Add(nil, address)), size), nil
}

// Unmap releases what Map returned.
func Unmap(mapping []byte) {
	_ = windows.VirtualFree(uintptr(unsafe.Pointer(&mapping[0])), 0, windows.MEM_RELEASE)
}

// Forbid makes every access to some mapped pages a fault.
func Forbid(pages []byte) error {
	var old uint32
	return windows.VirtualProtect(uintptr(unsafe.Pointer(&pages[0])), uintptr(len(pages)), windows.PAGE_NOACCESS, &old)
}
