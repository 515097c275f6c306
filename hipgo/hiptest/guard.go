package hiptest

import (
	"bytes"
	"cmp"
	"os"
	"testing"
	"unsafe"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/internal/host"
)

// Guarded returns zeroed memory for dev that lies between two guard pages and
// touches the second, so that a kernel which overruns it faults. It is freed
// when the test ends. It is only as aligned as its size.
//
// A real GPU has no guard pages. There, and on the side that touches no guard,
// a stray write fails the test when it ends.
func Guarded(t testing.TB, dev *hipgo.Device, bytes int) hipgo.Span {
	t.Helper()
	return guarded(t, dev, bytes, true)
}

// GuardedStart is like [Guarded], but touches the first guard page, to catch
// an access before the start.
func GuardedStart(t testing.TB, dev *hipgo.Device, bytes int) hipgo.Span {
	t.Helper()
	return guarded(t, dev, bytes, false)
}

// Upload returns a [Guarded] copy of data on dev.
func Upload[T any](t testing.TB, dev *hipgo.Device, data []T) hipgo.Span {
	t.Helper()
	src := hipgo.SpanOf(data)
	dst := Guarded(t, dev, src.Len())
	copyNow(t, dev, dst, src)
	return dst
}

// Download waits for the work on stream, and returns a copy of what src holds.
func Download[T any](t testing.TB, stream *hipgo.Stream, src hipgo.Span) []T {
	t.Helper()
	var element T
	data := make([]T, src.Len()/int(unsafe.Sizeof(element)))
	check(t, stream.Sync())
	check(t, stream.Copy(hipgo.SpanOf(data), src))
	return data
}

const canary = 0xa5

// guarded takes whole pages, and fills what it does not hand out with a canary.
func guarded(t testing.TB, dev *hipgo.Device, size int, atEnd bool) hipgo.Span {
	t.Helper()
	page := os.Getpagesize()
	room := max(size+page-1, page) / page * page
	margin := 0
	if target := dev.Target(); target.IsGPU() && !target.Features.Has(hipgo.Simulated) {
		margin = page
	}
	whole := pages(t, dev, margin+room+margin)
	start := margin
	if *cmp.Or(forcedSide(), &atEnd) {
		start += room - size
	}
	content := bytes.Repeat([]byte{canary}, whole.Len())
	clear(content[start : start+size])
	copyNow(t, dev, whole, hipgo.SpanOf(content))
	t.Cleanup(func() {
		copyNow(t, dev, hipgo.SpanOf(content), whole)
		for i, b := range content {
			if b != canary && (i < start || i >= start+size) {
				t.Fatalf("a write at offset %d of a span of %d bytes", i-start, size)
			}
		}
	})
	span, err := whole.Slice(start, size)
	check(t, err)
	return span
}

func pages(t testing.TB, dev *hipgo.Device, size int) hipgo.Span {
	t.Helper()
	if dev.Target().IsGPU() {
		buffer, err := dev.Alloc(size) // the simulator guards every allocation
		check(t, err)
		t.Cleanup(func() { check(t, buffer.Close()) })
		return buffer.Span()
	}
	mapping, pages, err := host.MapGuarded(size)
	check(t, err)
	t.Cleanup(func() { host.Unmap(mapping) })
	return hipgo.SpanOf(pages)
}

func copyNow(t testing.TB, dev *hipgo.Device, dst, src hipgo.Span) {
	t.Helper()
	stream, err := dev.NewStream()
	check(t, err)
	check(t, stream.Copy(dst, src))
	check(t, stream.Close())
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
