package hipgo

import (
	"encoding/binary"
	"math"
)

// Args holds a kernel's arguments; each method but Reset adds one parameter. The
// zero value is ready, and a reused one allocates nothing. [Stream.Launch] is done
// with it on return.
type Args struct {
	values  []byte
	offsets []uint32 // where each parameter starts in values
	sizes   []int
	spans   []spanArg
}

type spanArg struct {
	Span
	index int
}

// Reset empties a.
func (a *Args) Reset() {
	clear(a.spans)
	a.values, a.offsets, a.sizes, a.spans = a.values[:0], a.offsets[:0], a.sizes[:0], a.spans[:0]
}

// Span adds a pointer to the start of s; the zero Span gives a null pointer.
// Launch checks it, and its Buffer lives until the kernel is done.
func (a *Args) Span(s Span) {
	a.uses(s)
	a.Int64(int64(s.Address()))
}

// Spans adds a struct that holds an array of pointers, each as [Args.Span] gives it.
func (a *Args) Spans(spans []Span) {
	for _, s := range spans {
		if s != (Span{}) {
			a.uses(s)
		}
	}
	pointers := a.add(8 * len(spans))
	for i, s := range spans {
		binary.NativeEndian.PutUint64(pointers[8*i:], uint64(s.Address()))
	}
}

// Int32 adds an int or an unsigned.
func (a *Args) Int32(v int32) { binary.NativeEndian.PutUint32(a.add(4), uint32(v)) }

// Int64 adds a long long or a size_t.
func (a *Args) Int64(v int64) { binary.NativeEndian.PutUint64(a.add(8), uint64(v)) }

// Float32 adds a float.
func (a *Args) Float32(v float32) { a.Int32(int32(math.Float32bits(v))) }

// Float64 adds a double.
func (a *Args) Float64(v float64) { a.Int64(int64(math.Float64bits(v))) }

// Bytes adds a value of any other type, such as a struct with its padding.
func (a *Args) Bytes(v []byte) { copy(a.add(len(v)), v) }

// uses notes memory that the next parameter refers to.
func (a *Args) uses(s Span) { a.spans = append(a.spans, spanArg{s, len(a.sizes)}) }

func (a *Args) add(size int) []byte {
	const alignment = 8
	start := len(a.values)
	a.offsets, a.sizes = append(a.offsets, uint32(start)), append(a.sizes, size)
	for len(a.values) < start+size {
		a.values = append(a.values, make([]byte, alignment)...)
	}
	return a.values[start:]
}
