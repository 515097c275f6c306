package hipgo_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
)

func TestCopiesInEveryDirection(t *testing.T) {
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		stream := hiptest.Stream(t, dev)
		want := counting(1001)
		size := 4 * len(want)
		kinds := []func() hipgo.Span{
			func() hipgo.Span { return hipgo.SpanOf(make([]byte, size)) },
			func() hipgo.Span { return must(hipgo.Host().Alloc(size)).Span() },
			func() hipgo.Span { return must(dev.AllocPinned(size)).Span() },
			func() hipgo.Span { return hiptest.Guarded(t, dev, size) },
		}
		for _, from := range kinds {
			for _, to := range kinds {
				src, dst := from(), to()
				check(t, stream.Copy(src, hipgo.SpanOf(want)))
				check(t, stream.Copy(dst, src))
				check(t, stream.Fill(must(src.Slice(4, size-8)), 1))
				wantValues(t, stream, dst, want...)
				wantValues(t, stream, must(src.Slice(0, 8)), int32(0), 0x01010101)
				wantValues(t, stream, must(src.Slice(size-8, 8)), int32(0x01010101), 1000)
			}
		}
		wantError(t, stream.Copy(kinds[3](), hipgo.SpanOf(want[1:])), hipgo.ErrInvalid, "4000", "4004")
		check(t, stream.Copy(hipgo.Span{}, hipgo.Span{}))
	})
}

func TestClosedThingsAreRefused(t *testing.T) {
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		stream, buffer, event := must(dev.NewStream()), must(dev.Alloc(8)), must(dev.NewEvent())
		for range 2 {
			check(t, errors.Join(buffer.Close(), event.Close()))
		}
		_, err := buffer.Span().Bytes()
		wantError(t, err, hipgo.ErrClosed)
		wantError(t, dev.Check(buffer.Span()), hipgo.ErrClosed)
		wantError(t, stream.Fill(buffer.Span(), 0), hipgo.ErrClosed)
		wantError(t, stream.Copy(hipgo.SpanOf(make([]byte, 8)), buffer.Span()), hipgo.ErrClosed)
		wantError(t, stream.Record(event), hipgo.ErrClosed)
		check(t, errors.Join(stream.Close(), stream.Close()))
		wantError(t, stream.Sync(), hipgo.ErrClosed)
		wantError(t, stream.Fill(hipgo.Span{}, 0), hipgo.ErrClosed)
	})
}

func TestContextStopsWork(t *testing.T) {
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		stream, x := hiptest.Stream(t, dev), hiptest.Guarded(t, dev, 1)
		ctx, cancel := context.WithCancel(t.Context())
		stream.SetContext(ctx)
		check(t, stream.Fill(x, 1))
		cancel()
		wantError(t, stream.Fill(x, 2), context.Canceled)
		check(t, stream.Sync())
		stream.SetContext(context.Background())
		wantValues(t, stream, x, byte(1))
	})
}

func TestEventsOrderAndTime(t *testing.T) {
	hiptest.Each(t, func(t *testing.T, dev *hipgo.Device) {
		first, second := hiptest.Stream(t, dev), hiptest.Stream(t, dev)
		x := hiptest.Guarded(t, dev, 4<<20)
		start, end := must(dev.NewEvent()), must(dev.NewEvent())
		_, err := end.Since(start)
		wantError(t, err, hipgo.ErrInvalid, "never recorded")

		began := time.Now()
		check(t, errors.Join(first.Record(start), first.Fill(x, 7), first.Record(end), second.Wait(end)))
		wantValues(t, second, must(x.Slice(x.Len()-1, 1)), byte(7))
		if elapsed := must(end.Since(start)); elapsed <= 0 || elapsed > time.Since(began) {
			t.Errorf("the fill took %v of %v", elapsed, time.Since(began))
		}
	})
}

func TestGoroutinesShareADevice(t *testing.T) {
	hiptest.EachGPU(t, func(t *testing.T, dev *hipgo.Device) {
		add := kernel(t, dev, kernels, "add")
		var all sync.WaitGroup
		for id := range 8 {
			stream := hiptest.Stream(t, dev)
			all.Go(func() {
				for round := range 30 {
					x, scratch := must(dev.Alloc(4)), must(dev.Alloc(4))
					work := func() error {
						return errors.Join(stream.Fill(x.Span(), 0), stream.Launch(add, blocks(1, 1), argsOf(x.Span(), 1, id)))
					}
					// Were scratch reused too early, this fill would land in another's x.
					err := errors.Join(stream.Fill(scratch.Span(), 9), scratch.Close())
					if round%3 == 0 {
						graph := must(stream.Capture(work))
						err = errors.Join(err, stream.Replay(graph), graph.Close())
					} else {
						err = errors.Join(err, work())
					}
					got := []int32{-1}
					err = errors.Join(err, stream.Copy(hipgo.SpanOf(got), x.Span()), x.Close())
					if err != nil || got[0] != int32(id) {
						t.Errorf("goroutine %d got %d: %v", id, got[0], err)
					}
				}
			})
		}
		all.Wait()
	})
}

func TestWrappedPointerAndStream(t *testing.T) {
	hiptest.EachGPU(t, func(t *testing.T, dev *hipgo.Device) {
		theirStream, theirMemory := hiptest.Stream(t, dev), hiptest.Guarded(t, dev, 4)
		stream := must(dev.WrapStream(theirStream.Native()))
		buffer := must(dev.WrapPointer(theirMemory.Address(), 4))
		check(t, stream.Launch(kernel(t, dev, kernels, "add"), blocks(1, 1), argsOf(buffer.Span(), 1, 5)))
		check(t, errors.Join(buffer.Close(), stream.Close()))
		wantValues(t, theirStream, theirMemory, int32(5))
		_, err := dev.WrapPointer(0, 4)
		wantError(t, err, hipgo.ErrInvalid)
	})
}

func TestOtherDevicesAreRefused(t *testing.T) {
	here, there := hiptest.Simulator(t, "gfx942"), hiptest.Simulator(t, "gfx1100")
	stream, foreign := hiptest.Stream(t, here), hiptest.Guarded(t, there, 4)
	wantError(t, here.Check(foreign), hipgo.ErrWrongDevice, "gpu:0", "gpu:1")
	wantError(t, hipgo.Host().Check(foreign), hipgo.ErrWrongDevice)
	wantError(t, stream.Copy(hiptest.Guarded(t, here, 4), foreign), hipgo.ErrWrongDevice)
	wantError(t, hiptest.Stream(t, hipgo.Host()).Fill(foreign, 0), hipgo.ErrWrongDevice)
	wantError(t, stream.Launch(kernel(t, there, kernels, "nothing"), hipgo.Launch{}, nil), hipgo.ErrWrongDevice)
	wantError(t, stream.Record(must(there.NewEvent())), hipgo.ErrWrongDevice)
	wantError(t, stream.Parallel(1, nil), hipgo.ErrUnsupported)
	_, err := foreign.Bytes()
	wantError(t, err, hipgo.ErrWrongDevice)

	again := must(hipgo.Open("gpu:1", hipgo.WithLibrary(hiptest.SimulatorLibrary(t))))
	check(t, errors.Join(again.Check(foreign), again.Close(), there.Check(foreign)))
}
