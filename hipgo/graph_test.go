package hipgo_test

import (
	"errors"
	"io"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
)

func TestGraphKeepsWhatItUses(t *testing.T) {
	hiptest.EachGPU(t, func(t *testing.T, dev *hipgo.Device) {
		stream, other, out := hiptest.Stream(t, dev), hiptest.Stream(t, dev), hiptest.Guarded(t, dev, 4)
		graph, err := stream.Capture(func() error {
			// All that may happen in a first run: loading, allocating, uploading and freeing.
			module, counter := must(dev.Compile(kernels)), must(dev.Alloc(4))
			defer module.Close()
			defer counter.Close()
			check(t, must(dev.AllocPinned(1<<20)).Close())
			dev.Trim()
			return errors.Join(
				other.Copy(counter.Span(), hipgo.SpanOf([]int32{100})),
				stream.Launch(must(module.Function("add")), blocks(1, 1), argsOf(counter.Span(), 1, 1)),
				stream.Copy(out, counter.Span()))
		})
		check(t, err)
		wantValues(t, stream, out, int32(0))

		dev.Trim()
		successor := must(dev.Alloc(4))
		defer successor.Close()
		check(t, errors.Join(stream.Fill(successor.Span(), 0), stream.Replay(graph), stream.Replay(graph), graph.Close()))
		wantValues(t, stream, out, int32(102))
		wantError(t, stream.Replay(graph), hipgo.ErrClosed)
	})
}

func TestCaptureForksAndJoins(t *testing.T) {
	hiptest.EachGPU(t, func(t *testing.T, dev *hipgo.Device) {
		main, side, x := hiptest.Stream(t, dev), hiptest.Stream(t, dev), hiptest.Guarded(t, dev, 4)
		add, fork, join := kernel(t, dev, kernels, "add"), must(dev.NewEvent()), must(dev.NewEvent())
		graph := must(main.Capture(func() error {
			return errors.Join(
				main.Fill(x, 0), main.Record(fork),
				side.Wait(fork), side.Launch(add, blocks(1, 1), argsOf(x, 1, 3)), side.Record(join),
				main.Wait(join), main.Launch(add, blocks(1, 1), argsOf(x, 1, 4)))
		}))
		defer graph.Close()
		check(t, side.Replay(graph))
		wantValues(t, side, x, int32(7))
		wantError(t, side.Wait(fork), hipgo.ErrInvalid)
	})
}

func TestFailedCaptureLeavesStreamUsable(t *testing.T) {
	hiptest.EachGPU(t, func(t *testing.T, dev *hipgo.Device) {
		stream, x := hiptest.Stream(t, dev), hiptest.Guarded(t, dev, 1)
		_, err := stream.Capture(func() error { return errors.Join(stream.Fill(x, 1), io.EOF) })
		wantError(t, err, io.EOF)
		_, err = stream.Capture(stream.Sync)
		wantError(t, err, hipgo.ErrInvalid, "Sync")
		_, err = stream.Capture(func() error { return stream.Copy(x, hipgo.SpanOf([]byte{2})) })
		wantError(t, err, hipgo.ErrInvalid, "pinned")
		func() {
			defer func() { _ = recover() }()
			_, _ = stream.Capture(func() error { panic(stream.Fill(x, 3)) })
		}()
		check(t, stream.Replay(must(stream.Capture(func() error { return nil }))))
		wantValues(t, stream, x, byte(0))
	})
	_, err := hiptest.Stream(t, hipgo.Host()).Capture(nil)
	wantError(t, err, hipgo.ErrUnsupported)
}

func TestSimulatorExposesAMissingEdge(t *testing.T) {
	dev := hiptest.Simulator(t, "gfx942")
	main, side, x := hiptest.Stream(t, dev), hiptest.Stream(t, dev), hiptest.Guarded(t, dev, 1)
	fork, join := must(dev.NewEvent()), must(dev.NewEvent())
	graph := must(main.Capture(func() error {
		return errors.Join(main.Record(fork), side.Wait(fork), main.Fill(x, 1), side.Fill(x, 2), side.Record(join), main.Wait(join))
	}))
	defer graph.Close()
	check(t, main.Replay(graph))
	wantValues(t, main, x, byte(1))
}
