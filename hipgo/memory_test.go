package hipgo_test

import (
	"errors"
	"math"
	"runtime"
	"testing"
	"time"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
)

func TestSpans(t *testing.T) {
	data := counting(4)
	whole := hipgo.SpanOf(data)
	middle := must(whole.Slice(4, 8))
	if middle != hipgo.SpanOf(data[1:3]) || middle.Device() != nil || !middle.IsHost() {
		t.Errorf("the slice is %+v", middle)
	}
	if !middle.Overlaps(whole) || middle.Overlaps(hipgo.SpanOf(data[3:])) || must(whole.Slice(4, 0)).Overlaps(whole) {
		t.Error("Overlaps is wrong")
	}
	for _, bad := range [][2]int{{-1, 1}, {0, -1}, {16, 1}, {17, 0}, {math.MaxInt, math.MaxInt}} {
		_, err := whole.Slice(bad[0], bad[1])
		wantError(t, err, hipgo.ErrInvalid)
	}
	if n := hiptest.Allocations(func() { check(t, hipgo.Host().Check(must(hipgo.SpanOf(data).Slice(4, 4)))) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestAlloc(t *testing.T) {
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		stream := hiptest.Stream(t, dev)
		for _, size := range []int{0, 1, 63, 4097, 300_001, 3<<20 + 1} {
			buffer := must(dev.Alloc(size))
			if span := buffer.Span(); span.Len() != size || span.Address()%64 != 0 || span.Device() != dev {
				t.Errorf("%d bytes: got %d at %#x", size, span.Len(), span.Address())
			}
			check(t, errors.Join(stream.Fill(buffer.Span(), 1), buffer.Close()))
		}
		_, err := dev.Alloc(-1)
		wantError(t, err, hipgo.ErrInvalid)
		_, err = dev.Alloc(math.MaxInt)
		wantError(t, err, hipgo.ErrOutOfMemory)
	})
}

// settled returns a device's usage once earlier tests' garbage is gone.
func settled(dev *hipgo.Device) hipgo.Usage {
	for range 3 {
		runtime.GC()
		time.Sleep(5 * time.Millisecond)
		dev.Trim()
	}
	return must(dev.Usage())
}

func TestPoolReusesOnlyIdleMemory(t *testing.T) {
	hiptest.EachGPU(t, func(t *testing.T, dev *hipgo.Device) {
		const size = 8 << 20
		stream, before := hiptest.Stream(t, dev), settled(dev)
		first := must(dev.Alloc(size))
		address := first.Span().Address()
		check(t, errors.Join(stream.Fill(first.Span(), 1), first.Close(), stream.Sync()))
		if usage := must(dev.Usage()); usage.InUse > before.InUse || usage.Cached < size || usage.Peak < size {
			t.Errorf("usage went from %+v to %+v", before, usage)
		}
		second := must(dev.Alloc(size))
		if second.Span().Address() != address {
			t.Error("an idle block was not reused")
		}

		for range 10 {
			check(t, stream.Fill(second.Span(), 2))
		}
		check(t, second.Close())
		third, other := must(dev.Alloc(size)), hiptest.Stream(t, dev)
		check(t, errors.Join(other.Fill(third.Span(), 3), other.Sync(), stream.Sync()))
		wantValues(t, other, must(third.Span().Slice(0, 1)), byte(3))
		check(t, third.Close())
		if usage := settled(dev); usage.Cached != 0 {
			t.Errorf("after Trim: %+v", usage)
		}
	})
}

func TestOutOfMemoryTakesBackWhatItCan(t *testing.T) {
	dev := hiptest.Simulator(t, "gfx906")
	stream, eighth := hiptest.Stream(t, dev), dev.Properties().Memory/8
	check(t, must(dev.Alloc(2*eighth)).Close()) // cached
	busy := must(dev.Alloc(5 * eighth))
	_, err := dev.Alloc(4 * eighth)
	wantError(t, err, hipgo.ErrOutOfMemory, "gpu:3")
	for range 10 {
		check(t, stream.Fill(must(busy.Span().Slice(0, 1)), 0))
	}
	check(t, busy.Close())
	check(t, must(dev.Alloc(7*eighth)).Close())
}

func TestCollectorIsABackstop(t *testing.T) {
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		const size = 32 << 20
		must(dev.Alloc(size))
		for tries := 0; settled(dev).InUse >= size; tries++ {
			if tries == 200 {
				t.Fatal("an unreachable buffer was never freed")
			}
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	dev := hipgo.Host()
	span := must(dev.Alloc(64)).Span()
	for b.Loop() {
		_ = dev.Check(span)
	}
}
