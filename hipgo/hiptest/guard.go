package hiptest

import (
	"os"
	"testing"
	"unsafe"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/internal/host"
)

// Guarded returns zeroed memory for dev that lies between two guard pages and
// touches the second, so that a kernel which overruns it faults. It is freed
// when the test ends.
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
	check(t, stream.Copy(hipgo.SpanOf(data), src))
	check(t, stream.Sync())
	return data
}

func guarded(t testing.TB, _ *hipgo.Device, bytes int, atEnd bool) hipgo.Span {
	t.Helper()
	page := os.Getpagesize()
	room := (bytes + page - 1) / page * page
	mapping, err := host.Map(page + room + page)
	check(t, err)
	t.Cleanup(func() { host.Unmap(mapping) })
	check(t, host.Forbid(mapping[:page]))
	check(t, host.Forbid(mapping[page+room:]))
	start := page
	if atEnd {
		start += room - bytes
	}
	return hipgo.SpanOf(mapping[start : start+bytes])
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
