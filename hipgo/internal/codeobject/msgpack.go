package codeobject

import (
	"cmp"
	"errors"
	"fmt"
)

// unpack decodes the part of MessagePack that kernel metadata uses: maps,
// arrays, strings, unsigned integers and booleans.
func unpack(data []byte) (any, error) {
	r := reader{data: data}
	value := r.value(0)
	return value, r.err
}

type reader struct {
	data []byte
	err  error
}

func (r *reader) value(depth int) any {
	const maxDepth = 16
	if depth > maxDepth {
		r.err = errors.New("its metadata is nested too deeply")
		return nil
	}
	switch tag := r.number(1); {
	case tag < 0x80:
		return tag
	case tag < 0x90:
		return r.object(tag-0x80, depth)
	case tag < 0xa0:
		return r.array(tag-0x90, depth)
	case tag < 0xc0:
		return string(r.take(tag - 0xa0))
	case tag == 0xc2 || tag == 0xc3:
		return tag == 0xc3
	case tag >= 0xcc && tag <= 0xcf:
		return r.number(1 << (tag - 0xcc))
	case tag >= 0xd9 && tag <= 0xdb:
		return string(r.take(r.number(1 << (tag - 0xd9))))
	case tag == 0xdc || tag == 0xdd:
		return r.array(r.number(2<<(tag-0xdc)), depth)
	case tag == 0xde || tag == 0xdf:
		return r.object(r.number(2<<(tag-0xde)), depth)
	default:
		r.err = cmp.Or(r.err, fmt.Errorf("its metadata has the unknown tag %#x", tag))
		return nil
	}
}

func (r *reader) array(length uint64, depth int) []any {
	var elements []any
	for ; length > 0 && r.err == nil; length-- {
		elements = append(elements, r.value(depth+1))
	}
	return elements
}

func (r *reader) object(length uint64, depth int) map[string]any {
	entries := map[string]any{}
	for ; length > 0 && r.err == nil; length-- {
		key, _ := r.value(depth + 1).(string)
		entries[key] = r.value(depth + 1)
	}
	return entries
}

func (r *reader) number(bytes uint64) uint64 {
	var n uint64
	for _, b := range r.take(bytes) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (r *reader) take(bytes uint64) []byte {
	if bytes > uint64(len(r.data)) {
		r.err = errTruncated
		return nil
	}
	taken := r.data[:bytes]
	r.data = r.data[bytes:]
	return taken
}
