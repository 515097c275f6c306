package host

import "unsafe"

const (
	alignment = 64
	hugePage  = 2 << 20
	// From this size memory is mapped. In Go's heap it would count towards the
	// collector's target, and so be matched by as much garbage.
	mapFrom = 64 << 10
)

// Memory is an aligned allocation.
type Memory struct {
	Bytes   []byte
	chunk   *chunk // nil if Bytes is in Go's heap, or guarded
	block   gap
	mapping []byte // of a guarded one
}

var mapped heap

// Alloc returns size bytes of undefined content that start on a cache line.
func Alloc(size int) (Memory, error) {
	if atEnd := Guard.Load(); atEnd != nil {
		return allocGuarded(size, *atEnd)
	}
	if size < mapFrom {
		return Memory{Bytes: align(make([]byte, size+alignment), alignment, size)}, nil
	}
	c, block, err := mapped.take((size + alignment - 1) &^ (alignment - 1))
	if err != nil {
		return Memory{}, err
	}
	return Memory{Bytes: c.bytes[block.start:][:size:size], chunk: c, block: block}, nil
}

// Free releases m. Call it once.
func (m Memory) Free() {
	if m.chunk != nil {
		mapped.release(m.chunk, m.block)
	} else if m.mapping != nil {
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
