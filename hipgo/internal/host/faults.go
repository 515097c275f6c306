package host

import (
	"errors"
	"os"
	"sync/atomic"
)

// These let package hiptest make allocations fail or fault.
var (
	// Refuse, if set, is asked before each allocation on any device.
	Refuse atomic.Pointer[func() bool]
	// Guard, if set, makes Alloc put each block against a guard page: the one after it if true.
	Guard atomic.Pointer[bool]
)

// IsRefused reports whether an allocation must fail.
func IsRefused() bool {
	refuse := Refuse.Load()
	return refuse != nil && (*refuse)()
}

// MapGuarded returns a mapping, and the pages in it that lie between two guards and hold so many bytes.
func MapGuarded(size int) (mapping, pages []byte, err error) {
	page := os.Getpagesize()
	room := (size + page - 1) / page * page
	if mapping, err = Map(page + room + page); err != nil {
		return nil, nil, err
	}
	if err = errors.Join(Forbid(mapping[:page]), Forbid(mapping[page+room:])); err != nil {
		Unmap(mapping)
		return nil, nil, err
	}
	return mapping, mapping[page : page+room], nil
}

func allocGuarded(size int, atEnd bool) (Memory, error) {
	aligned := max(size+alignment-1, alignment) &^ (alignment - 1)
	mapping, pages, err := MapGuarded(aligned)
	if err != nil {
		return Memory{}, err
	}
	const poisoned = 64 << 20 // a test that takes gigabytes touches few of them
	if Fill(pages[:min(len(pages), poisoned)], 0xff); atEnd {
		pages = pages[len(pages)-aligned:]
	}
	return Memory{Bytes: pages[:size], mapping: mapping}, nil
}
