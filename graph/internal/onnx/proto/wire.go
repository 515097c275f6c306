package proto

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/graph/internal/limit"
)

// extent is a range of bytes in a file.
type extent struct{ offset, length int64 }

// field is one field of a protobuf message.
type field struct {
	number protowire.Number
	wire   protowire.Type
	value  uint64 // of a varint or a fixed-width field
	body   extent // of a length-delimited field
}

// decoder walks the messages of a file through a small window, so that what it
// skips is never read. Its first error sticks, and ends every walk.
type decoder struct {
	source *File
	file   io.ReaderAt
	size   int64
	window []byte
	start  int64 // of the window in the file

	limits                 limit.Limits
	depth, messages, nodes int
	// locations collects those of a model's external data.
	locations map[string]bool
	err       error
}

const (
	windowSize = 8 << 10
	maxHeader  = 2 * 10 // a tag and a length, as varints
	// Each subgraph lies three messages deeper than the last, and its types some more.
	depthOfGraph, depthOfTypes = 3, 16
	// Any message becomes a struct, so the limit on nodes bounds the others too.
	messagesOfNode, spareMessages = 4, 1 << 12
)

var errTruncated = errors.New("a field runs past the end of its message; the file may be cut short")

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

// peek returns the bytes of e, which are valid until the next call.
func (d *decoder) peek(e extent) []byte {
	if e.offset < d.start || e.offset+e.length > d.start+int64(len(d.window)) {
		length := int(min(max(e.length, windowSize), d.size-e.offset))
		d.window, d.start = slices.Grow(d.window[:0], length)[:length], e.offset
		d.read(d.window, e.offset)
	}
	return d.window[e.offset-d.start:][:e.length]
}

func (d *decoder) read(into []byte, offset int64) {
	if n, err := d.file.ReadAt(into, offset); n < len(into) {
		d.fail(err)
	}
}

// fields yields the fields of the message that f holds.
func (d *decoder) fields(f field) iter.Seq[field] {
	return func(yield func(field) bool) {
		if d.depth++; d.depth > depthOfGraph*d.limits.Nesting+depthOfTypes {
			d.fail(d.limits.TooDeep())
		}
		if d.messages++; d.messages > messagesOfNode*d.limits.Nodes+spareMessages {
			d.fail(fmt.Errorf("%w: the file has more tensors, attributes and ports than %d nodes need; raise the limit on nodes", errs.ErrLimit, d.limits.Nodes))
		}
		for rest := f.body; rest.length > 0 && d.err == nil; {
			next, size := d.next(rest)
			if d.err != nil || !yield(next) {
				break
			}
			rest = extent{rest.offset + size, rest.length - size}
		}
		d.depth--
	}
}

// next decodes the field at the start of e, and returns it with its size.
func (d *decoder) next(e extent) (f field, size int64) {
	header := d.peek(extent{e.offset, min(e.length, maxHeader)})
	var tag, n int
	if f.number, f.wire, tag = protowire.ConsumeTag(header); tag < 0 {
		d.fail(protowire.ParseError(tag))
		return f, 0
	}
	if f.value, n = consumeNumber(header[tag:], f.wire); n < 0 {
		d.fail(fmt.Errorf("byte %d starts no protobuf field", e.offset))
		return f, 0
	}
	size = int64(tag + n)
	if f.wire != protowire.BytesType {
		return f, size
	}
	if f.value > uint64(e.length-size) {
		d.fail(errTruncated)
		return f, 0
	}
	f.body, f.value = extent{e.offset + size, int64(f.value)}, 0
	return f, size + f.body.length
}

// consumeNumber decodes the value or length that follows a tag.
func consumeNumber(b []byte, wire protowire.Type) (value uint64, size int) {
	switch wire {
	case protowire.VarintType, protowire.BytesType:
		return protowire.ConsumeVarint(b)
	case protowire.Fixed32Type:
		bits, size := protowire.ConsumeFixed32(b)
		return uint64(bits), size
	case protowire.Fixed64Type:
		return protowire.ConsumeFixed64(b)
	}
	return 0, -1
}

func (d *decoder) text(f field) string { return string(d.peek(f.body)) }

// numbers yields the elements of a repeated field, packed or not.
func (d *decoder) numbers(f field, wire protowire.Type) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		if f.wire != protowire.BytesType {
			yield(f.value)
			return
		}
		for packed := d.peek(f.body); len(packed) > 0; {
			value, size := consumeNumber(packed, wire)
			if size < 0 {
				d.fail(errTruncated)
			}
			if size < 0 || !yield(value) {
				return
			}
			packed = packed[size:]
		}
	}
}

func (d *decoder) appendInts(to []int64, f field) []int64 {
	for n := range d.numbers(f, protowire.VarintType) {
		to = append(to, int64(n))
	}
	return to
}

func (d *decoder) appendFloats(to []float32, f field) []float32 {
	for bits := range d.numbers(f, protowire.Fixed32Type) {
		to = append(to, math.Float32frombits(uint32(bits)))
	}
	return to
}

// pair decodes a message of two strings: a key and a value.
func (d *decoder) pair(message field) (key, value string) {
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			key = d.text(f)
		case 2:
			value = d.text(f)
		}
	}
	return key, value
}
