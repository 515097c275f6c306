package host

import "unsafe"

const (
	alignment = 64
	hugePage  = 2 << 20
	// From this size memory is mapped. In Go's heap it would count towards the
	// collector's target, and so be matched by as much garbage.
	mapFrom = 256 << 10
)

// Memory is an aligned allocation.
type Memory struct {
	Bytes   []byte
	mapping []byte // nil if Bytes is in Go's heap
}

// Alloc returns size bytes that start on a cache line.
func Alloc(size int) (Memory, error) {
	if size < mapFrom {
		return Memory{Bytes: align(make([]byte, size+alignment), alignment, size)}, nil
	}
	boundary := alignment
	if size >= hugePage {
		boundary = hugePage
	}
	mapping, err := Map(size + boundary)
	if err != nil {
		return Memory{}, err
	}
	bytes := align(mapping, boundary, size)
	adviseHugePages(bytes)
	return Memory{Bytes: bytes, mapping: mapping}, nil
}

// Free releases m. Call it once.
func (m Memory) Free() {
	if m.mapping != nil {
		Unmap(m.mapping)
	}
}

func align(room []byte, boundary, size int) []byte {
	skip := int(-uintptr(unsafe.Pointer(&room[0])) & uintptr(boundary-1))
	return room[skip : skip+size]
}

// Fill sets every byte to value.
func Fill(bytes []byte, value byte) {
	if value == 0 || len(bytes) == 0 {
		clear(bytes)
		return
	}
	const staysInCache = 16 << 10
	bytes[0] = value
	for done := 1; done < len(bytes); {
		done += copy(bytes[done:], bytes[:min(done, staysInCache)])
	}
}
